#include "model/flow.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

Strings step_ops(const std::string& text) {
  const Model model = load(text);
  Strings ops;
  for (const Step& step : trace_flow(model).steps) ops.push_back(model.graph.nodes[step.node].op);
  return ops;
}

TEST(Flow, ConstantsAndUnusedNodesAreNoSteps) {
  EXPECT_THAT(step_ops("g (float[2, 2] x, float[2, 2] w) => (y) { t = Transpose (w)  unused = Neg (x)  y = "
                       "MatMul (x, t) }"),
              ElementsAre("MatMul"));
}

TEST(Flow, RandomOpsRunOnceWhereverTheyHide) {
  EXPECT_THAT(step_ops(R"(g () => (y) { y = custom.Noise () }
    <domain: "custom", opset_import: ["" : 21]> Noise () => (r) { r = RandomNormal <shape = [2]> () })"),
              ElementsAre("Noise"));
  EXPECT_THAT(step_ops(R"(g (float[2] w) => (y) <bool on = {1}> { y = Dropout (w, "", on) })"),
              ElementsAre("Dropout"));
  EXPECT_THAT(step_ops(R"(g (float[2] w) => (y) <bool on = {0}> { y = Dropout (w, "", on) })"), IsEmpty());
}

TEST(Flow, AWeightIsChargedThroughWhatIsComputedFromIt) {
  const Model model = load(R"(g (float[4, 4] x, int8[4, 4] w) => (y) <float s = {1}> {
    d = DequantizeLinear (w, s)  t = Transpose (d)  a = MatMul (x, t)  y = MatMul (a, d) })");
  const Flow flow = trace_flow(model);
  ASSERT_THAT(flow.steps, SizeIs(2));
  for (const Step& step : flow.steps)
    EXPECT_EQ(distinct_bytes(flow, {step.weights.begin(), step.weights.end()}), 20U);
}

TEST(Flow, EachReaderOfASharedChainIsChargedWhatLiesBehindIt) {
  const Model model = load(R"(g (float[2] x, float[2] w0, float[2] w1, float[2] w2) => (y) {
    c0 = Neg (w0)  c1 = Add (c0, w1)  c2 = Neg (c1)  c3 = Add (c2, w2)
    a = Add (x, c3)  b = Add (a, c2)  d = Add (b, c0)  y = Add (d, c3) })");
  const Flow flow = trace_flow(model);
  std::vector<size_t> counts;
  counts.reserve(flow.steps.size());
  for (const Step& step : flow.steps) counts.push_back(step.weights.size());
  EXPECT_THAT(counts, ElementsAre(3, 2, 1, 3));
}

TEST(Flow, TreesAndLongListsAreWeightsButSettingsAreNot) {
  const Model model = load(fmt::format(
      R"(<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]> g (float[1, 1, 400] x) => (y) {{
        pooled = MaxPool <kernel_shape = [3], pads = [1, 1]> (x)
        table = Constant <value_floats = [{}]> ()  sum = Add (pooled, table)
        y = ai.onnx.ml.TreeEnsembleRegressor <nodes_values = [0.5, 1.5]> (sum) }})",
      fmt::join(Strings(400, "1.0"), ", ")));
  const Flow flow = trace_flow(model);
  EXPECT_THAT(flow.steps.at(0).weights, IsEmpty());
  EXPECT_GE(flow.weights.at(flow.steps.at(1).weights.at(0)).bytes, 400 * sizeof(float));
  EXPECT_GE(flow.weights.at(flow.steps.at(2).weights.at(0)).bytes, 2 * sizeof(float));
}

}  // namespace
}  // namespace onnxsplit::test
