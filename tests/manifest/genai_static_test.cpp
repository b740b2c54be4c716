#include "manifest/json.h"
#include "support/proving.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Two layers, as GenAI's builder writes them.
std::string attending_decoder() {
  std::string inputs =
      R"(int64[batch, tokens] input_ids, int64[batch, total] attention_mask, float[32, 16] w0, float[16, 32] w9)";
  std::string outputs = "float[batch, tokens, 32] logits";
  std::string nodes =
      R"(sum = ReduceSum (attention_mask, one)  less = Sub (sum, one)  last = Cast <to = 6> (less)
    dims = Shape (attention_mask)  length = Gather (dims, second)  all = Cast <to = 6> (length)
    ["/embed/Gather"] h0 = Gather (w0, input_ids))";
  for (int layer = 0; layer < 2; ++layer) {
    inputs += fmt::format(R"(, float[batch, 1, past, width] key{0}, float[batch, 1, past, width] value{0},
                             float[16, 32] w1{0}, float[16, 16] w2{0})",
                          layer);
    outputs += fmt::format(
        ", float[batch, 1, total, width] new_key{0}, float[batch, 1, total, width] new_value{0}", layer);
    nodes += fmt::format(R"(
      ["/layers.{0}/qkv/MatMul"] q{0} = MatMul (h{0}, w1{0})
      ["/layers.{0}/attend"] a{0}, new_key{0}, new_value{0} =
          com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1> (q{0}, , , key{0}, value{0}, last, all)
      ["/layers.{0}/out/MatMul"] h{1} = MatMul (a{0}, w2{0}))",
                         layer, layer + 1);
  }
  return fmt::format(R"(g ({}) => ({}) <int64[1] one = {{1}}, int64 second = {{1}}, int64 limit = {{8}}> {{ {}
    ["/head/MatMul"] logits = MatMul (h2, w9) }})",
                     inputs, outputs, nodes);
}

SplitOptions static_options(const DimSizes& dims = {{"past", 12}}) {
  const fs::path config = scratch("genai_config.json");
  write_file(
      config,
      R"({"model": {"type": "llama", "context_length": 64, "pad_token_id": 2, "eos_token_id": [2, 3], "decoder": {
      "filename": "model.onnx", "head_size": 8, "num_key_value_heads": 1,
      "inputs": {"past_key_names": "key%d", "past_value_names": "value%d"},
      "outputs": {"present_key_names": "new_key%d", "present_value_names": "new_value%d"}}},
    "search": {"max_length": 64}})");
  write_file(folder_of(config) / "tokenizer.json",
             R"({"added_tokens": [{"id": 2, "content": "</s>"}, {"id": 7, "content": "<unk>"}]})");
  write_file(folder_of(config) / "tokenizer_config.json", R"({"unk_token": {"content": "<unk>"}})");
  return {.num_splits = 2,
          .settings = {.dims = dims},
          .genai_config = config,
          .variants = {{"decode", {{"tokens", "1"}}}, {"prefill", {{"tokens", "4"}}}}};
}

Array numbers(int element, std::vector<int64_t> dims, const std::vector<double>& values) {
  Array array{.element = element, .dims = std::move(dims)};
  for (const double value : values) array.push_back(value);
  return array;
}

TEST(GenaiStatic, TellsHowItsPromptsDiffer) {
  Strings details;
  split(save(attending_decoder()), scratch("out"), static_options(),
        {.detail = [&](const std::string& text) { details.push_back(text); }});
  EXPECT_THAT(details, testing::Contains(HasSubstr("a prompt of one token")));
}

TEST(GenaiStatic, WritesAStageForEachShardOfEachVariant) {
  const Split result = split_and_prove(save(attending_decoder()), static_options());
  EXPECT_THAT(result.warnings, IsEmpty());
  const Json config = Json::parse(contents(result.folder / "genai_config.json"));
  const Json& decoder = config["model"]["decoder"];
  EXPECT_EQ(decoder["sliding_window"].dump(),
            R"({"window_size":4,"pad_value":0,"alignment":"left","slide_key_value_cache":false})");
  EXPECT_EQ(decoder["inputs"]["past_sequence_length"], "past_seq_len");
  EXPECT_EQ(config["search"]["max_length"], 12);
  EXPECT_EQ(config["model"]["pad_token_id"], 7);

  Strings stages;
  for (const auto& [name, stage] : decoder["pipeline"][0].items())
    stages.push_back(fmt::format("{}{}{}{}", name, stage.value("run_on_prompt", true) ? " prompt" : "",
                                 stage.value("run_on_token_gen", true) ? " token" : "",
                                 stage.value("is_lm_head", false) ? " head" : ""));
  EXPECT_THAT(stages,
              ElementsAre("split_0.prefill prompt", "split_1.prefill prompt", "split_2.prefill prompt",
                          "split_3.prefill prompt head", "split_0.decode token", "split_1.decode token",
                          "split_2.decode token", "split_3.decode token head"));
}

