#include "analysis/graph_costs.h"

#include "analysis/runtime_memory.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

GraphCosts costs_of(const std::string& text) {
  const Model model = load(text);
  return cost_graph(model, infer_shapes(model));
}

constexpr uint64_t kOneProduct = uint64_t{2} * 2 * 4 * 4;

TEST(GraphCosts, CountAnExpertsElementsHoweverTheyAreStored) {
  const auto flops_with = [](int first, int second, const std::string& attributes) {
    return costs_of(fmt::format(R"(<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
      g (float[8, 64] x, float[8, 4] r, uint8[4, 64, {}] a, uint8[4, 64, {}] b, float[4, 64] s) => (y) {{
        y = com.microsoft.QMoE <k = 1 {}> (x, r, a, s, "", b, s) }})",
                                8 * first, 8 * second, attributes))
        .flops;
  };
  const auto expected = ElementsAre(2 * 8 * 2 * 64 * 64);
  EXPECT_THAT(flops_with(4, 4, ""), expected);
  EXPECT_THAT(flops_with(2, 4, ", fc1_expert_weight_bits = 2"), expected);
  EXPECT_THAT(flops_with(8, 2, ", expert_weight_bits = 8, fc2_expert_weight_bits = 2"), expected);
}

TEST(GraphCosts, CountAFunctionAtTheSizesAndAttributesOfEachCall) {
  const GraphCosts costs = costs_of(R"(<ir_version: 10, opset_import: ["" : 21, "f" : 1]>
    g (float[2, 4] x, float[4, 6] z, float[4, 4] w0) => (a, b) { a = f.Outer <flip = 0> (x, w0)  b = f.Outer <flip = 1> (z, w0) }
    <domain: "f", opset_import: ["" : 21, "f" : 1]> Outer <flip> (x, k, bias) => (y) { h = f.Inner <flip: int = @flip> (x, k, bias)  y = Relu (h) }
    <domain: "f", opset_import: ["" : 21]> Inner <flip> (x, k, bias) => (y) { y = Gemm <transA: int = @flip> (x, k, bias) })");
  EXPECT_THAT(costs.flops, ElementsAre(kOneProduct, 3 * kOneProduct));
  EXPECT_THAT(costs.scratch, ElementsAre(in_arena(32), in_arena(96)));
  EXPECT_THAT(costs.unknowns.tensors, IsEmpty());
}

TEST(GraphCosts, CountTheWorseBranchUnlessTheSizesDecide) {
  const auto flops_if = [](const std::string& condition) {
    return costs_of(fmt::format(R"(g (float[2, 4] x, bool flag, float[4, 4] w0) => (y) {{ {}
      y = If <then_branch = a () => (float[2, 4] p) {{ h = MatMul (x, w0)  p = MatMul (h, w0) }},
              else_branch = b () => (float[2, 4] q) {{ q = MatMul (x, w0) }}> (c) }})",
                                condition))
        .flops.back();
  };
  EXPECT_EQ(flops_if("c = Not (flag)"), 2 * kOneProduct);
  EXPECT_EQ(flops_if("n = Size (x)  c = Less (n, n)"), kOneProduct);
}

TEST(GraphCosts, CountEachPassOfALoop) {
  const auto loop = [](const std::string& count) {
    return costs_of(
        fmt::format(R"(g (float[2, 4] x, int64 asked, float[4, 4] w0) => (y) <int64 five = {{5}}> {{
      y = Loop <body = b (int64 i, bool go, float[2, 4] h) => (bool go, float[2, 4] next) {{ next = MatMul (h, w0) }}> ({}, "", x) }})",
                    count));
  };
  EXPECT_THAT(loop("five").flops, ElementsAre(5 * kOneProduct));
  EXPECT_THAT(loop("five").unknowns.loops, IsEmpty());
  EXPECT_THAT(loop("asked").unknowns.loops, SizeIs(1));

  EXPECT_THAT(costs_of(R"(g (float[2, 7, 4] x, float[4, 4] w0) => (y) {
    y = Scan <num_scan_inputs = 1, scan_input_axes = [1], body = b (float[2, 4] h) => (float[2, 4] out) { out = MatMul (h, w0) }> (x) })")
                  .flops,
              ElementsAre(7 * kOneProduct));
}

}  // namespace
}  // namespace onnxsplit::test
