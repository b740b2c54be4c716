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

Distortion distortion_of(std::initializer_list<double> actual, std::initializer_list<double> expected) {
  const auto floats = [](std::initializer_list<double> numbers) {
    Array array{.element = TensorProto::FLOAT, .dims = {static_cast<int64_t>(numbers.size())}};
    for (const double number : numbers) array.push_back(number);
    return array;
  };
  return measure_distortion(floats(actual), floats(expected));
}

TEST(Distortion, IsTheRatioOfPowersInDecibels) {
  EXPECT_DOUBLE_EQ(distortion_of({6, 9}, {6, 8}).snr_db, 20);
  EXPECT_EQ(distortion_of({6, 9}, {6, 8}).max_error, 1);
  EXPECT_DOUBLE_EQ(distortion_of({6, 9, -65504}, {6, 8, -1e38}).snr_db, 20) << "a mask is left out";
  EXPECT_EQ(distortion_of({0, NAN}, {0, NAN}).snr_db, kHighestSnrDb);
  EXPECT_EQ(distortion_of({INFINITY}, {1}).snr_db, -kHighestSnrDb);
  EXPECT_EQ(distortion_of({1, 1}, {1}).snr_db, -kHighestSnrDb);
}

}  // namespace
}  // namespace onnxsplit::test
