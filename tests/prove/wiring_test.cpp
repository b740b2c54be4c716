#include "support/proving.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kWhole = "g (float[n] x) => (float[n] y) { h = Relu (x)  y = Sub (h, x) }";
constexpr const char* kFront = "g (float[n] x) => (float[n] h) { h = Relu (x) }";
constexpr const char* kBack = "g (float[n] h, float[n] x) => (float[n] y) { y = Sub (h, x) }";

TEST(Wiring, JoinsShardsByNameInTheirOrder) {
  EXPECT_THAT(chain_verdict(kWhole, {kFront, kBack}), is_proven());
  EXPECT_THAT(chain_verdict(kWhole, {kBack, kFront}), differs("takes 'h' before split_1.onnx gives it"));
  EXPECT_THAT(chain_verdict(kWhole, {kBack}), differs("takes 'h', which is neither"));
}

TEST(Wiring, NeedsJustTheSourcesOutputs) {
  EXPECT_THAT(verdict(kWhole, edited(kWhole, "float[n] y", "float[n] y, float[n] h")),
              differs("has the output 'h'"));
  EXPECT_THAT(verdict(edited(kWhole, "float[n] y", "float[n] y, float[n] h"), kWhole),
              differs("output 'h' is missing"));
  EXPECT_THAT(verdict("g (float[n] x) => (float[n] y, float[n] x) { y = Relu (x) }",
                      "g (float[n] x) => (float[n] y) { y = Relu (x) }"),
              differs("output 'x' is missing"));
  EXPECT_THAT(verdict(kFront, "g (float[n] z) => (float[n] h) { h = Relu (z) }"), differs("takes 'z'"));
}

TEST(Wiring, AllowsAnIdleShardOnlyWorkOfTheSource) {
  const std::string idle = "g (float[n] x) => (float[n] unused) { unused = Relu (x) }";
  EXPECT_THAT(chain_verdict(kWhole, {idle, kWhole}), is_proven());
  EXPECT_THAT(chain_verdict(kWhole, {edited(idle, "Relu", "Neg"), kWhole}), is_undecided("Neg node"));
}

TEST(Wiring, RefusesANameThatGetsASecondMeaning) {
  const std::string clobbers = "g (float[n] h) => (float[n] x) { x = Neg (h) }";
  EXPECT_THAT(chain_verdict(kWhole, {kFront, clobbers, kBack}),
              differs("split_1.onnx gives 'x', but that name"));
  EXPECT_THAT(chain_verdict(kWhole, {kFront, kFront, kBack}), is_proven());

  const std::string late = "g (float[n] x) => (float[n] y) { y = Neg (x) }";
  EXPECT_THAT(chain_verdict(kWhole, {kFront, kBack, late}), differs("split_2.onnx gives 'y'"));
}

TEST(Wiring, SeesThatAShardsOwnValueHidesOneThatCrosses) {
  EXPECT_THAT(
      chain_verdict(kWhole, {kFront, "g (float[n] h) => (float[n] y) { x = Neg (h)  y = Sub (h, x) }"}),
      differs("Neg node"));
  EXPECT_THAT(chain_verdict(kWhole, {kFront, edited(kBack, "float[n] h", "float[1] h = {0}")}),
              differs("has a weight named 'h'"));
}

TEST(Wiring, KeepsTheDefaultOfAnInput) {
  const std::string source = "g (float x, float k = {2}) => (float y) { y = Mul (x, k) }";
  EXPECT_THAT(verdict(source, source), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "{2}", "{3}")), differs("weight 'k'"));
  EXPECT_THAT(verdict(source, edited(source, " = {2}", "")), differs("has no default for the input 'k'"));

  const std::string constant = "g (float x) => (float y) <float k = {2}> { y = Mul (x, k) }";
  EXPECT_THAT(verdict(source, constant),
              differs("weight 'k' of other.onnx stands in the place of input 'k'"));
  EXPECT_THAT(verdict(constant, source), differs("takes 'k'"));
}

TEST(Wiring, TakesAnInputWithAValueForAWeightUpToIrVersion3) {
  const std::string old =
      R"(<ir_version: 3, opset_import: ["" : 8]> g (float x, float k = {2}) => (float y) { y = Mul (x, k) })";
  const std::string recent =
      R"(<ir_version: 7, opset_import: ["" : 8]> g (float x) => (float y) <float k = {2}> { y = Mul (x, k) })";
  EXPECT_THAT(verdict(old, recent), is_proven());
  EXPECT_THAT(verdict(recent, old), is_proven());
  EXPECT_THAT(verdict(old, edited(old, "{2}", "{3}")), differs("weight 'k'"));
  EXPECT_THAT(verdict(edited(old, "ir_version: 3", "ir_version: 4"), old), differs("input 'k'"));
}

}  // namespace
}  // namespace onnxsplit::test
