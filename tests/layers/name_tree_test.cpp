#include "layers/name_tree.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(NameTree, ListsOuterBlocksFirstAndNoRepeatedCalls) {
  const Model model = load(Stack()
                               .layers("/a/stage.0/block", 2)
                               .layer("/a/stage.1")
                               .linear("/call/MatMul", 8, "call.weight")
                               .op("/call_1/MatMul", "MatMul", "\"call.weight\"")
                               .op("/call_2/MatMul", "MatMul", "\"call.weight\"")
                               .text());
  const Flow flow = trace_flow(model);
  const NameTree tree(model, flow, Evidence::kNodeNames);
  EXPECT_THAT(tree.block_names(), ElementsAre("a.stage", "a.stage.0.block"));
  EXPECT_EQ(tree.find_family("a/stage")->members.front()->matrices, 4U);
  EXPECT_FALSE(tree.find_family("a.stag"));
}

}  // namespace
}  // namespace onnxsplit::test
