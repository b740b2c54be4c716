#include "shapes/dim/polynomial.h"
#include "shapes/dim/dim_parser.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Polynomial, PrintsTheParenthesesThatPythonNeeds) {
  const Dim half = parse_dim("n//2");
  EXPECT_EQ((half * 3).text(), "3*(n//2)");
  EXPECT_EQ((-half).text(), "-(n//2)");
  EXPECT_EQ((1 - half).text(), "1 - n//2");
  EXPECT_EQ((Dim::symbol("batch size") * 2).text(), "2*(batch size)");
}

TEST(Polynomial, KnowsItsRange) {
  const Range range = range_of(parse_dim("min(n, 4)") * 2 - 3);
  EXPECT_EQ(range.low, -3);
  EXPECT_EQ(range.high, 5);
}

}  // namespace
}  // namespace onnxsplit::test
