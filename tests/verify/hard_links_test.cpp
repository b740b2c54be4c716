#include "onnxsplit/check.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(HardLinks, MatterOnlyForADataFile) {
  const fs::path model = save_external(parse(Stack().layer("", 64).text()));
  fs::create_hard_link(model, scratch("link"));
  EXPECT_THAT(check(model).warnings, IsEmpty());
  fs::create_hard_link(folder_of(model) / "model.data", scratch("link"));
  EXPECT_THAT(check(model).warnings, ElementsAre(HasSubstr("model.data has 2 hard links")));
}

}  // namespace
}  // namespace onnxsplit::test
