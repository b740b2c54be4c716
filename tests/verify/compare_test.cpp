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
  EXPECT_TRUE(compare(floats({1, NAN}), floats({1, -NAN}), 0).matches);
  EXPECT_FALSE(compare(floats({0.0}), floats({-0.0}), 0).matches);
  EXPECT_EQ(compare(floats({1, 2.5}), floats({1, 2}), 0).max_error, 0.5);
  EXPECT_EQ(compare(floats({1}), floats({1, 2}), 0).text, "is float[1], not float[2]");
}

TEST(Compare, AToleranceForgivesNoNan) {
  EXPECT_TRUE(compare(floats({100, 1}), floats({100, 2}), 0.02).matches);
  EXPECT_FALSE(compare(floats({100, NAN}), floats({100, 2}), 0.02).matches);
  EXPECT_FALSE(compare(floats({INFINITY, 1}), floats({INFINITY, 2}), 0.02).matches);
}

}  // namespace
}  // namespace onnxsplit::test
