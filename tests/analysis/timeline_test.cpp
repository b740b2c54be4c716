#include "analysis/model_analysis.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Timeline, GathersEachLayerWhateverTheFilesOrder) {
  const Model model = load(R"(g (float[n] x) => (y) {
    ["/h.1/Abs"] early = Abs (x)  ["/Neg"] a = Neg (x)  ["/h.0/Relu"] b = Relu (a)  ["/h.1/Add"] c = Add (b, early)  ["/Exp"] y = Exp (c) })");
  const Timeline timeline = analyze_model(model, {}, {}).timeline;
  EXPECT_THAT(timeline.steps(timeline.embeddings()), ElementsAre(1));
  EXPECT_THAT(timeline.steps(timeline.layer(1)), ElementsAre(0, 3));
  EXPECT_THAT(timeline.steps(timeline.head()), ElementsAre(4));
}

}  // namespace
}  // namespace onnxsplit::test
