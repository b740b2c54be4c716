#include "layers/name_tree.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(NameTree, ListsOuterBlocksFirstAndNoRepeatedCalls) {
  const Model model = load(Stack()
                               .layers("/a/stage.0/block", 2)
                               .layer("/a/stage.1")
                               .layer("/call")
                               .layer("/call_1")
                               .layer("/call_2")
                               .text());
  const Flow flow = trace_flow(model);
  const NameTree tree(model, flow, Evidence::kNodeNames);
  EXPECT_THAT(tree.block_names(), ElementsAre("a.stage", "a.stage.0.block"));
  EXPECT_EQ(tree.find_family("a/stage")->members.front()->matrices, 4U);
  EXPECT_FALSE(tree.find_family("a.stag"));
}

}  // namespace
}  // namespace onnxsplit::test
