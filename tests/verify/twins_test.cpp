#include "verify/twins.h"

#include "support/models.h"

namespace onnxsplit::test {
namespace {

/// Where the twin of `r` is computed and read, as in "c: d".
std::string twin_in(const std::string& body) {
  const std::string head = "g (float[2] x) => (float[2] y) <float s = {0.1}> { ";
  const Model source = load(head + "[first] c = Neg (x)  [act] r = Relu (c)  y = Exp (r) }");
  const Model copy = load(head + body + " }");
  const std::optional<Twin> twin = TwinFinder(source.graph, copy.graph).find(source.graph.find("r"));
  if (!twin) return "none";

  std::string text = copy.graph.name(twin->computed) + ":";
  for (const ValueId id : twin->read) text += " " + copy.graph.name(id);
  return text;
}

TEST(Twins, AreFoundByTheTensorsNameOrItsNodes) {
  EXPECT_EQ(twin_in("c = Neg (x)  r = Relu (c)  y = Exp (r)"), "r: r");
  EXPECT_EQ(twin_in("c = Neg (x)  [act] half = Relu (c)  y = Exp (half)"), "half: half");
  EXPECT_EQ(twin_in("c = Neg (x)  other = Relu (c)  y = Exp (other)"), "none");
}

TEST(Twins, AreNotFoundInANodeThatHasTakenInItsReader) {
  EXPECT_EQ(twin_in("c = Neg (x)  [act] y = Relu (c)"), "none");
}

TEST(Twins, AreReadBehindAQdqPair) {
  EXPECT_EQ(twin_in("r = Neg (x)  q = QuantizeLinear (r, s)  d = DequantizeLinear (q, s)  e = "
                    "DequantizeLinear (q, s)  y = Add (d, e)"),
            "r: d e");
  EXPECT_EQ(twin_in("p = Neg (x)  q = QuantizeLinear (p, s)  r = DequantizeLinear (q, s)  y = Exp (r)"),
            "p: r");
  EXPECT_EQ(twin_in("r = Neg (x)  q = QuantizeLinear (r, s)  d = DequantizeLinear (q, s)  y = Add (d, r)"),
            "r: r");
}

TEST(Twins, LookThroughAnActivationOnlyIfItWasFoldedAway) {
  const std::string quantized = "c = Neg (x)  q = QuantizeLinear (c, s)  d = DequantizeLinear (q, s)  ";
  EXPECT_EQ(twin_in(quantized + "y = Exp (d)"), "c: d");
  EXPECT_EQ(twin_in(quantized + "other = Relu (d)  y = Exp (other)"), "none");
}

}  // namespace
}  // namespace onnxsplit::test
