#include "plan/cut_points.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(CutPoints, AddUpAllThatCrosses) {
  const Model model = load("g (float[3] x) => (y) { a = Abs (x)  b = Neg (a)  y = Add (a, b) }");
  const ModelAnalysis analysis = analyze_model(model, {}, {});
  const CutPoints points(analysis);
  const PartitionProblem problem = points.problem(points.inside({.begin = 0, .end = 3}, true), 3);
  ASSERT_THAT(problem.segments, SizeIs(3));
  EXPECT_EQ(problem.segments[1].cut_before.crossing, 12U);
  EXPECT_EQ(problem.segments[2].cut_before.crossing, 24U);
}

}  // namespace
}  // namespace onnxsplit::test
