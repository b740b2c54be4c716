#include "genai/limits.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

Json config_with(const std::string& patch) {
  Json config =
      Json::parse(R"({"model": {"type": "llama", "context_length": 8192, "decoder": {"head_size": 8}}})");
  config.merge_patch(Json::parse(patch));
  return config;
}

std::string objection_to(const std::string& patch, const Settings& settings = {}) {
  const Manifest manifest =
      split_only(sample_model(), {.num_splits = 2, .settings = settings, .dry_run = true}).manifest;
  return error_of([&] { require_runnable_pipeline(manifest, config_with(patch)); });
}

Strings warnings_for(const std::string& patch) {
  Strings warnings;
  warn_of_pipeline_differences(config_with(patch), 8192,
                               {.warning = [&](const std::string& text) { warnings.push_back(text); }});
  return warnings;
}

TEST(GenaiLimits, RefusesWhatAPipelineCannotDo) {
  EXPECT_THAT(objection_to(R"({"model": {"draft": {"filename": "d.onnx"}}})"), HasSubstr("speculative"));
  EXPECT_THAT(objection_to(R"({"engine": {"dynamic_batching": {}}})"), HasSubstr("'engine'"));
  EXPECT_THAT(
      objection_to(R"({"model": {"decoder": {"session_options": {"provider_options": [{"WebGPU": {}}]}}}})"),
      HasSubstr("only on CPU, QNN and CUDA"));
}

TEST(GenaiLimits, RefusesSizesThatGenaiWillNotKeepTo) {
  EXPECT_EQ(objection_to("{}", {.dims = {{"batch_size", 1}}}), "no error");
  EXPECT_THAT(objection_to("{}", {.dims = {{"batch_size", 2}}}), HasSubstr("the size 1"));
  EXPECT_EQ(objection_to(R"({"search": {"num_beams": 2}})", {.dims = {{"batch_size", 2}}}), "no error");
  for (const char* symbol : {"sequence_length", "past_sequence_length"})
    EXPECT_THAT(objection_to("{}", {.dims = {{symbol, 16}}}), HasSubstr("another size on each step"));
}

TEST(GenaiLimits, RefusesToFixOrPassOnWhatGenaiBinds) {
  const ShardOutput logits{{.name = "logits"}};
  const auto objection = [](const Manifest& manifest) {
    return error_of([&] { require_runnable_pipeline(manifest, config_with("{}")); });
  };
  EXPECT_THAT(objection({.settings = {.fixed_inputs = {{"total_sequence_length", "9"}}},
                         .shards = {{.outputs = {logits}}}}),
              HasSubstr("drop that --fix-input"));
  EXPECT_THAT(objection({.shards = {{.outputs = {logits, {{.name = "position_ids"}, {1}}}}}}),
              HasSubstr("reads 'position_ids'"));
  EXPECT_EQ(objection({.shards = {{.outputs = {logits, {{.name = "hidden_states"}, {1}, true}}}}}),
            "no error");
}

TEST(GenaiLimits, NamesEachDifference) {
  EXPECT_THAT(warnings_for("{}"), IsEmpty());
  EXPECT_THAT(warnings_for(R"({"model": {"type": "phi3"}})"), ElementsAre(HasSubstr("passes 4096 tokens")));
  EXPECT_THAT(warnings_for(R"({"model": {"type": "phi3small"}})"), IsEmpty());
  EXPECT_THAT(warnings_for(R"({"search": {"chunk_size": 4}})"), ElementsAre(HasSubstr("chunk_size")));
  EXPECT_THAT(warnings_for(R"({"model": {"decoder": {"sliding_window": {"window_size": 8}}}})"),
              ElementsAre(HasSubstr("sliding_window")));
}

}  // namespace
}  // namespace onnxsplit::test
