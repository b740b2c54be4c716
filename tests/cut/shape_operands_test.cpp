#include "onnxsplit/verify.h"
#include "support/every_size.h"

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

TEST(ShapeOperands, AllowForZeroAgainstOne) {
  const Split result = split_for_every_size(R"(g (float[a] x, float[b] z) => (float[?] y) {
    ["/h.0/Add"] c = Add (x, z)  ["/h.0/Shape"] s = Shape (c)  ["/h.0/Relu"] r = Relu (z)
    ["/h.1/Fill"] k = ConstantOfShape (s)  ["/h.1/Concat"] y = Concat <axis = 0> (k, x, r) })",
                                            {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[b] r"));
}

TEST(ShapeOperands, AllowForAComputedZeroInAReshape) {
  const Split result =
      split_for_every_size(R"(g (float[a, 4] x, float[b] p) => (float[?] y) <int64[1] rest = {-1}> {
    ["/h.0/Shape"] n = Shape (p)  ["/h.0/Concat"] form = Concat <axis = 0> (n, rest)
    ["/h.0/Reshape"] r = Reshape (x, form)  ["/h.0/Rows"] s = Shape <end = 1> (r)  ["/h.0/Relu"] q = Relu (p)
    ["/h.1/Fill"] k = ConstantOfShape (s)  ["/h.1/Concat"] y = Concat <axis = 0> (k, q) })",
                           {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[b] q"));
}

TEST(ShapeOperands, AllowForAnEmptyPartThatDoesNotFit) {
  split_for_every_size(R"(g (float[0, k] x, float[n, m] z) => (float[?, ?] y) {
    ["/h.0/Concat"] c = Concat <axis = 0> (x, z)  ["/h.0/Shape"] s = Shape (c)  ["/h.0/Neg"] r = Neg (z)
    ["/h.1/Tile"] y = Tile (r, s) })",
                       {.num_splits = 2});
}

TEST(ShapeOperands, RestOnNoName) {
  for (const std::string name : {"*", "dynamic", "N/A", "1", "side"}) {
    SCOPED_TRACE(name);
    split_for_every_size(fmt::format(R"(g (float["{0}", "{0}"] x) => (float[?, ?] y) {{
      s = Shape (x)  h = Transpose (x)  r = Relu (h)  y = Tile (r, s) }})",
                                     name),
                         {.cut_at = {"r"}});
  }
}

TEST(ShapeOperands, MeasureTheSmallestInputThatWillDo) {
  const Split result =
      split_for_every_size(R"(g (float[p, 64] cache, float[s, 64] x, float[t] ids) => (float[?] y) {
    ["/h.0/Shape"] rows = Shape <end = 1> (x)  ["/h.0/Count"] count = Shape (ids)  ["/h.0/Add"] both = Add (rows, count)
    ["/h.0/Neg"] a = Neg (x)  ["/h.0/Sum"] b = ReduceSum <keepdims = 0> (cache)
    ["/h.1/Fill"] k = ConstantOfShape (both)  ["/h.1/Sum"] c = ReduceSum <keepdims = 0> (a)  ["/h.1/Add"] y = Sum (k, b, c) })",
                           {.num_splits = 2});
  Strings taken;
  for (const ShardInput& input : result.manifest.shards[1].inputs) taken.push_back(input.name);
  EXPECT_THAT(taken, ElementsAre("ids", "a", "b"));
}

TEST(ShapeOperands, AShardOfOnlySizesLeavesTheOthersToRebuildTheirs) {
  const Split result = split_for_every_size(R"(g (float[n, 4] x) => (float[n, 4] y) {
    ["/Shape"] s = Shape (x)
    ["/h.0/Relu"] a = Relu (x)  ["/h.0/Shape"] s2 = Shape (a)  ["/h.0/Reshape"] b = Reshape (a, s)
    ["/h.1/Reshape"] c = Reshape (b, s2)  ["/h.1/Neg"] y = Neg (c) })",
                                            {.num_splits = 2, .separate_embeddings = true});
  EXPECT_THAT(result.crossing(1), ElementsAre("int64[2] s"));
  EXPECT_THAT(result.crossing(2), ElementsAre("float[n, 4] b"));
}

TEST(ShapeOperands, ATensorDoesNotCrossToBeMeasured) {
  const auto crossing = [](const std::string& op) {
    return split_for_every_size(fmt::format(R"(g (float[n, 2] x) => (float[?, ?] y) {{
      ["/h.0/First"] a = {} (x)  ["/h.0/Neg"] b = Neg (x)  ["/h.1/Shape"] s = Shape (a)  ["/h.1/Tile"] y = Tile (b, s) }})",
                                            op),
                                {.num_splits = 2})
        .crossing(1);
  };
  EXPECT_THAT(crossing("Transpose"), ElementsAre("float[n, 2] b"));
  EXPECT_THAT(crossing("NonZero"), ElementsAre("float[n, 2] b", "int64[2] s"));
}

}  // namespace
}  // namespace onnxsplit::test
