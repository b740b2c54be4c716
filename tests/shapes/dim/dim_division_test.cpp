#include "shapes/dim/dim_parser.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(DimDivision, HasACanonicalForm) {
  const std::map<std::string, std::string> forms = {
      {"(batch*seq*64)//(batch*64)", "seq"}, {"(b*p + b*s)//(p + s)", "b"},
      {"(4*a*b)//(6*a*c)", "(2*b)//(3*c)"},  {"(h - 1)//2 + 1", "(h + 1)//2"},
      {"((h + 1)//2 + 1)//2", "(h + 3)//4"}, {"(4*n + 2)//8", "n//2"}};
  for (const auto& [text, form] : forms) EXPECT_EQ(parse_dim(text).text(), form) << text;
}

}  // namespace
}  // namespace onnxsplit::test
