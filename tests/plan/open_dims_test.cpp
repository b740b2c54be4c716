#include "onnxsplit/extract.h"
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

TEST(OpenDims, ExtractWarnsToo) {
  for (const ExtractOptions& options :
       {ExtractOptions{.settings = {.dims = {{"n", 2}, {"m", 3}}}}, {.from = {"x:float[2,3]"}}}) {
    Strings warnings;
    extract(model_that_filters(), scratch("part.onnx"), options,
            {.warning = [&](const std::string& text) { warnings.push_back(text); }});
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("NonZero node 'find'")));
  }
}

TEST(OpenDims, TheWarningSaysWhatDecidesTheSize) {
  const auto warnings_for = [](const std::string& nodes) {
    const fs::path model =
        save("g (float[n, 100] x, int64[2] form) => (float[?, ?] y) {" + nodes + " y = Expand (x, sizes) }");
    return split_only(model, {.num_splits = 1, .settings = {.dims = {{"n", 1}}}}).warnings;
  };
  EXPECT_THAT(warnings_for("sizes = Abs (form)"), ElementsAre(HasSubstr("--fix-input form=VALUE")));
  EXPECT_THAT(warnings_for("most = ArgMax <axis = 1, keepdims = 0> (x)  sizes = Add (most, form)"),
              ElementsAre(HasSubstr("it depends on the data")));
  EXPECT_THAT(
      warnings_for(
          R"(s = Shape (x)  f = Cast <to = 1> (s)  ["grow"] e = Exp (f)  sizes = Cast <to = 7> (e))"),
      ElementsAre(HasSubstr("does not depend on the data, but inference does not work out Exp node 'grow'")));
}

TEST(OpenDims, OnlyAVariantIsExpectedToFixEveryDimension) {
  EXPECT_THAT(split_only(model_that_filters(), {.num_splits = 1, .settings = {.dims = {{"n", 2}}}}).warnings,
              IsEmpty());
  EXPECT_THAT(split_only(model_that_filters(), {.num_splits = 1, .variants = {{"a", {{"n", "2"}}}}}).warnings,
              ElementsAre("in the variant 'a', the shards are not static, as no size is given for 'm'"));
}

}  // namespace
}  // namespace onnxsplit::test
