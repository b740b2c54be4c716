#include "analysis/module_steps.h"

#include "onnxsplit/extract.h"
#include "support/merging.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

enum class NamedBy : uint8_t { kNodes, kScopes, kWeights };

/// Three stages of two residual blocks, with a sampler between stages that widens or narrows the tensor.
/// Block b of stage s ends in t(10s + 4b + 3), and the stage's sampler in t(10s + 9).
fs::path stages_with_samplers(bool widens, NamedBy named_by = NamedBy::kNodes) {
  Stack stack;
  int width = 8;
  for (int stage = 0; stage < 3; ++stage) {
    const auto linear = [&](const std::string& module, int size) {
      stack.linear("/" + module + "/MatMul", size, module + ".weight");
    };
    for (int block = 0; block < 2; ++block) {
      const std::string path = fmt::format("stages.{}.blocks.{}", stage, block);
      const std::string input = stack.top();
      linear(path + ".up", 64);
      stack.op("/" + path + "/Tanh", "Tanh");
      linear(path + ".down", width);
      stack.op("/" + path + "/Add", "Add", input);
    }
    if (stage == 2) break;
    width = widens ? 2 * width : width / 2;
    linear(fmt::format("stages.{}.sampler", stage), width);
    stack.op(fmt::format("/stages.{}.sampler/Sin", stage), "Sin");
  }

  onnx::ModelProto model = parse(stack.text());
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    if (named_by == NamedBy::kScopes) {
      onnx::StringStringEntryProto& entry = *node.add_metadata_props();
      entry.set_key("pkg.torch.onnx.name_scopes");
      entry.set_value(fmt::format("['', '{}', 'op']", node.name().substr(1, node.name().rfind('/') - 1)));
    }
    if (named_by != NamedBy::kNodes) node.clear_name();
  }
  return save(model);
}

/// What the module's steps make.
Strings made_by(const fs::path& path, const std::string& module) {
  const Model model = load_model(path);
  const ModelAnalysis analysis = analyze_model(model, {}, {});
  Strings names;
  for (const StepId step : steps_of_module(analysis, module))
    names.push_back(model.graph.name(analysis.node_of(step).outputs.front()));
  return names;
}

TEST(ModuleSteps, AModuleTakesNoNeighbour) {
  for (const bool widens : {true, false}) {
    for (const NamedBy named_by : {NamedBy::kNodes, NamedBy::kScopes}) {
      const fs::path model = stages_with_samplers(widens, named_by);
      EXPECT_THAT(made_by(model, "stages.0.blocks.1"), ElementsAre("t4", "t5", "t6", "t7"));
      EXPECT_THAT(made_by(model, "stages.1.blocks.0"), ElementsAre("t10", "t11", "t12", "t13"));
      EXPECT_THAT(made_by(model, "stages.1.sampler"), ElementsAre("t18", "t19"));
      EXPECT_THAT(made_by(model, "stages.1"), AllOf(SizeIs(10), Contains("t10"), Contains("t19")));
    }
  }
}

TEST(ModuleSteps, WeightNamesTellNeighboursToo) {
  for (const bool widens : {true, false}) {
    const fs::path model = stages_with_samplers(widens, NamedBy::kWeights);
    EXPECT_THAT(made_by(model, "stages.0.blocks.1"), ElementsAre("t4", "t5", "t6", "t7"));
    EXPECT_THAT(made_by(model, "stages.1.blocks.0"),
                AllOf(Not(Contains("t8")), Contains("t10"), Contains("t13")));
  }
}

TEST(ModuleSteps, TwoHalvesMeetAtOneTensor) {
  for (const bool widens : {true, false}) {
    for (const NamedBy named_by : {NamedBy::kNodes, NamedBy::kScopes, NamedBy::kWeights}) {
      const fs::path model = stages_with_samplers(widens, named_by);
      const std::vector<fs::path> halves = {scratch("first.onnx"), scratch("rest.onnx")};
      const size_t nodes = extract(model, halves[0], {.to = {"stages.0"}}).nodes +
                           extract(model, halves[1], {.from = {"stages.1"}}).nodes;
      EXPECT_EQ(nodes, 28U);
      expect_same_results(merge_valid(halves).path, run_source(model));
    }
  }
}

TEST(ModuleSteps, ACutFallsWhereTheModuleEnds) {
  const fs::path model = stages_with_samplers(false);
  EXPECT_THAT(split_and_prove(model, {.cut_at = {"stages.0.blocks.1"}}).crossing(1),
              ElementsAre("float[n, 8] t7"));
  EXPECT_THAT(split_and_prove(model, {.cut_at = {"stages.0"}}).crossing(1), ElementsAre("float[n, 4] t9"));
}

TEST(ModuleSteps, TheParentsOwnNodesBelongToNoLayer) {
  const fs::path model =
      save(Stack().layer("/h.0").op("/Sin", "Sin").layer("/h.1").op("/Sin_1", "Sin").layer("/h.2").text());
  EXPECT_THAT(made_by(model, "h.1"), ElementsAre("t5", "t6", "t7", "t8"));
}

TEST(ModuleSteps, NodesThatLostTheirNamesStayInTheirModule) {
  Stack stack;
  for (const char* layer : {"/h.0", "/h.1", "/h.2"}) {
    const std::string input = stack.top();
    stack.linear(layer + std::string("/mlp/up/MatMul"), 16)
        .op("Tanh/TanhFusion", "Tanh")
        .linear(layer + std::string("/mlp/down/MatMul"), 8)
        .op("Add_7", "Add", input);
  }
  const fs::path model = save(stack.text());
  EXPECT_THAT(made_by(model, "h.1"), ElementsAre("t4", "t5", "t6", "t7"));
  EXPECT_THAT(made_by(model, "h.1.mlp"), ElementsAre("t4", "t5", "t6"));
}

TEST(ModuleSteps, AModuleThatIsCalledTwiceTakesNothingInBetween) {
  const fs::path model =
      save(Stack().op("/act/Sin", "Sin").linear("/fc/MatMul", 8).op("/act/Sin_1", "Sin").text());
  EXPECT_THAT(made_by(model, "act"), ElementsAre("t0", "t2"));
}

TEST(ModuleSteps, AQuantizeLinearGoesWithWhatItQuantizes) {
  const fs::path model =
      save(R"(g (float[n, 4] x, float[4, 4] w0, float[4, 4] w1) => (float[n, 4] y) <float s = {0.1}> {
    ["/a/MatMul"] a = MatMul (x, w0)  ["/b/quantizer/QuantizeLinear"] q = QuantizeLinear (a, s)
    ["/b/quantizer/DequantizeLinear"] d = DequantizeLinear (q, s)  ["/b/MatMul"] y = MatMul (d, w1) })");
  EXPECT_THAT(made_by(model, "a"), ElementsAre("a", "q"));
  EXPECT_THAT(made_by(model, "b"), ElementsAre("y"));
  EXPECT_THAT(made_by(model, "b.quantizer"), ElementsAre("q"));
}

TEST(ModuleSteps, ALayerThatWasFoundByStructureIsItsSection) {
  EXPECT_THAT(made_by(save(Stack().layers("", 4).text()), "repeat.1"), ElementsAre("t4", "t5", "t6", "t7"));
}

}  // namespace
}  // namespace onnxsplit::test
