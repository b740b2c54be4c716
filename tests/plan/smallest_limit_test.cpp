#include "plan/smallest_limit.h"

#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(SmallestLimit, IsFoundWhateverTheFailuresSuggest) {
  for (const uint64_t suggested : {0, 700, 1000, 50'000}) {
    const auto attempt = [&](uint64_t limit) {
      return limit < 1000 ? std::optional(TooSmall{std::to_string(limit), suggested}) : std::nullopt;
    };
    const WorkingLimit found = find_smallest_limit(10, {"10", suggested}, attempt);
    EXPECT_EQ(found.limit, 1000);
    EXPECT_EQ(found.obstacle, "999");
    EXPECT_TRUE(found.is_smallest);
  }
}

TEST(SmallestLimit, SettlesForOneThatWorksWhereTryingTakesTooLong) {
  const WorkingLimit found = find_smallest_limit(10, {.needed = 900}, [](uint64_t limit) {
    return limit < 1000 ? std::optional(TooSmall{.has_given_up = true}) : std::nullopt;
  });
  EXPECT_GE(found.limit, 1000);
  EXPECT_FALSE(found.is_smallest);
}

}  // namespace
}  // namespace onnxsplit::test
