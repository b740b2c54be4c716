#include "analysis/size_search.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

DimSizes sizes_for(const std::string& text, const DimSizes& fixed = {}) {
  const Model model = load(text);
  const Inference shapes = infer_shapes(model, {.dims = fixed});
  const std::vector<InputToFeed> inputs = inputs_to_feed(model, shapes);
  return SizeSearch(model, shapes, inputs, fixed).find({}).sizes;
}

std::string with_position_table(int rows) {
  return fmt::format(
      R"(g (float[b, 3, h, w] x, float[8, 3, 4, 4] w1, float[1, 8, {}] w2) => (y) <int64[3] form = {{0, 8, -1}}> {{
    patches = Conv <strides = [4, 4]> (x, w1)  flat = Reshape (patches, form)  y = Add (flat, w2) }})",
      rows);
}

TEST(SizeSearch, APositionTableFixesTheSizeOfAnImage) {
  EXPECT_EQ(sizes_for(with_position_table(36)), (DimSizes{{"b", 2}, {"h", 24}, {"w", 24}}));
  EXPECT_EQ(sizes_for(with_position_table(36), {{"h", 12}}).at("w") / 4, 12);

  const DimSizes oblong = sizes_for(with_position_table(35));
  EXPECT_EQ((oblong.at("h") / 4) * (oblong.at("w") / 4), 35);
}

TEST(SizeSearch, EachKernelFits) {
  const DimSizes sizes =
      sizes_for(R"(g (float[b, 1, t] x, int64[b, t] mask, float[1, 1, 200] w1, float[1, 1, 9] w2) => (y) {
    a = Conv <strides = [100]> (x, w1)  y = Conv (a, w2) })");
  EXPECT_GE(sizes.at("t"), 1000);
}

TEST(SizeSearch, AFixedOperandFixesTheBatch) {
  EXPECT_EQ(sizes_for("g (float[b, 4] x) => (y) <int64[1] form = {4}> { y = Reshape (x, form) }").at("b"), 1);
}

TEST(SizeSearch, AvoidsEmptyTensors) {
  const DimSizes sizes = sizes_for(R"(g (float[n, 4] x) => (y) <int64[1] from = {9}, int64[1] to = {1000}> {
    y = Slice (x, from, to) })");
  EXPECT_GT(sizes.at("n"), 9);

  const DimSizes parts = sizes_for(R"(g (float["all - some", 4] x) => (y) { y = Relu (x) })");
  EXPECT_GT(parts.at("all"), parts.at("some"));
}

TEST(SizeSearch, GoesOnPastWhatNoSizeMends) {
  const DimSizes sizes = sizes_for(R"(g (float[n, 4] x, float[7, 4] other) => (z, y) <int64[1] zero = {0}> {
    z = Slice (x, zero, zero)  y = Add (x, other) })");
  EXPECT_EQ(sizes.at("n"), 7);
}

}  // namespace
}  // namespace onnxsplit::test
