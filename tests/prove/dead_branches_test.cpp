#include "support/proving.h"

namespace onnxsplit::test {
namespace {

TEST(DeadBranches, MayBeRenamedOrLeftOutButNotChanged) {
  const std::string source = R"(g (float[n] x, int64[n] i) => (float[n] y) <bool yes = {1}> {
    y = If (yes) <then_branch = a () => (float[n] p) { p = Relu (x) },
                  else_branch = b () => (float[n] q) <float[n] t> { t = Neg (x)  q = Abs (t) }> })";
  EXPECT_THAT(
      verdict(source, edited(source, "t> { t = Neg (x)  q = Abs (t)", "u> { u = Neg (x)  q = Abs (u)")),
      is_proven());
  const std::string inlined = "g (float[n] x, int64[n] i) => (float[n] y) { y = Relu (x) }";
  EXPECT_THAT(verdict(source, inlined), is_proven());

  for (const std::string& other :
       {edited(source, "<float[n] t>", "<int64[n] t>"), edited(source, "Neg (x)", "Neg (i)"),
        edited(source, "q = Abs (t)", "unused = Mod (x, i)  q = Abs (t)")})
    EXPECT_THAT(verdict(source, other), is_undecided("a branch that never runs")) << other;
  EXPECT_THAT(verdict(inlined, source), is_undecided("a branch that never runs"));
}

}  // namespace
}  // namespace onnxsplit::test
