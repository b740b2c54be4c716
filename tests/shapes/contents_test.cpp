#include "shapes/contents.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

std::string text_of(const Elements& elements) {
  std::string text;
  for (const Element& element : elements) text += element.value.text();
  return text;
}

TEST(Contents, MoveAsTheirTensorsDo) {
  Type type{.element = TensorProto::INT64, .shape = Shape{2, 3}};
  type.set_integers({1, 2, 3, 4, 5, Dim()});
  const SmallTensor small = SmallTensor::of(type).value();
  EXPECT_EQ(text_of(small.take(1, {2, 0}).elements), "31?4");
  EXPECT_EQ(text_of(small.transpose({1, 0}).elements), "14253?");
  EXPECT_EQ(text_of(small.take(1, {0}).repeat_to({2, 2, 2}).elements), "11441144");
  EXPECT_EQ(text_of(concatenate({small, small.take(1, {0})}, 1)), "123145?4");
}

/// Expects inference to know the elements of `r`, as the runtime's shape of a tensor of those sizes shows.
void expect_known(const std::string& nodes) {
  expect_runtime_agrees("float[n, 3] x",
                        "s = Shape (x)  " + nodes + "  flat = Reshape (r, $[-1])  y = ConstantOfShape (flat)",
                        {{"n", 2}});
}

TEST(Contents, AreKnownBehindAOneHot) {
  expect_known("r = OneHot ($[1], $5, s)");
  expect_known("r = OneHot <axis = 0> ($[-1, 0, 7], $2, s)");
  expect_known("ids = Reshape ($[0, 1, 1, 1], $[2, 2])  r = OneHot <axis = 1> (ids, $2, s)");
}

TEST(Contents, AreKnownBehindWhatAConstantMaskSelects) {
  expect_known("m = Reshape ($[0, 3, 0, 1, 0, -2], $[2, 3])  r = NonZero (m)");
  expect_known("m = Greater ($[0.5, -1.0, 2.5], $0.0)  r = NonZero (m)");
  expect_known("m = Cast <to = 9> ($[0, 1])  r = Compress (s, m)");
  expect_runtime_agrees("float[n, 3] x", "m = Cast <to = 9> ($[1, 0, 1])  y = Compress <axis = 1> (x, m)",
                        {{"n", 2}});
}

TEST(Contents, AreCountedInMasksThatAreTooLongToFollow) {
  const std::string ones = "s = Shape (x)  m = ConstantOfShape <value = float[1] {1}> (s)  ";
  EXPECT_EQ(type_of_y("float[n, 300] x", ones + "y = NonZero (m)"), "int64[2, 300*n]");
  EXPECT_EQ(type_of_y("float[n, 300] x", ones + "d = Sub (m, x)  y = NonZero (d)"), "int64[2, unknown_1]");

  std::vector<int> mask(100);
  mask[3] = mask[70] = 1;
  EXPECT_EQ(type_of_y("", fmt::format("y = NonZero ($[{}])", fmt::join(mask, ","))), "int64[1, 2]");
}

TEST(Contents, AreKnownBehindReductionsAndScatters) {
  const std::string grid = "twice = Concat <axis = 0> (s, $[1, 4])  m = Reshape (twice, $[2, 2])  ";
  expect_known(grid + "r = ReduceSum (m, $[0])");
  expect_known(grid + "r = ReduceMax (m, $[-1])");
  expect_known("r = ScatterElements (s, $[-1], $[5])");
  expect_known("at = Reshape ($[0], $[1, 1])  r = ScatterND ($[4, 1], at, $[2])");
  expect_known("r = GatherElements (s, $[1, 0, 1])");
}

}  // namespace
}  // namespace onnxsplit::test
