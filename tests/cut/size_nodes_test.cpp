#include "cut/size_nodes.h"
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

}  // namespace
}  // namespace onnxsplit::test
