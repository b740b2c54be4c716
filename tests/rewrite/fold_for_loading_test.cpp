#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// The ops of the one shard that has these sizes, at any depth. It must give the source's results.
Strings ops_when_static(const fs::path& model, const DimSizes& sizes) {
  const Split result = split_and_prove(model, {.num_splits = 1, .settings = {.dims = sizes}});
  expect_same_chain(result.folder, result.manifest.shards, run_source_at(model, sizes));

  Strings ops;
  const auto note = [&](const Node& node) { ops.push_back(node.op); };
  const Model shard = load_model(result.folder / "split_0.onnx");
  for (const Node& node : shard.graph.nodes) for_each_nested(node, note);
  for (const Function& function : shard.functions) for_each_node(function, note);
  return ops;
}

TEST(FoldForLoading, FoldsInsideALoopAndOpensTheIfsThere) {
  const fs::path model =
      save(R"(g (float[n, 4] x) => (float[n, 4] y) <int64 passes = {3}, int64 many = {100}> {
    y = Loop (passes, , x) <body = b (int64 i, bool go, float[?, 4] before) => (bool on, float[?, 4] after) {
      on = Identity (go)  count = Size (x)  is_large = Greater (count, many)
      step = If (is_large) <then_branch = t () => (float[] u) { u = Neg (x) },
                            else_branch = e () => (float[] v) { turned = Transpose (x)  s = Shape (x)  v = Reshape (turned, s) }>
      after = Add (before, step) }> })");
  EXPECT_THAT(ops_when_static(model, {{"n", 2}}),
              testing::UnorderedElementsAre("Loop", "Identity", "Transpose", "Constant", "Reshape", "Add"));
}

TEST(FoldForLoading, StillMeasuresWhatALoopCarries) {
  const fs::path model = save(R"(g (float[n] x) => (float[?] y) <int64 passes = {3}> {
    y = Loop (passes, , x) <body = b (int64 i, bool go, float[n] before) => (bool on, float[?] after) {
      on = Identity (go)  s = Shape (before)  length = Cast <to = 1> (s)  after = Concat <axis = 0> (before, length) }> })");
  EXPECT_THAT(ops_when_static(model, {{"n", 2}}), Contains("Shape"));
}

TEST(FoldForLoading, FoldsEachCallOfAFunctionAtItsOwnSizes) {
  const fs::path model = save(R"(g (float[n, 4] x, float[4, 6] w0, float[6, 6] w1) => (float[n, 6] y) {
      a = custom.Turn (x)  b = MatMul (a, w0)  c = custom.Turn (b)  y = MatMul (c, w1) }
    <domain: "custom", opset_import: ["" : 21]>
    Turn (given) => (taken) { s = Shape (given)  t = Transpose (given)  taken = Reshape (t, s) })");
  EXPECT_THAT(ops_when_static(model, {{"n", 2}}), AllOf(Contains("Reshape"), Not(Contains("Shape"))));
}

TEST(FoldForLoading, AQuantizedTableBehindAReshapeBecomesAWeight) {
  onnx::ModelProto model =
      parse(R"(g (int64[n] ids, float[64, 2] w0) => (float[n, 64] y) <int64[2] flat = {64, 32}> {
    table = Reshape (packed, flat)
    y = com.microsoft.GatherBlockQuantized <block_size = 32, gather_axis = 0, quantize_axis = 1> (table, ids, w0) })");
  TensorProto& packed = *model.mutable_graph()->add_initializer();
  packed.set_name("packed");
  packed.set_data_type(TensorProto::UINT8);
  for (const int64_t size : {64, 2, 16}) packed.add_dims(size);
  for (int index = 0; index < 64 * 32; ++index)
    packed.mutable_raw_data()->push_back(static_cast<char>(index % 251));
  EXPECT_THAT(ops_when_static(save(model), {{"n", 3}}), ElementsAre("GatherBlockQuantized"));
}

}  // namespace
}  // namespace onnxsplit::test
