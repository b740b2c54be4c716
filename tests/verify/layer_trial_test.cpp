#include "onnxsplit/verify.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(LayerTrial, GivesEachRunOfALayerTheSameNoise) {
  const fs::path model =
      save("g (float[n, 8] x) => (float[n, 8] y) { noise = RandomNormalLike (x)  y = Add (x, noise) }");
  const VerifyReport report = verify(model, model, {.layers = true});
  EXPECT_TRUE(report.ok);
  EXPECT_EQ(report.worst_layer, "");
}

TEST(LayerTrial, HoldsTheCopyToTheSourcesOutputs) {
  const fs::path model = save("g (float[4] x) => (float[4] y) { y = Relu (x) }");
  const fs::path hidden = save("g (float[4] x) => (float[4] z) { y = Relu (x)  z = Neg (y) }");
  EXPECT_THAT(error_of([&] { verify(model, hidden, {.layers = true}); }), HasSubstr("does not give 'y'"));

  const fs::path wider = save("g (float[4] x) => (double[4] y) { r = Relu (x)  y = Cast <to = 11> (r) }");
  EXPECT_FALSE(verify(model, wider, {.layers = true}).ok);
  EXPECT_TRUE(verify(model, wider, {.atol = 1e-9, .layers = true}).ok);
}

TEST(LayerTrial, DoesNotMissATableThatStaticShardsHaveFolded) {
  const fs::path model = save(R"(g (float[n, 99] x, float[99, 99] w1, float[99, 99] w2) => (float[n, 99] y) {
    size = Shape (x)  table = ConstantOfShape <value = float[1] {2}> (size)
    a = MatMul (x, w1)  b = Add (a, table)  c = MatMul (b, w2)  y = Mul (c, table) })");
  const Split result = split_only(model, {.settings = {.dims = {{"n", 2}}}, .unsupported_ops = {"Add"}});

  Strings warnings;
  const VerifyReport report = verify(model, result.folder, {.layers = true},
                                     {.warning = [&](const std::string& text) { warnings.push_back(text); }});
  EXPECT_TRUE(report.ok);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_GE(report.layers.size(), 2);
}

}  // namespace
}  // namespace onnxsplit::test
