#include "shapes/inference.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Op, OfTwoSizesThatMustBeEqualTheConstantWins) {
  const Model model = load("g (float[a, k] x, float[b, 3] z) => (y) { y = Concat <axis = 0> (x, z) }");
  const Inference shapes = infer_shapes(model);
  EXPECT_EQ(to_text(shapes.types[model.graph.find("y")].shape.value()), "[a + b, 3]");
  EXPECT_EQ(shapes.implied_sizes, (DimSizes{{"k", 3}}));
}

TEST(Op, AMissingInputIsNamed) {
  EXPECT_THAT(invalid_in("float[2, 2] x", "y = MatMul (x)"), HasSubstr("its input 1 is missing"));
}

}  // namespace
}  // namespace onnxsplit::test
