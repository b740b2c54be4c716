#include "support/models.h"

namespace onnxsplit::test {
namespace {

fs::path external_model() {
  return save_external(parse("g (float[n, 32] x, float[32, 32] w) => (y) { y = MatMul (x, w) }"));
}

std::string error_with_key(const fs::path& path, const std::string& key, const std::string& value) {
  onnx::ModelProto proto = read_proto(path);
  auto& entry = *proto.mutable_graph()->mutable_initializer(0)->add_external_data();
  entry.set_key(key);
  entry.set_value(value);
  return error_of([&] { load_model(save(proto, folder_of(path) / "changed.onnx")); });
}

TEST(Weights, ALengthOfZeroMeansTheSizeOfTheDims) {
  EXPECT_EQ(error_with_key(external_model(), "length", "0"), "no error");
}

TEST(Weights, SmallExternalTensorsComeInline) {
  const Model model = load_model(save_external(parse("g (float[4] w) => (y) { y = Relu (w) }")));
  EXPECT_THAT(model.weights->payloads(), IsEmpty());
  EXPECT_THAT(model.proto->graph().initializer(0).raw_data(), SizeIs(16));
}

TEST(Weights, BadNumbersAreNamed) {
  const fs::path path = external_model();
  for (const char* offset : {"-1", "abc", "99999999999999999999", ""})
    EXPECT_THAT(error_with_key(path, "offset", offset), HasSubstr("not a number of bytes")) << offset;
  EXPECT_THAT(error_with_key(path, "offset", "18446744073709551615"), HasSubstr("too short"));
  EXPECT_THAT(error_with_key(path, "length", "12"),
              HasSubstr("holds 12 bytes, but float[32, 32] takes 4096"));
}

TEST(Weights, ALocationMustStayInTheFolder) {
  const fs::path path = external_model();
  const fs::path elsewhere = folder_of(external_model()) / "model.data";
  fs::create_symlink(elsewhere, folder_of(path) / "link");
  EXPECT_THAT(error_with_key(path, "location", elsewhere.string()), HasSubstr("absolute path"));
  EXPECT_THAT(error_with_key(path, "location", "../model.data"), HasSubstr("climbs out"));
  EXPECT_THAT(error_with_key(path, "location", "link"), HasSubstr("links to a file outside"));
  EXPECT_THAT(error_with_key(path, "location", "."), HasSubstr("not a regular file"));
  EXPECT_THAT(error_with_key(path, "location", "#0"), HasSubstr("is missing"));
}

TEST(Weights, AHuggingFaceCacheIsAccepted) {
  const fs::path blobs = folder_of(external_model());
  const fs::path links = scratch();
  for (const char* name : {"model.onnx", "model.data"}) fs::create_symlink(blobs / name, links / name);
  EXPECT_THAT(load_model(links / "model.onnx").weights->payloads(), SizeIs(1));
}

TEST(Weights, AShortDataFileIsNamed) {
  const fs::path path = external_model();
  fs::resize_file(folder_of(path) / "model.data", 4095);
  EXPECT_THAT(error_of([&] { load_model(path); }), HasSubstr("model.data is too short: it has 4095 bytes"));
}

TEST(Weights, AnElementTypeFromTheFutureIsRefused) {
  onnx::ModelProto proto = parse("g (float[4] w) => (y) { y = Relu (w) }");
  proto.mutable_graph()->mutable_initializer(0)->set_data_type(99);
  EXPECT_THAT(error_of([&] { load_model(save(proto)); }), HasSubstr("newer than ONNX"));
}

TEST(Weights, SixBitFloatsArePackedWhicheverFieldHoldsThem) {
  constexpr int kFloat6 = 27;
  for (const int count : {4, 4000}) {
    onnx::ModelProto proto = parse("g (float[4] x) => (float[4] y) { y = Neg (x) }");
    TensorProto& weight = *proto.mutable_graph()->add_initializer();
    weight.set_name("w");
    weight.set_data_type(kFloat6);
    weight.add_dims(count);
    for (int i = 0; i < count; ++i) weight.add_int32_data(i % 4 == 1 ? 63 : 0);

    const Model model = load_model(save(proto));
    const TensorProto& loaded = model.proto->graph().initializer(0);
    EXPECT_EQ(tensor_bytes(loaded), count * 3U / 4);
    EXPECT_EQ(loaded.raw_data().substr(0, 3), std::string("\xc0\x0f\x00", 3));
  }
}

}  // namespace
}  // namespace onnxsplit::test
