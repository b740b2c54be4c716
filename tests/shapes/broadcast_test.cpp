#include "support/every_size.h"

namespace onnxsplit::test {
namespace {

TEST(Broadcast, ZeroAgainstOneIsZero) {
  EXPECT_EQ(shape_for_every_size("g (float[a] x, float[b] z) => (y) { y = Add (x, z) }"),
            "[max(a, b)*min(1, a, b)]");
}

TEST(Broadcast, MeetingASizeAgainChangesNothing) {
  EXPECT_EQ(shape_for_every_size(R"(g (float[a] x, float[b] z, float[c] v) => (y) {
    p = Add (x, z)  q = Mul (p, v)  r = Sub (q, x)  y = Add (r, p) })"),
            "[max(a, b, c)*min(1, a, b, c)]");
}

TEST(Broadcast, AnEmptySliceMayMeetOne) {
  shape_for_every_size(R"(g (float[n] x, float[m] z) => (y) <int64[1] one = {1}, int64[1] far = {99}> {
    rest = Slice (x, one, far)  y = Add (rest, z) })");
}

TEST(Broadcast, ARankIsCertainIfASqueezeCannotRaiseIt) {
  EXPECT_EQ(shape_for_every_size(R"(g (float[b, t, 8] x) => (y) <int64[1] one = {1}> {
    u = Unsqueeze (x, one)  s = Squeeze (u)  r = Relu (s)  y = Add (x, r) })"),
            "[unknown_1, unknown_2, 8]");
  EXPECT_EQ(shape_for_every_size("g (float[b, 8] x, float[8] z) => (y) { s = Squeeze (x)  y = Add (z, s) }"),
            "no rank");
}

}  // namespace
}  // namespace onnxsplit::test