TEST(GenaiStatic, TheLengthsGiveWhatTheMaskDoes) {
  const Split result = split_only(save(attending_decoder()), static_options());
  for (const Variant& variant : result.manifest.variants) {
    Arrays values = run_source_at(
        result.source, variant.settings.dims,
        {{"attention_mask", numbers(TensorProto::INT64, {1, 12}, {1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0})}});
    values.erase("attention_mask");
    values["past_seq_len"] = numbers(TensorProto::INT32, {1, 1}, {6});
    values["total_seq_len"] = numbers(TensorProto::INT32, {1}, {12});
    expect_same_chain(result.folder, variant.shards, values);
  }
}

TEST(GenaiStatic, SaysWhenItTakesTheCachesLengthFromTheConfig) {
  EXPECT_THAT(split_only(save(attending_decoder()), static_options({})).warnings,
              ElementsAre(HasSubstr("the cache holds 64 tokens")));
}

TEST(GenaiStatic, WarnsOfAPadTokenThatPromptsMayHold) {
  const SplitOptions options = static_options();
  fs::remove(folder_of(options.genai_config) / "tokenizer_config.json");
  EXPECT_THAT(split_only(save(attending_decoder()), options).warnings,
              ElementsAre(HasSubstr("set pad_token_id")));
}

TEST(GenaiStatic, RefusesSizesThatGenaiWillNotFeed) {
  const fs::path model = save(attending_decoder());
  EXPECT_THAT(split_error(model, static_options({{"batch", 2}})), HasSubstr("give batch=1"));
  EXPECT_THAT(split_error(model, static_options({{"past", 8}, {"total", 12}})), HasSubstr("give past=12"));
  EXPECT_THAT(split_error(model, static_options({{"past", 2}})), HasSubstr("does not fit a cache of 2"));
  EXPECT_THAT(split_error(model, static_options({{"past", 65}})), HasSubstr("context of 64"));

  SplitOptions only_one = static_options();
  only_one.variants.pop_back();
  EXPECT_THAT(split_error(model, only_one),
              HasSubstr("--variant prefill:tokens=64 --variant decode:tokens=1"));
}

TEST(GenaiStatic, RefusesAModelThatNeedsMoreThanTheLengths) {
  const auto objection = [](const std::string& before, const std::string& after) {
    return split_error(save(edited(attending_decoder(), before, after)), static_options());
  };
  EXPECT_THAT(objection("less = Sub", "less = Add"), HasSubstr("neither from inputs nor as the sum"));
  EXPECT_THAT(objection("Shape (attention_mask)", "Shape (input_ids)"), HasSubstr("neither from inputs"));
  EXPECT_THAT(
      objection("h0 = Gather (w0, input_ids)", "moved = Add (input_ids, sum)  h0 = Gather (w0, moved)"),
      HasSubstr("needs 'attention_mask'"));
  EXPECT_THAT(objection("g (int64", "g (int64[batch, tokens] position_ids, int64"),
              HasSubstr("also takes 'position_ids'"));
  EXPECT_THAT(split_error(sample_model(), static_options()), HasSubstr("GroupQueryAttention"));
}

TEST(GenaiStatic, WarnsOfAChoiceThatTheTextsLengthMakes) {
  const fs::path model =
      save(edited(attending_decoder(), R"(["/embed/Gather"] h0 = Gather (w0, input_ids))", R"(
    is_long = Greater (length, limit)
    table = If (is_long) <then_branch = t () => (float[] u) { u = Neg (w0) }, else_branch = e () => (float[] v) { v = Abs (w0) }>
    ["/embed/Gather"] h0 = Gather (table, input_ids))"));
  EXPECT_THAT(split_only(model, static_options({{"past", 8}})).warnings, IsEmpty());
  EXPECT_THAT(split_only(model, static_options()).warnings, ElementsAre(HasSubstr("as for 12 tokens")));
}

}  // namespace
}  // namespace onnxsplit::test
