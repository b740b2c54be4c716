#include "support/proving.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Four layers, with other values in the weights of some.
fs::path tuned_in(const Strings& layers) {
  onnx::ModelProto model = parse(Stack().layers("h", 4).text());
  for (const onnx::NodeProto& node : model.graph().node()) {
    if (node.op_type() != "MatMul" || std::ranges::none_of(layers, [&](const std::string& layer) {
          return node.name().find(layer) != std::string::npos;
        }))
      continue;
    for (TensorProto& weight : *model.mutable_graph()->mutable_initializer())
      if (weight.name() == node.input(1)) (*weight.mutable_raw_data())[0] ^= 1;
  }
  return save(model);
}

Strings places_of(const ProveReport& report) {
  Strings places;
  for (const ModelDifference& found : report.differences) places.push_back(found.layer + " " + found.file);
  return places;
}

TEST(Differences, AreAllListedWithTheirLayers) {
  const ProveReport report = prove(tuned_in({}), tuned_in({"h.1", "h.3"}));
  EXPECT_THAT(places_of(report),
              ElementsAre("h.1 model.onnx", "h.1 model.onnx", "h.3 model.onnx", "h.3 model.onnx"));
  EXPECT_EQ(report.differences.front().weight, report.weight);
  EXPECT_THAT(prove(tuned_in({}), tuned_in({})).differences, IsEmpty());
}

TEST(Differences, AreFoundBehindANodeThatIsAnotherOp) {
  const std::string text =
      "g (float[2] x) => (float[2] y) { a = Elu <alpha = 1.0> (x)  b = Neg (a)  c = Tanh (b)  y = Abs (c) }";
  const std::string changed = edited(edited(text, "1.0", "2.0"), "c = Tanh (b)", "s = Sin (b)  c = Cos (s)");
  Strings nodes;
  for (const ModelDifference& found : prove(save(text), save(changed)).differences)
    nodes.push_back(found.node);
  EXPECT_THAT(nodes, ElementsAre("a", "c"));
}

TEST(Differences, AreFoundBetweenTwoFoldersWithAnyCuts) {
  const fs::path before = split_only(tuned_in({}), {.num_splits = 3}).folder;
  EXPECT_TRUE(prove(before, split_only(tuned_in({}), {.num_splits = 2}).folder).ok);
  EXPECT_TRUE(prove(before, tuned_in({})).ok);
  EXPECT_THAT(places_of(prove(before, split_only(tuned_in({"h.2"}), {.num_splits = 4}).folder)),
              ElementsAre("h.2 split_2.onnx", "h.2 split_2.onnx"));
}

TEST(Differences, BetweenFoldersLeaveOutSizesThatOnlyFollowAChangedWeight) {
  const auto split_with = [](const std::string& gain) {
    return split_only(save(R"(g (float[n] x) => (float[?] y) <float gain = {)" + gain + R"(}> {
      first = Constant <value = int64[1] {1}> ()  scaled = Mul (x, gain)  found = NonZero (scaled)  sizes = Shape (found)
      count = Gather (sizes, first)  a = ConstantOfShape (count)  again = NonZero (a)
      second = Constant <value = int64[1] {1}> ()  more = Shape (again)  last = Gather (more, second)  y = ConstantOfShape (last) })"),
                      {.cut_at = {"a"}})
        .folder;
  };
  const ProveReport report = prove(split_with("2"), split_with("3"));
  ASSERT_THAT(report.differences, SizeIs(1));
  EXPECT_EQ(report.differences[0].weight, "gain");
}

TEST(Differences, AreNoneBetweenFoldersThatOnlyDivideOtherwise) {
  const fs::path whole = split_only(sample_model(), {.num_splits = 2}).folder;
  const fs::path divided = split_only(sample_model(), {.settings = {.max_tensor_size = 4000}}).folder;
  EXPECT_TRUE(prove(divided, whole).ok);
  EXPECT_TRUE(prove(whole, divided).ok);
  EXPECT_TRUE(prove(divided, sample_model()).ok);
}

TEST(Differences, AreSoughtUnderWhatEitherFolderHasFixed) {
  const fs::path fixed = split_only(tuned_in({}), {.num_splits = 2, .settings = {.dims = {{"n", 1}}}}).folder;
  EXPECT_THAT(prove(fixed, split_only(tuned_in({}), {.num_splits = 2}).folder).conditions,
              ElementsAre("n=1"));
  EXPECT_THAT(prove(fixed, tuned_in({})).conditions,
              ElementsAre("n=1", HasSubstr("model.onnx as the source")));
}

TEST(Differences, PairTheVariantsOfTwoFoldersByName) {
  const auto split_as = [](const std::string& name) {
    return split_only(tuned_in({}),
                      {.num_splits = 2, .variants = {{"one", {{"n", "1"}}}, {name, {{"n", "4"}}}}})
        .folder;
  };
  EXPECT_TRUE(prove(split_as("four"), split_as("four")).ok);
  EXPECT_THAT(error_of([&] { prove(split_as("four"), split_as("many")); }),
              HasSubstr("has the variants 'one', 'four'"));
}

}  // namespace
}  // namespace onnxsplit::test
