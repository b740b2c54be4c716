#include "support/proving.h"

namespace onnxsplit::test {
namespace {

std::string sliced_verdict(const std::string& nodes, const std::string& slice) {
  return verdict(
      fmt::format(R"(g (float x) => (y) <float[3, 2] stack = {{1, 2, 3, 4, 5, 6}}, int64 last = {{-1}},
                   int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] far = {{99}}, int64[2] skip = {{0, 2}}> {{ {} y = Add (x, w) }})",
                  nodes),
      fmt::format("g (float x) => (y) <{}> {{ y = Add (x, w) }}", slice));
}

TEST(Slices, TakeAConstantGatherForItsResult) {
  EXPECT_THAT(sliced_verdict("w = Gather (stack, last)", "float[2] w = {5, 6}"), is_proven());
  EXPECT_THAT(sliced_verdict("w = Gather (stack, last)", "float[2] w = {3, 4}"), differs("weight 'w'"));
  EXPECT_THAT(sliced_verdict("w = Gather (stack, last)", "float[1, 2] w = {5, 6}"),
              differs("float[1, 2], not float[2]"));
  EXPECT_THAT(sliced_verdict("w = Gather <axis = 1> (stack, one)", "float[3, 1] w = {2, 4, 6}"), is_proven());
  EXPECT_THAT(sliced_verdict("w = Gather (stack, skip)", "float[2, 2] w = {1, 2, 3, 4}"), Not(is_proven()));
}

TEST(Slices, TakeAConstantSliceOrSplitForItsResult) {
  EXPECT_THAT(sliced_verdict("w = Slice (stack, one, far)", "float[2, 2] w = {3, 4, 5, 6}"), is_proven());
  EXPECT_THAT(sliced_verdict("w = Slice (stack, one, far, one)", "float[3, 1] w = {2, 4, 6}"), is_proven());
  EXPECT_THAT(sliced_verdict(R"(w = Slice (stack, one, far, "", two))", "float[2, 2] w = {3, 4, 5, 6}"),
              Not(is_proven()));
  EXPECT_THAT(sliced_verdict("v, w = Split <num_outputs = 2> (stack)", "float[1, 2] w = {5, 6}"),
              is_proven());
  EXPECT_THAT(sliced_verdict("w, v = Split <num_outputs = 2, axis = 1> (stack)", "float[3, 1] w = {2, 4, 6}"),
              differs("weight 'w'"));
}

}  // namespace
}  // namespace onnxsplit::test
