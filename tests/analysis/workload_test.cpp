#include "analysis/workload.h"

#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Workload, DefaultsAgreeWithWhatIsGiven) {
  const Model model = load(
      R"(g (int64[b, new] ids, int64[b, total] mask, float[b, 2, old, 4] past) => (y) { y = Neg (past) })");
  const ModelAnalysis analysis = analyze_model(model, {}, {});
  const auto sizes = [&](const DimSizes& given) {
    return describe_sizes(complete_workload(analysis, given).sizes);
  };
  EXPECT_EQ(sizes({}), "b=1,new=128,old=0,total=128");
  EXPECT_EQ(sizes({{"new", 1}, {"old", 99}}), "b=1,new=1,old=99,total=100");
  EXPECT_EQ(sizes({{"new", 1}, {"total", 100}}), "b=1,new=1,old=99,total=100");
  EXPECT_EQ(describe_sizes(complete_workload(analysis, {{"new", 9}}).defaults), "b=1,old=0,total=9");
}

TEST(Workload, TakesShorterDefaultsWhereTheModelNeedsThem) {
  const Model model = load(R"(g (int64[b, n] ids, float[40] w0) => (y) <int64[1] zero = {0}> {
    length = Shape <start = 1> (ids)  rows = Slice (w0, zero, length)  real = Cast <to = 1> (ids)  y = Add (real, rows) })");
  EXPECT_EQ(describe_sizes(complete_workload(analyze_model(model, {}, {}), {}).sizes), "b=1,n=32");
}

TEST(Workload, SearchesForSizesWhereTheUsualOnesWillNotDo) {
  const auto sizes_of = [](const std::string& text, const DimSizes& given) {
    const Model model = load(text);
    return describe_sizes(complete_workload(analyze_model(model, {}, {}), given).sizes);
  };
  EXPECT_EQ(
      sizes_of("g (float[b, 1, n] x, float[8, 1, 400] w0) => (y) { y = Conv <strides = [160]> (x, w0) }", {}),
      "b=1,n=400");
  EXPECT_EQ(
      sizes_of(
          R"(g (float[b, 4] x, float[steps] t) => (y) <int64[1] last = {1}> { u = Unsqueeze (t, last)  y = Add (x, u) })",
          {{"b", 3}}),
      "b=3,steps=3");
}

TEST(Workload, RefusesANameThatIsNoDimensionOrIsFixedOtherwise) {
  const Model model = load("g (float[batch, 3, height, width] x) => (y) { y = Neg (x) }");
  const ModelAnalysis analysis = analyze_model(model, {}, {{"batch", 2}});
  EXPECT_EQ(describe_sizes(complete_workload(analysis, {}).sizes), "batch=2,height=224,width=224");
  EXPECT_THAT(error_of([&] { complete_workload(analysis, {{"tokens", 1}}); }),
              HasSubstr("'batch', 'height'"));
  EXPECT_THAT(error_of([&] { complete_workload(analysis, {{"batch", 1}}); }),
              HasSubstr("--dim makes 'batch' 2"));
}

}  // namespace
}  // namespace onnxsplit::test
