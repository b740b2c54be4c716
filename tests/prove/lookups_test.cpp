#include "support/proving.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kWholeTable = R"(g (int64[n] ids) => (float[n, 1] y)
  <float[6, 1] table = {10, 11, 12, 13, 14, 15}> { y = Gather (table, ids) })";

constexpr const char* kDividedTable = R"(g (int64[n] ids) => (float[n, 1] y)
  <float[2, 1] a = {10, 11}, float[3, 1] b = {12, 13, 14}, float[1, 1] c = {15},
   int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 five = {5}, int64 six = {6}, int64[1] last = {-1}> {
  is_negative = Less (ids, zero)  wrapped = Add (ids, six)  row = Where (is_negative, wrapped, ids)
  column = Unsqueeze (row, last)
  in_a = Min (row, one)  from_a = Gather (a, in_a)
  past_a = Sub (row, two)  in_b = Clip (past_a, zero, two)  from_b = Gather (b, in_b)
  in_c = Sub (row, row)  from_c = Gather (c, in_c)
  is_a = Less (column, two)  early = Where (is_a, from_a, from_b)
  is_c = GreaterOrEqual (column, five)  y = Where (is_c, from_c, early) })";

std::string verdict_after(const std::string& before, const std::string& after) {
  return verdict(kWholeTable, edited(kDividedTable, before, after));
}

TEST(Lookups, TakeThePiecesOfATableForTheWhole) {
  EXPECT_THAT(verdict(kWholeTable, kDividedTable), is_proven());
  EXPECT_THAT(
      verdict_after(
          "is_negative = Less (ids, zero)  wrapped = Add (ids, six)  row = Where (is_negative, wrapped, ids)",
          "row = Mod (ids, six)"),
      is_proven());
  EXPECT_THAT(verdict_after("{12, 13, 14}", "{12, 13, 99}"), differs("weight 'b' of other.onnx, as a piece"));
}

TEST(Lookups, MustBeRightForEveryId) {
  EXPECT_THAT(verdict_after("Where (is_negative, wrapped, ids)", "Max (ids, zero)"), differs(""));
  EXPECT_THAT(verdict_after("Add (ids, six)", "Add (ids, five)"), differs(""));
  EXPECT_THAT(verdict_after("Less (column, two)", "LessOrEqual (column, two)"), differs(""));
  EXPECT_THAT(verdict_after("GreaterOrEqual", "Greater"), differs(""));
  EXPECT_THAT(verdict_after("(past_a, zero, two)", "(past_a, zero, one)"), differs(""));
  EXPECT_THAT(verdict_after("last = {-1}", "last = {0}"), differs(""));
}

TEST(Lookups, MayBeMultipliedWithOnesInThePlaceOfTheOthers) {
  const std::string product = edited(
      edited(kDividedTable, "y = Where (is_c, from_c, early)",
             "late = Where (is_c, from_c, unit)  other = Where (is_c, unit, early)  y = Mul (other, late)"),
      "int64 zero", "float unit = {1}, int64 zero");
  EXPECT_THAT(verdict(kWholeTable, product), is_proven());
  EXPECT_THAT(verdict(kWholeTable, edited(product, "unit = {1}", "unit = {2}")), differs(""));
  EXPECT_THAT(verdict(kWholeTable, edited(product, "Mul (other, late)", "Mul (early, late)")), differs(""));
  EXPECT_THAT(verdict(kWholeTable, edited(product, "(is_c, from_c, unit)", "(is_c, unit, unit)")),
              differs(""));
}

TEST(Lookups, MustStayInsideEachPieceEvenWhereItIsNotChosen) {
  EXPECT_THAT(verdict_after("Min (row, one)", "Min (row, two)"), differs(""));
}

TEST(Lookups, WithConstantIdsMustBeRightForEachOfThem) {
  const std::string whole = R"(g (float[1] x) => (float[3, 1] y)
    <float[6, 1] table = {10, 11, 12, 13, 14, 15}, int64[3] ids = {4, 1, -1}> {
    rows = Gather (table, ids)  y = Add (x, rows) })";
  const std::string divided = R"(g (float[1] x) => (float[3, 1] y)
    <float[2, 1] a = {10, 11}, float[4, 1] b = {12, 13, 14, 15},
     int64[3] in_a = {0, 1, 0}, int64[3] in_b = {2, 0, 3}, bool[3, 1] is_a = {0, 1, 0}> {
    from_a = Gather (a, in_a)  from_b = Gather (b, in_b)  rows = Where (is_a, from_a, from_b)
    y = Add (x, rows) })";
  const auto after = [&](const std::string& before, const std::string& text) {
    return verdict(whole, edited(divided, before, text));
  };

  EXPECT_THAT(verdict(whole, divided), is_proven());
  EXPECT_THAT(after("{2, 0, 3}", "{2, 1, -1}"), is_proven());
  EXPECT_THAT(after("{2, 0, 3}", "{2, 0, 2}"), differs(""));
  EXPECT_THAT(after("{2, 0, 3}", "{2, 4, 3}"), differs(""));
  EXPECT_THAT(after("is_a = {0, 1, 0}", "is_a = {0, 1, 1}"), differs(""));
  EXPECT_THAT(after("bool[3, 1]", "bool[3]"), differs(""));
  EXPECT_THAT(after("bool[3, 1]", "bool[1, 3]"), differs(""));
  EXPECT_THAT(after("{12, 13, 14, 15}", "{12, 13, 99, 15}"), differs("first at byte 2"));
}

TEST(Lookups, DoNotTakeTheWholeForPiecesThatAcceptMoreIds) {
  EXPECT_THAT(verdict(kDividedTable, kWholeTable), differs(""));
  EXPECT_THAT(verdict(kDividedTable, kDividedTable), is_proven());
}

}  // namespace
}  // namespace onnxsplit::test
