#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <numeric>

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

std::map<std::string, std::string> external_keys(const TensorProto& tensor) {
  std::map<std::string, std::string> keys;
  for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
  return keys;
}

TEST(Encoder, AlignsLargeTensorsAndKeepsSmallOnesInline) {
  const Split result = split_and_prove(save(Stack().linear("", 4).linear("", 600).linear("", 600).text()),
                                       {.num_splits = 1, .settings = {.weights = Weights::kExternal}});
  const onnx::GraphProto graph = result.proto(0).graph();
  EXPECT_THAT(graph.initializer(0).raw_data(), SizeIs(128));
  EXPECT_EQ(external_keys(graph.initializer(2)),
            (std::map<std::string, std::string>{
                {"location", "split_0.onnx.data"}, {"offset", "65536"}, {"length", "1440000"}}));
}

TEST(Encoder, WritesTensorsInsideNodesAndSparseOnesInEitherMode) {
  onnx::ModelProto proto = parse(R"(g (float[n, 32] x, float[32, 32] w) => (float[n, 32] y) {
    k = Constant <value = float {0}> ()  ["/h.0/MatMul"] a = MatMul (x, k)  ["/h.1/MatMul"] y = MatMul (a, w) })");
  onnx::GraphProto& graph = *proto.mutable_graph();
  *graph.mutable_node(0)->mutable_attribute(0)->mutable_t() = graph.initializer(0);
  onnx::SparseTensorProto& sparse = *graph.add_sparse_initializer();
  *sparse.mutable_values() = graph.initializer(0);
  sparse.mutable_dims()->Swap(sparse.mutable_values()->mutable_dims());
  sparse.mutable_values()->add_dims(1024);
  std::vector<int64_t> places(1024);
  std::iota(places.begin(), places.end(), 0);
  *sparse.mutable_indices() = integer_tensor(TensorProto::INT64, {1024}, places);
  graph.clear_initializer();
  EXPECT_THAT(snapshot(split_and_prove(save(proto), {.num_splits = 2}).folder), SizeIs(3));
  EXPECT_THAT(
      snapshot(split_and_prove(save(proto), {.num_splits = 2, .settings = {.weights = Weights::kExternal}})
                   .folder),
      SizeIs(4));
}

/// Expects that of a message and of all inside it, and returns how many fields ONNX does not know.
int expect_number_order(const std::string& bytes, const google::protobuf::Descriptor& type) {
  google::protobuf::UnknownFieldSet fields;
  EXPECT_TRUE(fields.ParseFromString(bytes));
  std::vector<int> numbers;
  int unknown = 0;
  for (int index = 0; index < fields.field_count(); ++index) {
    numbers.push_back(fields.field(index).number());
    const google::protobuf::FieldDescriptor* field = type.FindFieldByNumber(numbers.back());
    if (field == nullptr)
      ++unknown;
    else if (field->message_type() != nullptr)
      unknown +=
          expect_number_order(std::string(fields.field(index).length_delimited()), *field->message_type());
  }
  EXPECT_TRUE(std::ranges::is_sorted(numbers)) << type.name() << testing::PrintToString(numbers);
  return unknown;
}

TEST(MessageLayout, WritesFieldsInNumberOrder) {
  onnx::ModelProto model =
      parse(R"(<ir_version: 10, opset_import: ["" : 21, "local" : 1], metadata_props: ["a": "b"]>
    g (float[n, 32] x, float[32, 32] w0, float[32, 32] w1) => (float[n, 32] y) {
      k = Constant <value = float {0}> ()  a = MatMul (x, k)  b = MatMul (a, w1)  y = local.F (b) }
    <domain: "local", opset_import: ["" : 21]> F (x) => (y) { y = Neg (x) })");
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.mutable_initializer(1)->set_doc_string("comes after raw_data");
  *graph.mutable_node(0)->mutable_attribute(0)->mutable_t() = graph.initializer(0);
  graph.mutable_node(0)->set_doc_string("comes after the attributes");
  for (google::protobuf::UnknownFieldSet* fields :
       {model.mutable_unknown_fields(), graph.mutable_unknown_fields(),
        graph.mutable_node(1)->mutable_unknown_fields(),
        graph.mutable_initializer(1)->mutable_unknown_fields()}) {
    fields->AddLengthDelimited(99, "late");
    fields->AddVarint(19, 1);
  }

  for (const Weights weights : {Weights::kEmbed, Weights::kExternal}) {
    const Split result = split_only(save(model), {.num_splits = 1, .settings = {.weights = weights}});
    EXPECT_EQ(expect_number_order(contents(result.folder / "split_0.onnx"), *onnx::ModelProto::descriptor()),
              8);
  }
}

}  // namespace
}  // namespace onnxsplit::test
