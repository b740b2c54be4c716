#include "shapes/inference.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

/// Why the node's output is left open, or "".
std::string reason_for(const std::string& node, int opset = 30) {
  const Model model = load(fmt::format("g (float[n, 4, 6, 6] x) => (y) {{ {} }}", node), opset);
  const Inference shapes = infer_shapes(model);
  EXPECT_EQ(shapes.types[model.graph.find("y")].is_declarable(), shapes.reasons.empty()) << node;
  return shapes.reasons.empty() ? "" : shapes.reasons.begin()->second;
}

TEST(KnownForm, NoRuleAnswersForAnUnknownAttribute) {
  for (const std::string op : {"Relu", "GlobalAveragePool", "Log1p", "com.microsoft.Gelu"}) {
    EXPECT_EQ(reason_for(fmt::format("y = {} (x)", op)), "");
    EXPECT_THAT(reason_for(fmt::format("y = {} <halve = 1> (x)", op)), HasSubstr("its attribute 'halve'"));
  }
}

TEST(KnownForm, NoRuleAnswersForMoreInputsOrOutputs) {
  EXPECT_THAT(reason_for("y = Relu (x, x)"), HasSubstr("its input 1"));
  EXPECT_THAT(reason_for("y, z = com.microsoft.Gelu (x)"), HasSubstr("its output 1"));
  EXPECT_EQ(reason_for(R"(y = Relu (x, ""))"), "");
}

TEST(KnownForm, OlderAttributesAndTheNotesOfToolsAreKnown) {
  EXPECT_EQ(reason_for("y = Relu <consumed_inputs = [0], __origin = 1> (x)"), "");
}

TEST(KnownForm, AttributesOfOpsets28And29AreKnown) {
  EXPECT_EQ(reason_for(R"(y = SpaceToDepth <blocksize = 2, mode = "CRD"> (x))", 28), "");
  EXPECT_EQ(reason_for("y = MeanVarianceNormalization <axes = [0], epsilon = 0.1> (x)", 29), "");
}

}  // namespace
}  // namespace onnxsplit::test
