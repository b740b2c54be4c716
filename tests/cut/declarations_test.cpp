#include "onnxsplit/verify.h"
#include "support/every_size.h"

namespace onnxsplit::test {
namespace {

TEST(Declarations, SizesMakeEveryEdgeStatic) {
  const DimSizes dims = {{"batch_size", 1}, {"sequence_length", 128}, {"past_sequence_length", 7}};
  const Split result = split_and_prove(sample_model(), {.num_splits = 2, .settings = {.dims = dims}});
  EXPECT_THAT(result.crossing(1),
              ElementsAre(HasSubstr("float[1, 1, 128, 135]"), HasSubstr("float[1, 128, 32]")));
  EXPECT_THAT(to_json(result.manifest), Not(HasSubstr("_length\",")));
  EXPECT_THAT(error_of([&] { verify(result.source, result.folder, {.dims = {{"batch_size", 2}}}); }),
              HasSubstr("made for batch_size=1"));
}

TEST(Declarations, SizesThatBreakTheModelAreRefused) {
  EXPECT_THAT(split_error(save("g (float[a] x, float[b] z) => (float[?] y) { y = Add (x, z) }"),
                          {.num_splits = 1, .settings = {.dims = {{"a", 2}, {"b", 3}}}}),
              HasSubstr("with the sizes from --dim"));
}

TEST(Declarations, StaleShapesAreDroppedAndTrueOnesKept) {
  const Split result = split_and_prove(
      save(R"(g (float[p] c, float[s] x) => (float[?] y) <float[p] a, float["s + p"] b, float[p] d> {
    ["/h.0/Concat"] a = Concat <axis = 0> (c, x)  ["/h.0/Neg"] b = Neg (a)  ["/h.0/Abs"] d = Abs (b)  ["/h.1/Neg"] y = Neg (d) })"),
      {.num_splits = 2});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[p + s] d"));
  const onnx::ModelProto first = result.proto(0);
  ASSERT_EQ(first.graph().value_info_size(), 1);
  EXPECT_EQ(first.graph().value_info(0).name(), "b");
}

TEST(Declarations, AnOutputThatIsDeclaredTooNarrowlyIsTakenInAsItIs) {
  const Split result = split_and_prove(save(R"(g (float[n, 2] x) => (float[1, 2] a, float[n, 2] y) {
    ["/h.0/Relu"] a = Relu (x)  ["/h.1/Neg"] y = Neg (a) })"),
                                       {.num_splits = 2});
  EXPECT_EQ(describe_type(result.manifest.shards[0].outputs.at(0)), "float[1, 2]");
  EXPECT_THAT(result.crossing(1), ElementsAre("float[n, 2] a"));
  const fs::path doubled =
      save("g (float[n] x) => (float[n] a, float[?] y) { a = Concat <axis = 0> (x, x)  y = Neg (a) }");
  EXPECT_THAT(split_only(doubled, {.num_splits = 2}).crossing(1), ElementsAre("float[2*n] a"));
}

TEST(Declarations, ANumberAsANameIsNoConstant) {
  const Split result = split_for_every_size(
      R"(g (float["1", 4] x) => (float[?, 4] y) { h = Relu (x)  y = Neg (h) })", {.cut_at = {"h"}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[dim0_of_x, 4] h"));
}

TEST(Declarations, AxesOfOnePlaceholderNameAreNotDeclaredEqual) {
  const std::string text = R"(g (float["*", "*"] x) => (float[?, ?] y) { h = Transpose (x)  y = Neg (h) })";
  const Split result = split_for_every_size(text, {.cut_at = {"h"}});
  EXPECT_EQ(describe_type(result.manifest.shards[0].inputs.at(0)), "float[?, ?]");
  EXPECT_THAT(result.crossing(1), ElementsAre("float[dim1_of_x, dim0_of_x] h"));
  EXPECT_THAT(split_only(save(text), {.cut_at = {"h"}, .settings = {.dims = {{"*", 3}}}}).crossing(1),
              ElementsAre("float[3, 3] h"));
}

TEST(Declarations, AStoredRankBehindASqueezeWithNoAxesIsNoProof) {
  const std::string text =
      R"(g (float[b, 8, 1] x) => (float[?, 8] y) <int64[2] form = {-1, 8}, float[b, 8] s, float[b, 8] h> {
    p = Abs (x)  s = Squeeze (p)  h = Relu (s)  y = Reshape (h, form) })";
  EXPECT_THAT(split_error(save(text), {.cut_at = {"h"}}),
              AllOf(HasSubstr("it has no axes"), HasSubstr("--dim")));
  EXPECT_THAT(split_for_every_size(text, {.num_splits = 2}).crossing(1), ElementsAre("float[b, 8, 1] p"));
  EXPECT_EQ(shape_for_every_size("g (float[b, 1] x) => (float y) { s = Squeeze (x)  y = Neg (s) }"),
            "no rank");
}

TEST(Declarations, ASizeThatOnnxGetsWrongIsLeftOpen) {
  const std::string text = R"(g (float[1, 1, 5] x) => (float[1, 1, ?] y) {
    p = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)  q = Abs (p)  y = Neg (q) })";
  EXPECT_EQ(shape_for_every_size(text, 17), "[1, 1, 3]");
  EXPECT_THAT(split_for_every_size(text, {.cut_at = {"q"}}, 17).crossing(1),
              ElementsAre("float[1, 1, unknown_1] q"));
  EXPECT_THAT(split_for_every_size(text, {.cut_at = {"q"}}, 22).crossing(1), ElementsAre("float[1, 1, 3] q"));
}

TEST(Declarations, AScaledSizeThatOnnxRoundsOtherwiseIsLeftOpen) {
  const std::string text = R"(g (float[1, 1, 80] x) => (float[1, 1, ?] y) <float[3] by = {1, 1, 0.7}> {
    p = Resize (x, "", by)  q = Abs (p)  y = Neg (q) })";
  EXPECT_EQ(shape_for_every_size(text, 17), "[1, 1, 56]");
  EXPECT_THAT(split_for_every_size(text, {.cut_at = {"q"}}, 17).crossing(1),
              ElementsAre("float[1, 1, unknown_1] q"));
}

}  // namespace
}  // namespace onnxsplit::test
