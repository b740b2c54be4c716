#include "layers/paths.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::string path_for(const std::string& name, const std::string& key = "", const std::string& value = "") {
  onnx::ModelProto proto = parse(Stack().op(name, "Relu").text());
  auto& entry = *proto.mutable_graph()->mutable_node(0)->add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
  const Model model = load_model(save(proto));
  const Flow flow = trace_flow(model);
  return path_of(model, flow, flow.steps[0], key.empty() ? Evidence::kNodeNames : Evidence::kNodeMetadata);
}

TEST(Paths, SlashesAreDots) { EXPECT_EQ(path_for("/model/layers.0/Relu"), "model.layers.0.Relu"); }

TEST(Paths, EmptyPartsAreDropped) { EXPECT_EQ(path_for(".model..h.0./Relu."), "model.h.0.Relu"); }

TEST(Paths, ARepeatedPartIsOneLevel) {
  EXPECT_EQ(path_for("/features/features.5/features.5.1/Relu"), "features.5.1.Relu");
}

TEST(Paths, ANumberAfterTheOpIsACounter) {
  EXPECT_EQ(path_for("p2o.Relu.28"), "p2o.Relu");
  EXPECT_EQ(path_for("layers.28"), "layers.28");
}

TEST(Paths, ReadsBothKindsOfScopes) {
  EXPECT_EQ(path_for("n", "pkg.torch.onnx.name_scopes", "['', 'model', 'model.h.3', 'relu_7']"),
            "model.h.3.Relu");
  EXPECT_EQ(path_for("n", "pkg.onnxscript.name_scopes", "['', 'model', 'h.3']"), "model.h.3.Relu");
}

}  // namespace
}  // namespace onnxsplit::test
