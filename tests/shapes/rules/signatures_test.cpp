#include "shapes/rules/signatures.h"

#include <absl/strings/str_split.h>

#include "shapes/rules/rules.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

void expect_signatures(std::string_view domain, Rules rules) {
  for (const Rule& rule : rules)
    for (const std::string_view op : absl::StrSplit(rule.ops, ' '))
      EXPECT_NE(find_signature(domain, op), nullptr) << op;
}

TEST(Signatures, EachOpThatOnnxDoesNotDefineHasOne) {
  for (const Rules family :
       {contrib_rules(), contrib_attention_rules(), contrib_recurrent_rules(), contrib_spatial_rules()})
    expect_signatures("com.microsoft", family);
  expect_signatures("com.microsoft.nchwc", blocked_rules());
  expect_signatures("", recent_rules());
  expect_signatures("", retired_rules());
}

}  // namespace
}  // namespace onnxsplit::test
