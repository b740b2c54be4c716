#include "layers/coverage.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Coverage, CountsWhatLiesBetweenAndBesideButNoLookup) {
  const Model model =
      load(R"(g (float[n, 4] x, int64[n] ids, float[4, 4] w0, float[4, 4] w1, float[4, 4] w2, float[4, 4] w3,
                                 float[99, 4] w4) => (y) {
    a = MatMul (x, w0)  b = MatMul (a, w1)  side = MatMul (x, w2)  rows = Gather (w4, ids)  c = Sum (b, side, rows)
    y = MatMul (c, w3) })");
  const Coverage coverage = measure_coverage(model, trace_flow(model), {{.steps = {0}}, {.steps = {5}}});
  EXPECT_DOUBLE_EQ(coverage.span, 4.0 / 6);
  EXPECT_DOUBLE_EQ(coverage.named_matrices, 2.0 / 3);
  EXPECT_EQ(coverage.bytes_within, 3 * 64U);
  EXPECT_EQ(coverage.bytes_beside, 64U);
}

}  // namespace
}  // namespace onnxsplit::test
