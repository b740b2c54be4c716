#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kDetector =
    R"(g (float[1, 4, 8, 8] x, float[4, 4, 1, 1] w0, float[4, 4, 1, 1] w1, float[4, 4, 1, 1] w2) => (float[1, 8, 80] y) <int64[3] t = {1, 8, -1}> {
  p0 = Conv (x, w0)  p1 = Conv <strides = [2, 2]> (p0, w0)
  ["/head/box0/Conv"] box0 = Conv (p0, w1)  ["/head/cls0/Conv"] cls0 = Conv (p0, w2)  c0 = Concat <axis = 1> (box0, cls0)
  ["/head/box1/Conv"] box1 = Conv (p1, w1)  ["/head/cls1/Conv"] "cls,1" = Conv (p1, w2)  c1 = Concat <axis = 1> (box1, "cls,1")
  r0 = Reshape (c0, t)  r1 = Reshape (c1, t)  c = Concat <axis = 2> (r0, r1)  y = Sigmoid (c) })";

TEST(Boundaries, AListIsOneBoundaryAndTheFirstShardHoldsJustWhatItNeeds) {
  for (const char* names :
       {"box0,cls0,box1,/head/cls1/Conv", " /head/box0/Conv, head.cls0,head/box1 ,/head/cls1/,", "head"}) {
    const Split result = split_and_prove(save(kDetector), {.cut_at = {names}});
    ASSERT_THAT(result.manifest.shards, SizeIs(2)) << names;
    EXPECT_THAT(result.ops(0), AllOf(SizeIs(6), testing::Each("Conv")));
    EXPECT_THAT(result.crossing(1), SizeIs(4));
  }
}

TEST(Boundaries, AWholeTextThatIsANameIsNoList) {
  EXPECT_THAT(split_and_prove(save(kDetector), {.cut_at = {"cls,1"}}).ops(0), SizeIs(3));
}

TEST(Boundaries, EachFlagIsABoundaryInAnyOrder) {
  const Split result = split_and_prove(save(kDetector), {.cut_at = {"c1", "box0,box1", "box1,box0"}});
  ASSERT_THAT(result.manifest.shards, SizeIs(3));
  EXPECT_THAT(result.ops(1), ElementsAre("Conv", "Concat"));
}

TEST(Boundaries, ALayerEndsWithAllThatLeavesIt) {
  EXPECT_THAT(split_and_prove(sample_model(), {.cut_at = {"layers.4"}}).layer_counts(), ElementsAre(5, 3));
  EXPECT_THAT(split_and_prove(sample_model(),
                              {.cut_at = {"layers.4"}, .separate_embeddings = true, .separate_head = true})
                  .layer_counts(),
              ElementsAre(0, 5, 3, 0));
}

TEST(Boundaries, AWrongNameGetsTheNearestOnes) {
  EXPECT_THAT(
      split_error(save(kDetector), {.cut_at = {"box0,/head/cls2/Conv"}}),
      AllOf(HasSubstr("no tensor '/head/cls2/Conv'"), HasSubstr("'/head/cls0/Conv' or '/head/cls1/Conv'")));
  EXPECT_THAT(split_error(save(kDetector), {.cut_at = {" , "}}), HasSubstr("holds no name"));
  EXPECT_THAT(split_error(save(kDetector), {.cut_at = {"box0,y"}}), HasSubstr("nothing runs after it"));
}

}  // namespace
}  // namespace onnxsplit::test
