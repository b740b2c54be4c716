#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Shards, NothingIsRelayedAndConstantsAreCopied) {
  const Split result = split_and_prove(save(R"(g (float[n, 4] x, float[4] w) => (float[n, 4] y) {
    k = Neg (w)
    ["/h.0/Mul"] a = Mul (x, k)
    ["/h.1/Relu"] b = Relu (a)
    ["/h.2/Sum"] y = Sum (a, b, k, x) })"),
                                       {.num_splits = 3});
  EXPECT_THAT(result.ops(1), ElementsAre("Relu"));
  EXPECT_THAT(result.ops(2), ElementsAre("Neg", "Sum"));
  EXPECT_THAT(result.manifest.shards[0].outputs.at(0).to, ElementsAre(1, 2));
  EXPECT_THAT(result.manifest.shards[1].outputs, SizeIs(1));
}

TEST(Shards, ARandomTensorCrossesInsteadOfBeingDrawnAgain) {
  const Split result = split_only(save(R"(g (float[4] x) => (float[4] y) {
    r = RandomNormal <shape = [4]> ()  ["/h.0/Add"] a = Add (x, r)  ["/h.1/Sub"] y = Sub (a, r) })"),
                                  {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[4] r", "float[4] a"));
}

TEST(Shards, CapturedNamesCross) {
  const Split result = split_and_prove(save(R"(g (float[n] x, bool c, float[1] w) => (float[n] y) {
    ["/h.0/Relu"] a = Relu (x)
    ["/h.1/If"] y = If (c) <then_branch = t () => (float[n] p) { p = Add (a, w) }, else_branch = e () => (float[n] q) { q = Neg (x) }> })"),
                                       {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[n] a"));
}

TEST(Shards, OutputsMayBeInputsConstantsAndCutTensors) {
  const Split result =
      split_and_prove(save(R"(g (float[n] x, float[2] w) => (float[n] a, float[n] y, float[n] x, float[2] k) {
    k = Neg (w)  ["/h.0/Relu"] a = Relu (x)  ["/h.1/Neg"] y = Neg (a) })"),
                      {.num_splits = 2});
  EXPECT_TRUE(result.manifest.shards[0].outputs.at(0).model_output);
  EXPECT_THAT(result.manifest.shards[1].outputs, SizeIs(3));
}

TEST(Shards, ASequenceMayCross) {
  const Split result = split_and_prove(save(R"(g (float[n] x) => (float[?] y) {
    ["/h.0/Make"] s = SequenceConstruct (x, x)  ["/h.1/Join"] y = ConcatFromSequence <axis = 0> (s) })"),
                                       {.num_splits = 2});
  EXPECT_EQ(result.manifest.shards[1].inputs.at(0).type, "seq(float)");
}

TEST(Shards, AnInputWithNoRankIsBlamed) {
  EXPECT_THAT(
      split_error(save("g (float[] x) => (float[] y) { a = Relu (x)  y = Neg (a) }"), {.num_splits = 2}),
      HasSubstr("its input 'x' is declared with no"));
}

TEST(Shards, AnUnknownOpStopsOnlyACutThatNeedsItsType) {
  const fs::path model = save(R"(g (float[n] x) => (float[n] y) {
    ["/h.0/Relu"] a = Relu (x)  ["/h.1/Odd"] b = custom.Odd (a)  ["/h.1/Neg"] c = Neg (b)  ["/h.2/Neg"] y = Neg (c) })");
  EXPECT_THAT(split_only(model, {.cut_at = {"a"}}).crossing(1), ElementsAre("float[n] a"));
  EXPECT_THAT(split_error(model, {.num_splits = 3}),
              AllOf(HasSubstr("'c' crosses into shard 2"),
                    HasSubstr("Odd node '/h.1/Odd': there is no shape rule for custom.Odd")));
}

}  // namespace
}  // namespace onnxsplit::test
