#include <set>

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(ShardModels, NoTwoShardsDefineOneName) {
  const Split result = split_and_prove(save(R"(g (float[b, 4] x, float[4, 4] w) => (float[b, 4] y, float k) {
    ["/k"] k = Constant <value = float {2}> ()  ["/Shape"] dims = Shape (x)  h = Relu (x)
    ["/h.0/MatMul"] m0 = MatMul (h, w)  ["/h.0/Mul"] k0 = Mul (m0, k)  ["/h.0/Reshape"] r0 = Reshape (k0, dims)
    ["/h.1/MatMul"] m1 = MatMul (r0, w)  ["/h.1/Mul"] k1 = Mul (m1, k)  ["/h.1/Reshape"] r1 = Reshape (k1, dims)
    ["/h.2/MatMul"] m2 = MatMul (r1, w)  ["/h.2/Mul"] k2 = Mul (m2, k)  ["/h.2/Reshape"] y = Reshape (k2, dims) })"),
                                       {.num_splits = 3});
  std::set<std::string> values;
  std::set<std::string> nodes;
  for (size_t shard = 0; shard < 3; ++shard) {
    const onnx::GraphProto graph = result.proto(shard).graph();
    for (const onnx::NodeProto& node : graph.node()) {
      EXPECT_TRUE(values.insert(node.output(0)).second) << node.output(0);
      EXPECT_TRUE(nodes.insert(node.name()).second) << node.name();
    }
    EXPECT_EQ(graph.initializer(0).name(), "w");
  }
}

TEST(ShardModels, WhatOnlyADeadBranchReadDoesNotCross) {
  const Split result = split_and_prove(save(R"(g (float[3] x) => (float[3] y) <int64 one = {1}> {
    a = Relu (x)  b = Neg (x)  c = Tanh (b)  n = Size (c)  is_one = Equal (n, one)
    y = If (is_one) <then_branch = t () => (float[] u) { u = Abs (a) }, else_branch = e () => (float[] v) { v = Sin (c) }> })"),
                                       {.cut_at = {"c"}});
  EXPECT_THAT(result.ops(0), ElementsAre("Neg", "Tanh"));
  EXPECT_THAT(result.crossing(1), ElementsAre("float[3] c"));
}

TEST(ShardModels, AShardThatIsSplitAgainKeepsItsNodeNamesApart) {
  const Split result = split_and_prove(save(R"(g (float[3] x) => (float[3] y) <float one = {1}> {
    ["twice"] two = Add (one, one)  a = Mul (x, two)  ["twice_split1"] b = Neg (a)  y = Mul (b, two) })"),
                                       {.cut_at = {"a"}});
  const onnx::ModelProto shard = result.proto(1);
  Strings names;
  for (const onnx::NodeProto& node : shard.graph().node()) names.push_back(node.name());
  EXPECT_THAT(names, testing::IsSupersetOf({"twice_split1", "twice_split1_"}));
}

TEST(ShardModels, ATopKThatCannotRunInABranchDoesNotStopTheShardLoading) {
  const Split result = split_only(save(R"(g (float[n] x, float[2] z, bool flag) => (float[?] y) {
    a = Relu (x)  b = Neg (a)  k = Shape (b)
    y = If (flag) <then_branch = t () => (float[] u) { u, i = TopK (z, k) }, else_branch = e () => (float[] v) { v = Sin (b) }> })"),
                                  {.cut_at = {"a"}, .settings = {.dims = {{"n", 7}}}});
  EXPECT_THAT(result.ops(1), ElementsAre("Neg", "Shape", "If"));
}

TEST(ShardModels, AShapeThatOnnxForbidsAsAConstantIsNotFolded) {
  const Split result = split_only(save(R"(g (float[n] x) => (float[?, ?] y) <int64[1] rest = {-1}> {
    a = Relu (x)  b = Neg (a)  size = Shape (b)  zero = Sub (size, size)  form = Concat <axis = 0> (rest, zero)
    none = Slice (b, zero, zero)  y = Reshape <allowzero = 1> (none, form) })"),
                                  {.cut_at = {"a"}, .settings = {.dims = {{"n", 7}}}});
  EXPECT_THAT(result.ops(1), Contains("Concat"));
}

TEST(ShardModels, AnIfStaysWhereItHidesASizeThatOnnxGetsWrong) {
  const Split result = split_and_prove(
      save(R"(g (float[1, 1, 8] x) => (float[1, 1, 4] y) <bool yes = {1}, float[4] w = {1, 2, 3, 4}> {
    a = If (yes) <then_branch = t () => (float[] u) { u = Abs (x) }, else_branch = e () => (float[] v) { v = Concat <axis = 2> (x, x) }>
    p = AveragePool <ceil_mode = 1, kernel_shape = [2], pads = [0, 1], strides = [2]> (a)
    q = Mul (p, w)  y = Neg (q) })",
           17),
      {.cut_at = {"q"}});
  EXPECT_THAT(result.ops(0), Contains("If"));
}

}  // namespace
}  // namespace onnxsplit::test
