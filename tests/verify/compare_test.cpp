#include "verify/compare.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::vector<Array> floats(std::initializer_list<double> numbers) {
  Array array{.element = TensorProto::FLOAT, .dims = {static_cast<int64_t>(numbers.size())}};
  for (const double number : numbers) array.push_back(number);
  return {array};
}

TEST(Compare, IsBitForBitWithoutATolerance) {
  EXPECT_TRUE(compare(floats({1, NAN}), floats({1, -NAN})).matches);
  EXPECT_FALSE(compare(floats({0.0}), floats({-0.0})).matches);
  EXPECT_EQ(compare(floats({1, 2.5}), floats({1, 2})).max_error, 0.5);
  EXPECT_EQ(compare(floats({1}), floats({1, 2})).text, "is float[1], not float[2]");
}

TEST(Compare, AToleranceHoldsForEachValueByItself) {
  EXPECT_FALSE(compare(floats({100, 1}), floats({100, 2}), {.relative = 0.25}).matches);
  EXPECT_TRUE(compare(floats({100, 1}), floats({100, 2}), {.relative = 0.25, .absolute = 0.5}).matches);
  EXPECT_FALSE(compare(floats({100, NAN}), floats({100, 2}), {.absolute = 9}).matches);
  EXPECT_FALSE(compare(floats({1}), floats({INFINITY}), {.relative = 9}).matches);
}

TEST(Compare, KnowsWhatProvesNothing) {
  EXPECT_EQ(why_it_proves_nothing(floats({})), "empty");
  EXPECT_EQ(why_it_proves_nothing(floats({NAN})), "all NaN");
  EXPECT_EQ(why_it_proves_nothing(floats({NAN, 0})), "");
}

}  // namespace
}  // namespace onnxsplit::test
