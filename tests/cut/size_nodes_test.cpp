#include "cut/size_nodes.h"

#include <random>

#include "shapes/dim/dim_parser.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(SizeNodes, MakeOnlyWhatTheTensorsAndTheOpsetAllow) {
  const auto can_make = [](const Dim& size, int opset) {
    const Model model = load(R"(g (float["p + s", s] x) => (x) {})", opset);
    Type type{.element = TensorProto::INT64, .shape = Shape()};
    type.set_integers({size});
    return SizeNodes(model, infer_shapes(model), model.graph.inputs).can_make(type);
  };
  EXPECT_TRUE(can_make(parse_dim("max(p, 2*s)"), 12));
  EXPECT_FALSE(can_make(parse_dim("max(p, 2*s)"), 11));
  EXPECT_FALSE(can_make(parse_dim("p//s"), 12));
  EXPECT_FALSE(can_make(parse_dim("other"), 12));
}

TEST(SizeNodes, InferenceFindsTheSameExpressionInWhatTheyWrite) {
  const Model model = load("g (float[a, b, c] x) => (x) {}");
  const Inference proven = infer_shapes(model, {.distrust_declarations = true});
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  Shape sizes = proven.types[model.graph.find("x")].shape.value_or(Shape());
  sizes.insert(sizes.end(), {1, 2, 3});
  int made = 0;
  for (int round = 0; round < 150; ++round) {
    const Dim a = sizes[random() % sizes.size()];
    const Dim b = sizes[random() % sizes.size()];
    const Shape choices = {
        a + b, a - b, a * b, floor_div(a, b), min(a, b), max(a, b), max(a, b) * min(1, min(a, b))};
    const Dim& size = choices[random() % choices.size()];
    Type type{.element = TensorProto::INT64, .shape = Shape()};
    type.set_integers({size});
    SizeNodes nodes(model, proven, model.graph.inputs);
    if (size.polynomial() == nullptr || size.polynomial()->size > 16 || !nodes.can_make(type)) continue;

    sizes.push_back(size);
    nodes.make("size", type);
    onnx::ModelProto proto = *model.proto;
    for (onnx::NodeProto& node : nodes.take_nodes()) *proto.mutable_graph()->add_node() = std::move(node);
    const Model again = load_model(save(proto));
    EXPECT_EQ(
        infer_shapes(again, {.distrust_declarations = true}).types[again.graph.find("size")].scalar().text(),
        size.text());
    ++made;
  }
  EXPECT_GT(made, 50);
}

}  // namespace
}  // namespace onnxsplit::test
