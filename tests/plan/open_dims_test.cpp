#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

fs::path model_that_filters() {
  return save(R"(g (float[n, m] x) => (float y) {
    ["find"] places = NonZero (x)  real = Cast <to = 1> (places)  y = ReduceSum <keepdims = 0> (real) })");
}

TEST(OpenDims, TheNodeThatKeepsOneOpenIsNamed) {
  const Settings fixed{.dims = {{"n", 2}, {"m", 3}}};
  EXPECT_THAT(split_only(model_that_filters(), {.cut_at = {"real"}, .settings = fixed}).warnings,
              ElementsAre(AllOf(HasSubstr("'real' stays open"), HasSubstr("NonZero node 'find'"))));
  EXPECT_THAT(split_only(model_that_filters(), {.num_splits = 1, .settings = fixed}).warnings,
              ElementsAre(HasSubstr("'places' stays open")));
}

TEST(OpenDims, OnlyAVariantIsExpectedToFixEveryDimension) {
  EXPECT_THAT(split_only(model_that_filters(), {.num_splits = 1, .settings = {.dims = {{"n", 2}}}}).warnings,
              IsEmpty());
  EXPECT_THAT(split_only(model_that_filters(), {.num_splits = 1, .variants = {{"a", {{"n", "2"}}}}}).warnings,
              ElementsAre("in the variant 'a', the shards are not static, as no size is given for 'm'"));
}

}  // namespace
}  // namespace onnxsplit::test
