#include "onnxsplit/inspect.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Cuts, DealsLayersAsArraySplitDoes) {
  EXPECT_THAT(split_and_prove(save(Stack().layers("/h", 35).text()), {.num_splits = 4}).layer_counts(),
              ElementsAre(9, 9, 9, 8));
}

TEST(Cuts, BalancingBytesCountsTheHead) {
  const fs::path model = save(Stack().layers("/h", 8).linear("/head/MatMul", 128).text());
  EXPECT_THAT(split_and_prove(model, {.num_splits = 2, .balance = Balance::kBytes}).layer_counts(),
              ElementsAre(6, 2));
}

TEST(Cuts, BalancingBytesCutsBeforeAndInsideAHeavyHead) {
  const fs::path model = save(Stack()
                                  .layers("/h", 8)
                                  .linear("/up/MatMul", 1024)
                                  .op("/up/Relu", "Relu")
                                  .linear("/down/MatMul", 8)
                                  .text());
  const Split result = split_and_prove(model, {.num_splits = 4, .balance = Balance::kBytes});
  EXPECT_THAT(result.layer_counts(), ElementsAre(4, 4, 0, 0));
  EXPECT_THAT(result.ops(2), ElementsAre("MatMul", "Relu"));
}

TEST(Cuts, BalancingCutsInsideAHeavyLayerAndDealsTheRestEvenly) {
  const fs::path model = save(Stack().layers("/h", 12).layer("/h.12", 512).text());
  for (const Balance balance : {Balance::kBytes, Balance::kFlops})
    EXPECT_THAT(split_and_prove(model, {.num_splits = 4, .balance = balance}).layer_counts(),
                ElementsAre(6, 6, 1, 1));
}

TEST(Cuts, AHeavyBranchBesideTheLayersIsNoPartOfOne) {
  Stack stack;
  stack.linear("", 40).linear("", 40).linear("", 8);
  const std::string branch = stack.top();
  stack.from("x").layers("/h", 2).op("/h.2/Mix", "Add", branch);
  for (int layer = 2; layer < 14; ++layer) stack.layer(fmt::format("/h.{}", layer));
  const fs::path model = save(stack.text());

  const Inspection inspection = inspect(model, {});
  for (const LayerSummary& layer : inspection.blocks.at(0).layers)
    EXPECT_EQ(layer.weight_bytes, 1024) << layer.name;
  EXPECT_THAT(inspection.notes, Contains(HasSubstr("a branch of 3 nodes with 9.0 kB")));

  const Split result = split_and_prove(model, {.num_splits = 3, .balance = Balance::kBytes});
  EXPECT_EQ(result.manifest.shards[0].weight_bytes, (2 * 1024) + 1280 + 6400);
  EXPECT_THAT(result.manifest.shards[0].layers, ElementsAre("h.0", "h.1"));
}

TEST(Cuts, SetsTiedEmbeddingsAndHeadApart) {
  const fs::path model = save(Stack()
                                  .linear("/embed/MatMul", 8, "tied.weight")
                                  .layers("/h", 4)
                                  .linear("/head/MatMul", 8, "tied.weight")
                                  .text());
  const Split result =
      split_and_prove(model, {.num_splits = 2, .separate_embeddings = true, .separate_head = true});
  EXPECT_THAT(result.layer_counts(), ElementsAre(0, 2, 2, 0));
  EXPECT_EQ(result.manifest.shards.front().weight_bytes, 256U);
  EXPECT_EQ(result.manifest.shards.back().weight_bytes, 256U);
  EXPECT_THAT(split_error(save(Stack().layers("/h", 2).text()), {.num_splits = 2, .separate_head = true}),
              HasSubstr("nothing runs after"));
}

TEST(Cuts, WithNoLayersTheCutFallsWhereLeastCrosses) {
  const Split result = split_and_prove(
      save(Stack().linear("", 30).linear("", 3).op("", "Relu").linear("", 31).linear("", 7).text()),
      {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre(HasSubstr("float[n, 3]")));
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("no layers were found")));
}

TEST(Cuts, RefusesOnlyMoreShardsThanThereAreSteps) {
  const fs::path model = save(Stack().layers("/h", 2).text());
  EXPECT_THAT(split_and_prove(model, {.num_splits = 8}).warnings, ElementsAre(HasSubstr("only 2 layers")));
  EXPECT_THAT(split_error(model, {.num_splits = 9}), HasSubstr("8 at the most"));
}

TEST(Cuts, NamesTheSubgraphThatLeavesTooFewSteps) {
  const fs::path model = save(R"(g (float[n] x, int64 m) => (float[n] y) { a = Neg (x)
    ["steps"] y = Loop (m, "", a) <body = b (int64 i, bool c, float[n] v) => (bool c, float[n] r) { s = Sin (v)  r = Cos (s) }> })");
  EXPECT_THAT(split_error(model, {.num_splits = 3}),
              AllOf(HasSubstr("2 at the most, as no cut falls inside"), HasSubstr("Loop node 'steps'")));
}

TEST(Cuts, AvoidsATensorWhoseRankIsUnknown) {
  const Split result =
      split_and_prove(save(R"(g (float[n, 1, 4] x) => (float[?, 4] y) <int64[2] form = {-1, 4}> {
    a = Squeeze (x)  b = Relu (a)  c = Reshape (b, form)  y = Neg (c) })"),
                      {.num_splits = 2});
  EXPECT_THAT(result.ops(1), ElementsAre("Neg"));
}

TEST(Cuts, AShardEndsWhereATensorHasBeenComputed) {
  const fs::path model = save(Stack().layers("/h", 3).text());
  const Split result = split_and_prove(model, {.cut_at = {"t7", "t1"}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[n, 16] t1"));
  EXPECT_THAT(result.crossing(2), ElementsAre("float[n, 8] t7"));
  EXPECT_THAT(split_error(model, {.cut_at = {"T1"}}), HasSubstr("no tensor 'T1' (did you mean 't1'?)"));
  EXPECT_THAT(split_error(model, {.cut_at = {"w0"}}), HasSubstr("a constant"));
  EXPECT_THAT(split_error(model, {.cut_at = {"t11"}}), HasSubstr("nothing runs after it"));
}

}  // namespace
}  // namespace onnxsplit::test
