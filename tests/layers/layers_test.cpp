#include "onnxsplit/inspect.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Layers, FallsBackOnNodeMetadata) {
  onnx::ModelProto proto = parse(Stack().layers("", 3).text());
  for (int i = 0; i < proto.graph().node_size(); ++i) {
    auto& entry = *proto.mutable_graph()->mutable_node(i)->add_metadata_props();
    entry.set_key("pkg.torch.onnx.name_scopes");
    entry.set_value(fmt::format("['', 'h.{}', 'node_{}']", i / 4, i));
  }
  const Split result = split_and_prove(save(proto), {.num_splits = 3});
  EXPECT_EQ(result.manifest.found_by, "node_metadata");
  EXPECT_THAT(result.manifest.shards[1].layers, ElementsAre("h.1"));
}

TEST(Layers, FallsBackOnWeightNames) {
  Stack stack;
  for (int i = 0; i < 3; ++i) {
    const std::string input = stack.top();
    stack.linear("", 16, fmt::format("h.{}.up.weight", i))
        .linear("", 8, fmt::format("h.{}.down.weight", i))
        .op("", "Add", input);
  }
  const Split result = split_and_prove(save(stack.text()), {.num_splits = 3});
  EXPECT_EQ(result.manifest.found_by, "weight_names");
  EXPECT_THAT(result.ops(1), ElementsAre("MatMul", "MatMul", "Add"));
}

TEST(Layers, AMergedNodeWithALateNameDragsNothingAlong) {
  Stack stack;
  const std::string shared = stack.op("/layers.2/Abs", "Abs").top();
  for (int i = 0; i < 3; ++i)
    stack.op(fmt::format("/layers.{}/Mul", i), "Mul", shared).layer(fmt::format("/layers.{}", i));
  EXPECT_THAT(split_and_prove(save(stack.text()), {.num_splits = 3}).layer_counts(), ElementsAre(1, 1, 1));
}

TEST(Layers, SaysWhatWasPassedOver) {
  const Inspection found =
      inspect(save(Stack().layers("", 6).linear("/head.0/MatMul", 3).op("/head.1/Relu", "Relu").text()));
  EXPECT_EQ(found.found_by, "structure");
  EXPECT_THAT(found.notes, Contains(HasSubstr("'head' (by node_names) spans only")).Times(1));
}

TEST(Layers, NamesThatMissTheMatricesGiveWayToWeightNames) {
  Stack stack;
  for (int i = 0; i < 4; ++i)
    stack.linear("", 16, fmt::format("h.{}.up.weight", i))
        .linear("", 8, fmt::format("h.{}.down.weight", i))
        .op(fmt::format("/h.{}/norm/Softmax", i + 1), "Softmax");
  const fs::path path = save(stack.text());
  const Split result = split_and_prove(path, {.num_splits = 2});
  EXPECT_EQ(result.manifest.found_by, "weight_names");
  EXPECT_THAT(result.manifest.shards[0].layers, ElementsAre("h.0", "h.1"));

  // The first release took the node names, and its plans keep their cuts.
  EXPECT_THAT(split_and_prove(path, {.assignments = "h.1=0;h.2=1;h.3=1;h.4=1"}).ops(0),
              ElementsAre("MatMul", "MatMul", "Softmax"));
}

TEST(Layers, ALightListBesideAHeavyTrunkIsNoBlock) {
  Stack stack;
  const std::string trunk = stack.linear("", 256).linear("", 64).linear("", 8).top();
  stack.from("x").layers("/side", 3).op("", "Add", trunk).layers("/top", 3);
  const Inspection found = inspect(save(stack.text()));
  EXPECT_THAT(found.blocks, IsEmpty());
  EXPECT_THAT(found.notes, Contains(HasSubstr("a branch that runs beside it holds most of the weights")));
}

}  // namespace
}  // namespace onnxsplit::test
