#include "model/limits.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

/// F0 calls F1, and so on; the last calls `last`.
std::string call_chain(int depth, const std::string& last = "Relu") {
  std::string text = "g (float x) => (y) { y = custom.F0 (x) }";
  for (int level = 0; level < depth; ++level)
    text += fmt::format(
        R"( <domain: "custom", opset_import: ["" : 21, "custom" : 1]> F{} (a) => (b) {{ b = {} (a) }})",
        level, level + 1 < depth ? fmt::format("custom.F{}", level + 1) : last);
  return text;
}

TEST(Model, FindsFunctionsThatAreCalledThroughOthers) {
  EXPECT_THAT(called_functions(load(call_chain(3)), {0}), ElementsAre(0, 1, 2));
}

TEST(Model, RefusesRecursion) {
  EXPECT_THAT(error_of([] { load(call_chain(3, "custom.F1")); }), HasSubstr("'F1' is recursive"));
}

TEST(Model, CallsHaveADepthLimit) {
  EXPECT_EQ(error_of([] { load(call_chain(kMaxCallDepth)); }), "no error");
  EXPECT_THAT(error_of([] { load(call_chain(kMaxCallDepth + 1)); }),
              HasSubstr("deeper than the limit of 64"));
}

}  // namespace
}  // namespace onnxsplit::test
