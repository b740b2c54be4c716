#include "onnxsplit/extract.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

using testing::Key;

fs::path model_with_a_large_head() {
  return save(Stack().layers("/h", 2, 64).linear("/head/MatMul", 300, "head.weight").text());
}

TEST(CappedFiles, HoldForEachFileOfEachShard) {
  const Split result =
      split_and_prove(model_with_a_large_head(), {.num_splits = 2, .settings = {.max_file_size = 5000}});
  EXPECT_THAT(result.manifest.shards[1].data_files,
              ElementsAre("split_1.onnx_data", "split_1.onnx_data_1", "split_1.onnx_data_2"));
  for (const auto& [name, bytes] : snapshot(result.folder)) EXPECT_LE(bytes.size(), 5000) << name;

  split(result.source, result.folder, {.num_splits = 1});
  EXPECT_THAT(snapshot(result.folder), SizeIs(2));
}

TEST(CappedFiles, OfOneModelAreReplacedWithIt) {
  const fs::path source = model_with_a_large_head();
  const fs::path path = scratch("part.onnx");
  EXPECT_THAT(extract(source, path, {.settings = {.max_file_size = 5000}}).data_files, SizeIs(4));
  expect_same_results(path, run_source(source));

  write_file(folder_of(path) / "part.onnx_data_9", "not ours");
  extract(source, path, {.settings = {.max_file_size = 10'000}});
  EXPECT_THAT(snapshot(folder_of(path)), ElementsAre(Key("part.onnx"), Key("part.onnx_data"),
                                                     Key("part.onnx_data_1"), Key("part.onnx_data_9")));
}

/// Weights of 32 bytes for each of these columns.
fs::path model_with_weights(const std::vector<int>& columns) {
  Stack stack;
  for (const int count : columns) stack.from("x").linear("", count);
  onnx::ModelProto model = parse(stack.text());
  model.mutable_graph()->clear_output();
  for (int index = 0; index < std::ssize(columns); ++index) {
    onnx::ValueInfoProto& output = *model.mutable_graph()->add_output() = model.graph().input(0);
    output.set_name(model.graph().node(index).output(0));
    output.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(1)->set_dim_value(
        columns[index]);
  }
  return save(model);
}

TEST(CappedFiles, AreFilledWhateverTheOrderOfTheWeights) {
  const fs::path source = model_with_weights({90, 90, 90, 90, 200, 200, 200, 200});
  for (const Weights weights : {Weights::kExternal, Weights::kShared}) {
    const Split result =
        split_and_prove(source, {.num_splits = 1, .settings = {.weights = weights, .max_file_size = 9600}});
    EXPECT_THAT(result.manifest.shards[0].data_files, SizeIs(4));
  }
}

TEST(CappedFiles, LeaveRoomForThePaddingOfLargeWeights) {
  const uint64_t cap = 2 * 32 * 33'000;
  const Split result =
      split_only(model_with_weights({33'000, 33'000}), {.num_splits = 1, .settings = {.max_file_size = cap}});
  EXPECT_THAT(result.manifest.shards[0].data_files, SizeIs(2));
}

TEST(CappedFiles, ComeWithWhatTransformersJsNeeds) {
  const Settings capped{.max_file_size = 40'000};
  Strings notes;
  const auto warnings_for = [&](size_t weights, const Settings& settings) {
    Strings warnings;
    extract(model_with_weights(std::vector(weights, 700)), scratch("model_q4.onnx"), {.settings = settings},
            {.warning = [&](const std::string& text) { warnings.push_back(text); },
             .note = [&](const std::string& text) { notes.push_back(text); }});
    return warnings;
  };
  EXPECT_THAT(warnings_for(100, capped), IsEmpty());
  EXPECT_THAT(notes,
              ElementsAre(HasSubstr(
                  R"("transformers.js_config": {"use_external_data_format": {"model_q4.onnx": 100}})")));
  EXPECT_THAT(warnings_for(2, {.weights = Weights::kExternal}), IsEmpty());

  const auto too_many = ElementsAre(HasSubstr("has 101 data files, and transformers.js loads at most 100"));
  EXPECT_THAT(warnings_for(101, capped), too_many);
  EXPECT_THAT(notes, SizeIs(1));
  EXPECT_THAT(
      split_only(model_with_weights(std::vector(101, 700)), {.num_splits = 1, .settings = capped}).warnings,
      too_many);
}

TEST(CappedFiles, RefuseAModelFileThatIsTooLarge) {
  EXPECT_THAT(
      split_error(model_with_a_large_head(),
                  {.num_splits = 1, .settings = {.weights = Weights::kEmbed, .max_file_size = 12'000}}),
      AllOf(HasSubstr("more than --max-file-size 12000"), HasSubstr("--weights external")));
}

}  // namespace
}  // namespace onnxsplit::test
