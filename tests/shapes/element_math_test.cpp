#include "shapes/inference.h"
#include "support/inferring.h"
#include "support/running.h"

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

/// Whether the float `r`, computed from the sizes `f` of a 300 by 427 input, is worked out. If it is, it must
/// have the bits that ONNX Runtime gives it.
bool is_worked_out(const std::string& nodes) {
  const fs::path path = save(R"(g (float[300, 427] x) => (float[?] r)
    <float one = {1}, float half = {0.5}, float tenth = {0.1}, float tiny = {1e-30}, float zero = {0},
     float n49 = {49}, int64 first = {0}, float[3] mixed = {0.1, 1e8, -1e8}, float[3] whole = {1, 2, 3}> {
    s = Shape (x)  f = Cast <to = 1> (s) )" +
                             nodes + "}");
  const Model model = load_model(path);
  const std::optional<TensorProto> known =
      known_tensor(infer_shapes(model, {.distrust_declarations = true}).types[model.graph.find("r")]);
  if (known) {
    EXPECT_EQ(known->raw_data(), run_source(path).at("r").bytes) << nodes;
  }
  return known.has_value();
}

TEST(ElementMath, KnownFloatsAreWorkedOutWhereIeee754FixesThem) {
  for (const char* nodes :
       {"r = Mul (f, tenth)", "r = Div (tenth, f)", "r = Reciprocal (f)", "r = Sqrt (f)",
        "a = Reciprocal (f)  b = Mul (a, n49)  r = Min (b, a)", "a = Mul (f, tenth)  r = ReduceMax (a)",
        "a = Mul (f, half)  r = Round (a)", "a = Mul (f, zero)  r = Neg (a)",
        "a = Mul (f, tenth)  r = Clip (a, one, n49)",
        "a = Mul (f, tenth)  c = Less (a, n49)  r = Where (c, a, f)", "r = Mod <fmod = 1> (f, tenth)",
        "r = ReduceSum (whole)", "r = CumSum (whole, first)", "r = Range (half, n49, n49)",
        "r = Pow (f, one)", "a = Pow (f, half)  r = Floor (a)",
        "a = Sub (tenth, f)  b = Relu (a)  c = Sign (a)  r = Add (b, c)"})
    EXPECT_TRUE(is_worked_out(nodes)) << nodes;
}

TEST(ElementMath, WhatKernelsRoundDifferentlyIsLeftToThem) {
  for (const char* nodes :
       {"r = Sin (f)", "a = Neg (zero)  r = ReduceSum (a)",
        "a = Neg (zero)  c = Less (zero, f)  r = Where (c, a, f)",
        "p = Mul (s, s)  q = Constant <value_int = 3> ()  r = Pow (p, q)",
        "p = Mul (s, s)  q = Mul (p, p)  r = ReduceProd (q)", "r = Exp (f)", "r = Pow (f, half)",
        "r = ReduceSum (mixed)", "r = Range (zero, one, tenth)",
        "a = Mul (f, f)  b = Mul (a, a)  r = Div (tiny, b)", "a = Mul (f, zero)  b = Neg (a)  r = Max (a, b)",
        "a = Div (one, f)  b = Add (f, n49)  r = Mul (a, b)"})
    EXPECT_FALSE(is_worked_out(nodes)) << nodes;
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
