#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Messages, SuggestsOnlyACloseName) {
  EXPECT_EQ(suggest("layer.3", {"head", "layers.3"}), " (did you mean 'layers.3'?)");
  EXPECT_EQ(suggest("encoder", {"head", "layers.3"}), "");
}

TEST(Messages, ShortensLongLists) {
  EXPECT_EQ(list_names({"a", "b", "c"}, 2), "'a', 'b' and 1 more");
  EXPECT_EQ(list_names({}), "none");
}

TEST(Messages, SizesAreDecimal) {
  EXPECT_EQ(describe_size(999), "999 B");
  EXPECT_EQ(describe_size(999'999), "1.0 MB");
  EXPECT_EQ(describe_size(1'500'000'000), "1.5 GB");
}

}  // namespace
}  // namespace onnxsplit::test
