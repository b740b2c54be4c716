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

}  // namespace
}  // namespace onnxsplit::test
