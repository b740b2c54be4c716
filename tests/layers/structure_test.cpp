#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

std::vector<size_t> repeats_in(const Stack& stack) {
  const Manifest manifest = split(save(stack.text()), scratch(), {.num_splits = 1, .dry_run = true});
  EXPECT_EQ(manifest.found_by, manifest.blocks.empty() ? "none" : "structure");
  std::vector<size_t> counts(manifest.blocks.size());
  std::ranges::transform(manifest.blocks, counts.begin(), &Block::count);
  return counts;
}

TEST(Structure, CutsBetweenResidualLayersWhoseMatricesAreAllAlike) {
  const Split result =
      split_and_prove(save(Stack().linear("", 8).layers("", 6, 8).linear("", 8).text()), {.num_splits = 3});
  EXPECT_THAT(result.layer_counts(), ElementsAre(2, 2, 2));
  EXPECT_THAT(result.crossing(1), SizeIs(1));
}

TEST(Structure, TheFirstLayerMayDifferALittle) {
  Stack stack;
  stack.linear("", 16).linear("", 16).op("", "Tanh").linear("", 8).op("", "Add", "x");
  EXPECT_THAT(repeats_in(stack.layers("", 4)), ElementsAre(5));
}

TEST(Structure, LayersMayShareWeights) {
  Stack stack;
  for (int i = 0; i < 5; ++i) {
    const std::string input = stack.top();
    stack.linear("/layers.0/up/MatMul_" + std::to_string(i), 16, "up.weight")
        .linear("", 8, "down.weight")
        .op("", "Add", input);
  }
  EXPECT_THAT(repeats_in(stack), ElementsAre(5));
}

TEST(Structure, FindsSeveralBlocks) {
  EXPECT_THAT(repeats_in(Stack().layers("", 3, 16).linear("", 4).layers("", 4, 6)), ElementsAre(3, 4));
}

TEST(Structure, FindsNothingWhereNothingRepeats) {
  EXPECT_THAT(repeats_in(Stack().linear("", 9).linear("", 10).linear("", 11).linear("", 12)), IsEmpty());
}

}  // namespace
}  // namespace onnxsplit::test
