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

}  // namespace
}  // namespace onnxsplit::test
