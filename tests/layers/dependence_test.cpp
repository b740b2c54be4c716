#include "layers/dependence.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Dependence, FollowsReadsAtAnyRemoveButNotSideways) {
  const Flow flow =
      trace_flow(load("g (float x) => (c, d) { a = Abs (x)  b = Neg (a)  c = Neg (b)  d = Relu (x) }"));
  const auto reads = [&](StepId later, StepId earlier) {
    return depends_on(flow, {&later, 1}, {&earlier, 1});
  };
  EXPECT_TRUE(reads(2, 0));
  EXPECT_FALSE(reads(3, 0));
  EXPECT_FALSE(reads(0, 2));
}

}  // namespace
}  // namespace onnxsplit::test
