#include "onnxsplit/inspect.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

Strings blocks_in(const Stack& stack, const Strings& named = {}) {
  Strings blocks;
  for (const BlockSummary& block : inspect(save(stack.text()), {.blocks = named}).blocks)
    blocks.push_back(fmt::format("{} x{}", block.name, block.layers.size()));
  return blocks;
}

TEST(NamedBlocks, ExpertsAreNoLayers) {
  Stack stack;
  for (int layer = 0; layer < 2; ++layer) {
    const std::string input = stack.top();
    Strings experts;
    for (int i = 0; i < 5; ++i)
      experts.push_back(stack.from(input).layer(fmt::format("/layers.{}/experts.{}", layer, i)).top());
    stack.op(fmt::format("/layers.{}/Sum", layer), "Sum", fmt::to_string(fmt::join(experts, ", ")));
  }
  EXPECT_THAT(blocks_in(stack), ElementsAre("layers x2"));
}

TEST(NamedBlocks, AFinalNormWithALayersNumberIsNoLayer) {
  EXPECT_THAT(blocks_in(Stack().layers("/layers", 3).op("/layers.3/final_norm/Softmax", "Softmax")),
              ElementsAre("layers x3"));
}

TEST(NamedBlocks, BlocksInARowJoinButAHeadDoesNot) {
  const Stack stack = Stack()
                          .layers("/encoder/block", 2)
                          .layers("/decoder/block", 3)
                          .linear("/head.0/MatMul", 8)
                          .linear("/head.1/MatMul", 2);
  EXPECT_THAT(blocks_in(stack), ElementsAre("encoder.block x2", "decoder.block x3"));
}

TEST(NamedBlocks, StagesGiveWayToTheirBlocks) {
  const Stack nested =
      Stack().layers("/stages.0/blocks", 1).linear("/stages.1/down/MatMul", 4).layers("/stages.1/blocks", 3);
  EXPECT_THAT(blocks_in(nested), ElementsAre("stages.0.blocks x1", "stages.1.blocks x3"));
  EXPECT_THAT(blocks_in(Stack().layers("/layer1/layer1", 1).layers("/layer2/layer2", 2)),
              ElementsAre("layer1 x1", "layer2 x2"));
}

TEST(NamedBlocks, InnerListsAndAdaptersStayOut) {
  Stack stack;
  for (int i = 0; i < 3; ++i) {
    for (int k = 0; k < 4; ++k) stack.linear(fmt::format("/layers.{}/mlp.{}/MatMul", i, k), 8);
    stack.layer(fmt::format("/adapters.{}", i), 2);
  }
  EXPECT_THAT(blocks_in(stack), ElementsAre("layers x3"));
}

TEST(NamedBlocks, ALongListOfSingleOpsDoesNotOutrankTheLayers) {
  Stack stack;
  for (int i = 0; i < 5; ++i) stack.linear(fmt::format("/extractor.{}/MatMul", i), 8);
  EXPECT_THAT(blocks_in(stack.layers("/layers", 4)), ElementsAre("layers x4"));
}

TEST(NamedBlocks, EveryOtherChildMayHaveNoWeights) {
  Stack stack = Stack().layers("/encoder", 5);
  for (int i = 0; i < 4; i += 2)
    stack.op(fmt::format("/flows.{}/Neg", i), "Neg")
        .linear(fmt::format("/flows.{}/pre/MatMul", i + 1), 32)
        .linear(fmt::format("/flows.{}/post/MatMul", i + 1), 8);
  EXPECT_THAT(blocks_in(stack), ElementsAre("encoder x5", "flows x4"));
}

TEST(NamedBlocks, NumbersMayBeSuffixes) {
  EXPECT_THAT(blocks_in(Stack().layer("bert/layer_0").layer("bert/layer_1").layer("bert/layer_2")),
              ElementsAre("bert.layer x3"));
}

TEST(NamedBlocks, KerasGivesTheFirstNoNumber) {
  const Stack stack = Stack().layer("net/block").layer("net/block_1").layer("net/block_2");
  EXPECT_THAT(blocks_in(stack), ElementsAre("net.block x3"));
  EXPECT_THAT(blocks_in(stack, {"net.block"}), ElementsAre("net.block x3"));
  EXPECT_THAT(blocks_in(Stack().layer("net/block_1").layer("net/block_1_2").layer("net/block_2_1")),
              ElementsAre("net.block x3"));
}

TEST(NamedBlocks, CountersAreNoLayers) {
  for (const std::string suffix : {"", ".0"}) {
    Stack stack;
    for (int i = 0; i < 3; ++i)
      stack.layer("")
          .op(fmt::format("helper.{}{}", 2 * i, suffix), "Neg")
          .op(fmt::format("helper.{}{}", (2 * i) + 1, suffix), "Abs");
    EXPECT_THAT(blocks_in(stack), ElementsAre("repeat x3"));
  }
}

TEST(NamedBlocks, ABlockAtTheRootHasAName) {
  const Stack stack = Stack().layer("/0").layer("/1");
  EXPECT_THAT(blocks_in(stack), ElementsAre("(root) x2"));
  EXPECT_THAT(blocks_in(stack, {"(root)"}), ElementsAre("(root) x2"));
}

TEST(NamedBlocks, LayersAreInRunningOrder) {
  const Inspection found =
      inspect(save(Stack().layer("/flows.6").layer("/flows.4").layer("/flows.10").text()));
  Strings names;
  for (const LayerSummary& layer : found.blocks.at(0).layers) names.push_back(layer.name);
  EXPECT_THAT(names, ElementsAre("flows.6", "flows.4", "flows.10"));
}

TEST(NamedBlocks, ANamedBlockOverridesTheChoice) {
  const Stack stack = Stack().layers("/encoder/block", 2).layers("/decoder/block", 3);
  EXPECT_THAT(blocks_in(stack, {"/encoder/block"}), ElementsAre("encoder.block x2"));
  EXPECT_THAT(error_of([&] { blocks_in(stack, {"encoder.blocks"}); }),
              HasSubstr("no block 'encoder.blocks' (did you mean 'encoder.block'?); its blocks are: "
                        "'encoder.block', 'decoder.block'"));
}

}  // namespace
}  // namespace onnxsplit::test
