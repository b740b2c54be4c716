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

TEST(Timeline, TheFirstLayerTakesInItsUnnamedProduct) {
  Stack stack = Stack().linear("/embed/MatMul", 4);
  for (int i = 0; i < 3; ++i) {
    const std::string input = stack.top();
    stack.linear("", 4).op(fmt::format("/h.{}/attention/Add", i), "Add", input);
    stack.layer(fmt::format("/h.{}", i));
  }
  const Model model = load(stack.linear("/head/MatMul", 2).text());
  const Timeline timeline = analyze_model(model, {}, {}).timeline;
  EXPECT_THAT(timeline.steps(timeline.embeddings()), SizeIs(1));
  EXPECT_THAT(timeline.steps(timeline.layer(0)), SizeIs(6));
  EXPECT_THAT(timeline.steps(timeline.named_sections.front()), SizeIs(2));
}

}  // namespace
}  // namespace onnxsplit::test
