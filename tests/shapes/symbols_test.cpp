#include "shapes/inference.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Symbols, EachUnnamedDimensionIsItsOwn) {
  EXPECT_EQ(type_of_y(R"(float[?, "None"] x, float[?, "None"] z)", "y = Concat <axis = 1> (x, z)"),
            "float[dim0_of_z, dim1_of_x + dim1_of_z]");
}

TEST(Symbols, KeepsTheModelsSpelling) {
  EXPECT_EQ(type_of_y(R"(float["seq+past"] x)", "y = Relu (x)"), "float[seq+past]");
}

TEST(Symbols, AFreshOneIsNotAmongTheModels) {
  EXPECT_EQ(type_of_y("float[unknown_1] x", "y = NonZero (x)"), "int64[1, unknown_2]");
}

TEST(Symbols, AnUnknownNameListsTheModels) {
  EXPECT_THAT(
      error_of([] { infer_shapes(load("g (float[batch, seq] x) => (x) {}"), {.dims = {{"bach", 1}}}); }),
      HasSubstr("no dimension 'bach' (did you mean 'batch'?); its symbols are: 'batch', 'seq'"));
}

}  // namespace
}  // namespace onnxsplit::test
