#include "shapes/dim/dim_parser.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(DimOrder, UsesWhatIsKnownOfSigns) {
  const std::map<std::string, std::string> forms = {{"min(n, n + m)", "n"},
                                                    {"max(0, n - n//2)", "n - n//2"},
                                                    {"max(max(a, b), a)", "max(a, b)"},
                                                    {"max(min(n, 512), n)", "n"},
                                                    {"min(n, 4)", "min(4, n)"}};
  for (const auto& [text, form] : forms) EXPECT_EQ(parse_dim(text).text(), form) << text;
}

TEST(DimOrder, ASizeIsNeverMinusOne) {
  const Dim difference = Dim::symbol("a") - Dim::symbol("b");
  EXPECT_FALSE(is_equal(difference, -1).constant());
  EXPECT_EQ(is_equal(difference.at_least(0), -1).constant(), 0);
}

TEST(DimOrder, IsNotMisledByNumbersThatADoubleRounds) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  const Dim n = Dim::symbol("n");
  EXPECT_FALSE(surely_at_most(kLarge + 1, kLarge));
  EXPECT_FALSE(surely_at_most(kLarge + 1, n + kLarge));
  EXPECT_FALSE(surely_at_most(min(n, kLarge + 1), kLarge));
  EXPECT_TRUE(surely_at_most(kLarge, n + kLarge));
}

}  // namespace
}  // namespace onnxsplit::test
