#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::string load_error_for(const std::string& bytes) {
  const fs::path path = scratch("model.onnx");
  write_file(path, bytes);
  return error_of([&] { load_model(path); });
}

TEST(WireReader, LeavesLargeTensorsOnDiskWhereverTheySit) {
  onnx::ModelProto proto = parse(R"(g (bool c, float[32, 32] w) => (y) {
      k = Constant <value = float {0}> ()
      y = If (c) <then_branch = t () => (a) { a = custom.F () }, else_branch = e () => (k) {}>
    }
    <domain: "custom", opset_import: ["" : 21]> F () => (r) { r = Constant <value = float {0}> () })");
  const TensorProto weight = proto.graph().initializer(0);
  onnx::GraphProto& graph = *proto.mutable_graph();
  *graph.mutable_node(0)->mutable_attribute(0)->mutable_t() = weight;
  *graph.mutable_node(1)->mutable_attribute(0)->mutable_g()->add_initializer() = weight;
  *proto.mutable_functions(0)->mutable_node(0)->mutable_attribute(0)->mutable_t() = weight;
  TensorProto& sparse = *graph.add_sparse_initializer()->mutable_values() = weight;
  sparse.set_name("sparse");

  const Model model = load_model(save(proto));

  ASSERT_THAT(model.weights->payloads(), SizeIs(5));
  EXPECT_LT(model.proto->ByteSizeLong(), 1000U);
  for (const Payload& payload : model.weights->payloads())
    EXPECT_EQ(read_payload(payload), weight.raw_data());
}

TEST(WireReader, NamesWhatIsWrongWithAFile) {
  EXPECT_THAT(load_error_for(""), HasSubstr("is empty"));
  EXPECT_THAT(load_error_for("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"),
              HasSubstr("git lfs pull"));
  EXPECT_THAT(load_error_for("<!doctype html><title>404</title>"), HasSubstr("not an ONNX model"));
  EXPECT_THAT(load_error_for("\x08\x07"), HasSubstr("holds no graph"));
  EXPECT_THAT(error_of([] { load_model(scratch()); }), HasSubstr("not a regular file"));
}

TEST(WireReader, RefusesAFileThatIsCutShortAnywhere) {
  const std::string whole = contents(sample_model());
  for (size_t length = 1; length < whole.size(); length += 7919)
    EXPECT_THAT(load_error_for(whole.substr(0, length)), HasSubstr("truncated")) << length;
  EXPECT_THAT(load_error_for(whole.substr(0, whole.size() - 4)), HasSubstr("truncated"));
}

TEST(WireReader, RefusesAFileThatProtobufCannotHold) {
  const fs::path path = save(Stack().op("", "Relu").text());
  fs::resize_file(path, uint64_t{3} << 30);
  EXPECT_THAT(error_of([&] { load_model(path); }), HasSubstr("past the 2 GiB"));
}

}  // namespace
}  // namespace onnxsplit::test
