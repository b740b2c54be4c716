#include "onnxsplit/verify.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(ShapeOperands, NoneCrossInARealExport) {
  const Split result = split_and_prove(sample_model(), {.num_splits = 4});
  for (size_t shard = 1; shard < 4; ++shard)
    EXPECT_THAT(result.crossing(shard), ElementsAre(HasSubstr("float["), HasSubstr("float[")));
}

TEST(ShapeOperands, AreWorkedOutFromOtherDimensions) {
  const Split result =
      split_and_prove(save(R"(g (float[a, 6] x, float[b, 6] z) => (float[?, ?] y) <int64[1] two = {2}> {
    ["/h.0/Shape"] rows = Shape <end = 1> (x)
    ["/h.0/Div"] half = Div (rows, two)
    ["/h.0/Max"] some = Max (half, two)
    ["/h.0/Form"] form = Concat <axis = 0> (some, rows)
    ["/h.0/Concat"] joined = Concat <axis = 0> (x, z)
    ["/h.1/Concat"] longer = Concat <axis = 0> (joined, z)
    ["/h.1/Tile"] y = Tile (longer, form) })"),
                      {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[a + b, 6] joined"));
  EXPECT_TRUE(verify(result.source, result.folder, {.dims = {{"a", 7}, {"b", 3}}}).ok);
}

TEST(ShapeOperands, RestOnNoExpressionThatAnExporterDeclared) {
  // Older exports call the mask's length `past + 1`, and are fed longer ones.
  const Split result = split_and_prove(save(R"(g (float[past] cache, float["past + 1"] mask) => (float[?] y) {
    ["/h.0/Shape"] length = Shape (mask)
    ["/h.0/Relu"] a = Relu (cache)
    ["/h.1/Tile"] y = Tile (a, length) })"),
                                       {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[past] a"));
  EXPECT_EQ(result.manifest.shards[1].inputs.at(0).name, "mask");
}

TEST(ShapeOperands, StillCrossWhereTheyAreAllThatAShardDoes) {
  const Split result = split_and_prove(save(R"(g (float[n] x) => (float[?] y) {
    ["/h.0/Shape"] s = Shape (x)  ["/h.1/Tile"] y = Tile (x, s) })"),
                                       {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("int64[1] s"));
}

}  // namespace
}  // namespace onnxsplit::test
