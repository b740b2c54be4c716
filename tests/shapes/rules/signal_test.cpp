#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Signal, AgreesWithTheRuntime) {
  expect_runtime_agrees("float[b, n, 1] x",
                        "window = HannWindow ($8)  d = DFT <onesided = 1> (x)  y = STFT (x, $3, window)",
                        {{"b", 2}, {"n", 21}});
}

}  // namespace
}  // namespace onnxsplit::test
