#include "analysis/model_analysis.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Traffic, TellsSizesFromData) {
  const Model model = load(
      "g (float[batch, seq] x) => (y) { s = Shape (x)  twice = Add (s, s)  y = ConstantOfShape (twice) }");
  const ModelAnalysis analysis = analyze_model(model, {}, {});
  EXPECT_THAT(analysis.traffic.is_shape_operand, ElementsAre(true, true, false));
  EXPECT_EQ(analysis.traffic.bytes[model.graph.find("y")], 2 * (2 * kNominalSize) * sizeof(float));
}

}  // namespace
}  // namespace onnxsplit::test
