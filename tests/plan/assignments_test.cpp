#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

Stack with_ends() {
  return Stack().linear("/model/embed/MatMul", 8).layers("/model/layers", 3).linear("/lm_head/MatMul", 4);
}

TEST(Assignments, TheLongestPrefixWins) {
  const Split result =
      split_and_prove(save(with_ends().text()),
                      {.assignments = "model.embed=0;model.layers=1;model/layers.2/down=2;lm_head=3"});
  EXPECT_THAT(result.ops(0), ElementsAre("MatMul"));
  EXPECT_THAT(result.ops(2), ElementsAre("MatMul", "Add"));
  EXPECT_EQ(result.manifest.found_by, "assignments");
}

TEST(Assignments, OurOwnPlanMatchesWhateverDotsTheNamesHold) {
  for (const std::string block : {"model..layers", "./model./layers", "model/.layers."})
    EXPECT_THAT(split_and_prove(save(Stack().layers(block, 4).text()), {.num_splits = 2}).layer_counts(),
                ElementsAre(2, 2));
}

TEST(Assignments, APlanForTheFirstReleasesLayersKeepsItsCuts) {
  const fs::path keras = save(Stack().layer("net/block").layer("net/block_1").layer("net/block_2").text());
  const Split result = split_and_prove(keras, {.assignments = "repeat.0=0;repeat.1=1;repeat.2=1"});
  EXPECT_THAT(result.layer_counts(), ElementsAre(1, 2));
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(Assignments, AnUnnamedFirstProductGoesWhereThePlanHadIt) {
  Stack stack = Stack().linear("/embed/MatMul", 4);
  const std::string embedded = stack.top();
  for (int i = 0; i < 3; ++i) {
    const std::string input = stack.top();
    stack.linear("", 4)
        .op(fmt::format("/h.{}/attention/Add", i), "Add", input)
        .layer(fmt::format("/h.{}", i));
  }
  const fs::path path = save(stack.text());
  EXPECT_THAT(split_and_prove(path, {.num_splits = 1, .separate_embeddings = true}).ops(0),
              ElementsAre("MatMul"));

  const std::string stored = fmt::format(
      R"({{"split_assignments": {{"h.0": 1, "h.1": 1, "h.2": 1}}, "shard_starts": {{"{}": 0}}}})", embedded);
  EXPECT_THAT(split_and_prove(path, {.assignments = stored}).ops(0), ElementsAre("MatMul", "MatMul"));
}

TEST(Assignments, ANumberIsNoPrefixOfALongerOne) {
  EXPECT_THAT(
      split_and_prove(save(Stack().layers("/h", 12).text()), {.assignments = "h.1=0;h.2=1"}).layer_counts(),
      ElementsAre(2, 10));
}

TEST(Assignments, OlivesPlansWorkWithWarnings) {
  onnx::ModelProto proto = parse(with_ends().text());
  auto& entry = *proto.add_metadata_props();
  entry.set_key("split_assignments");
  entry.set_value("model.dropout=0;model.layers.0=0;model.layers.1=1;model.layers.2=1;lm_head=0");
  const Split result = split_and_prove(save(proto), {});
  EXPECT_THAT(result.layer_counts(), ElementsAre(1, 2));
  EXPECT_THAT(
      result.warnings,
      ElementsAre(HasSubstr("'model.dropout'"),
                  HasSubstr("'lm_head' in shard 0, but MatMul node '/lm_head/MatMul' reads from shard 1")));
}

TEST(Assignments, AnEditedManifestIsFollowed) {
  const fs::path model = save(with_ends().text());
  Manifest plan = split(model, scratch(), {.num_splits = 2, .separate_head = true, .dry_run = true});
  plan.split_assignments[1].second = 1;
  EXPECT_THAT(split_and_prove(model, {.assignments = to_json(plan)}).layer_counts(), ElementsAre(1, 2, 0));
}

TEST(Assignments, ErrorsNameTheEntry) {
  const fs::path model = save(with_ends().text());
  const std::map<std::string, std::string> cases = {
      {"model.layer.0=0",
       "matches no node; its entries are: 'model.layer.0' (did you mean 'model.layers.0'?)"},
      {"model.layers.0=0;model.layers.1=2", "skips shard 1: it goes on with 'model.layers.1=2'"},
      {"model.layers.0=0;ghost=1", "leaves shard 1 empty: 'ghost' matches no node"},
      {"model.layers.0=0;model/layers/0=1", "in both shard 0 and shard 1"},
      {"model.layers.0=0;model.layers.1=2;model.layers.2=1", "leaves shard 1 empty: 'model.layers.2'"}};
  for (const auto& [plan, cause] : cases)
    EXPECT_THAT(split_error(model, {.assignments = plan}), HasSubstr(cause));
}

}  // namespace
}  // namespace onnxsplit::test
