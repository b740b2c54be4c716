#include "model/limits.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::string nested_ifs(int depth) {
  std::string nodes = fmt::format("v{} = Identity (c)", depth);
  for (int level = depth; level > 0; --level)
    nodes = fmt::format("v{} = If (c) <then_branch = t () => (v{}) {{ {} }}, else_branch = e () => (c) {{}}>",
                        level - 1, level, nodes);
  return "g (bool c) => (v0) { " + nodes + " }";
}

TEST(Graph, SortsNodesAndKeepsTheOrderOfTheRest) {
  const Model model = load("g (float x) => (y) { a = Abs (x)  y = Add (a, c)  b = Neg (x)  c = Relu (b) }");
  Strings ops;
  for (const Node& node : model.graph.nodes) ops.push_back(node.op);
  EXPECT_THAT(ops, ElementsAre("Abs", "Neg", "Relu", "Add"));
}

TEST(Graph, ANodeReadsWhatItsSubgraphsCaptureAtAnyDepth) {
  const Model model = load(R"(g (bool c, float x) => (y) {
    y = If (c) <then_branch = t () => (p) { p = If (c) <then_branch = u () => (x) {}, else_branch = v () => (x) {}> },
                else_branch = e () => (q) { q = Constant <value_float = 1.0> () }> })");
  EXPECT_THAT(model.graph.nodes[0].reads, Contains(model.graph.find("x")));
}

TEST(Graph, AnEmptyNameIsNoEdge) {
  const Model model = load(R"(g (float x) => (y) { a, "" = Dropout (x)  y = Clip (a, "", x) })");
  EXPECT_THAT(model.graph.nodes[1].reads, SizeIs(2));
}

TEST(Graph, FaultsNameTheValue) {
  EXPECT_THAT(error_of([] { load("g (float x) => (a) { a = Add (x, b)  b = Neg (a) }"); }),
              HasSubstr("cycle through"));
  EXPECT_THAT(error_of([] { load("g (float x) => (a) { a = Neg (ghost) }"); }),
              HasSubstr("'ghost' is undefined"));
  EXPECT_THAT(error_of([] { load("g (float x) => (a) { a = Neg (x)  a = Abs (x) }"); }),
              HasSubstr("'a' is defined twice"));
}

TEST(Graph, NestingHasALimit) {
  EXPECT_EQ(error_of([] { load(nested_ifs(kMaxSubgraphDepth)); }), "no error");
  EXPECT_THAT(error_of([] { load(nested_ifs(kMaxSubgraphDepth + 1)); }), HasSubstr("limit of 30 subgraphs"));
  EXPECT_THAT(error_of([] { load(nested_ifs(90)); }), HasSubstr("limit of 30 subgraphs"));
}

}  // namespace
}  // namespace onnxsplit::test
