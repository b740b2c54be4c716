#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Placement, AnUnnamedNodeGoesWhereLessCrosses) {
  const Split shrinks = split_and_prove(
      save(Stack().layer("/layers.0").linear("", 2).layer("/layers.1").text()), {.num_splits = 2});
  EXPECT_THAT(shrinks.crossing(1), ElementsAre("float[n, 2] t4"));
  const Split widens = split_and_prove(
      save(Stack().layer("/layers.0").linear("", 20).layer("/layers.1").text()), {.num_splits = 2});
  EXPECT_THAT(widens.crossing(1), ElementsAre("float[n, 8] t3"));
}

TEST(Placement, WhatOnlyALateLayerReadsIsComputedThere) {
  const Split result = split_and_prove(save(R"(g (float[n] x, float[n] mask) => (float[n] y) {
    ["/Not"] late = Neg (mask)
    ["/layers.0/Relu"] a = Relu (x)
    ["/layers.1/Add"] y = Add (a, late) })"),
                                       {.num_splits = 2});
  EXPECT_THAT(result.ops(1), ElementsAre("Neg", "Add"));
}

TEST(Placement, TheQuantizedTensorIsWhatCrosses) {
  const fs::path model = save(R"(g (float[n] x) => (float[n] y) <float s = {0.1}> {
    ["/layers.0/Relu"] a = Relu (x)
    ["/layers.1/Q"] q = QuantizeLinear (a, s)
    ["/layers.0/DQ"] d = DequantizeLinear (q, s)
    ["/layers.1/Neg"] b = Neg (d)
    ["/layers.2/Add"] y = Add (b, d) })");
  const Split result = split_and_prove(model, {.num_splits = 3});
  EXPECT_THAT(result.ops(0), ElementsAre("Relu", "QuantizeLinear"));
  EXPECT_THAT(result.crossing(2), ElementsAre("uint8[n] q", "float[n] b"));
  for (const char* tensor : {"a", "d"})
    EXPECT_THAT(split_and_prove(model, {.cut_at = {tensor}}).crossing(1), ElementsAre("uint8[n] q"));
}

}  // namespace
}  // namespace onnxsplit::test
