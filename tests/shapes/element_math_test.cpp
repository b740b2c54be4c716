#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

std::string size_from(const std::string& nodes) {
  return type_of_y("float[n] x", "s = Shape (x)  f = Cast <to = 1> (s) " + nodes +
                                     " i = Cast <to = 7> (r)  y = ConstantOfShape (i)");
}

TEST(ElementMath, SizesPassThroughFloats) {
  EXPECT_EQ(size_from("q = Div (f, $3.0)  r = Ceil (q)"), "float[(n + 2)//3]");
  EXPECT_EQ(size_from("q = Mul (f, $1.5)  r = Floor (q)"), "float[n + n//2]");
}

TEST(ElementMath, WhatRoundingCouldChangeIsUnknown) {
  EXPECT_EQ(size_from("r = Mul (f, $0.1)"), "float[unknown_1]");
  EXPECT_EQ(size_from("q = Div (f, $49.0)  r = Mul (q, $49.0)"), "float[unknown_1]");
  EXPECT_EQ(size_from("r = Cast <to = 2> (s)"), "float[unknown_1]");
  EXPECT_EQ(size_from("r = Cast <to = 10> (s)"), "float[unknown_1]");
}

TEST(ElementMath, ASizeIsItsOwnAbsoluteValue) {
  const std::string nodes = "p = Pad (x, pads)  s = Shape (p)  r = Abs (s)  y = ConstantOfShape (r)";
  EXPECT_EQ(type_of_y("float[n] x", "pads = Constant <value_ints = [0, -3]> () " + nodes), "float[n - 3]");
}

TEST(ElementMath, IntegerDivisionRoundsTowardsZero) {
  expect_runtime_agrees(
      "float[n] x", "s = Shape (x)  d = Sub ($2, s)  q = Div (d, $2)  r = Abs (q)  y = ConstantOfShape (r)",
      {{"n", 7}});
}

}  // namespace
}  // namespace onnxsplit::test
