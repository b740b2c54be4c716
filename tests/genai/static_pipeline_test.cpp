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

/// The warning that each static pipeline gets.
auto about_prompts() { return HasSubstr("a prompt of one token"); }

/// The decoder, with nodes that make `picked` from the last layer's `h2` for its head.
std::string before_head(const std::string& nodes) {
  const std::string constants =
      R"(int64[1] zero = {0}, int64[1] two = {2}, int64[1] back = {-1}, int64 end = {-1},
    int64[1] far = {9223372036854775807}, int64[1] near = {-9223372036854775807}, int64[1] one = )";
  return edited(edited(attending_decoder(), "int64[1] one = ", constants),
                R"(["/head/MatMul"] logits = MatMul (h2,)",
                nodes + R"( ["/head/MatMul"] logits = MatMul (picked,)");
}

std::string static_objection_to(const std::string& decoder) {
  return error_of([&] { split_only(save(decoder), static_options()); });
}

TEST(GenaiStatic, WarnsOfThePromptsAndOptionsThatChangeTokens) {
  const fs::path model = save(attending_decoder());
  const SplitOptions options = static_options();
  EXPECT_THAT(
      split_only(model, options).warnings,
      ElementsAre(AllOf(about_prompts(), HasSubstr("a second prompt"), HasSubstr("the pad token 7"))));

  write_file(options.genai_config,
             edited(contents(options.genai_config), R"("search": {)",
                    R"("search": {"repetition_penalty": 1.0, "no_repeat_ngram_size": 3, )"));
  EXPECT_THAT(split_only(model, options).warnings,
              ElementsAre(about_prompts(), HasSubstr("no_repeat_ngram_size")));
}

TEST(GenaiStatic, RefusesWhatPicksMixesOrCountsPositions) {
  const std::string length = "size = Shape <start = 1, end = 2> (h2) ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Gather", "row = Gather <axis = 1> (h2, end)  picked = Unsqueeze (row, one)"},
      {"Slice", "row = Slice (h2, back, far, one)  picked = Add (h2, row)"},
      {"Slice", "picked = Slice (h2, back, near, one, back)"},
      {"ReduceMean", "mean = ReduceMean (h2, one)  picked = Sub (h2, mean)"},
      {"Softmax", "picked = Softmax <axis = -2> (h2)"},
      {"Softmax",
       "t = Transpose <perm = [0, 2, 1]> (h2)  s = Softmax (t)  picked = Transpose <perm = [0, 2, 1]> (s)"},
      {"CumSum", "picked = CumSum (h2, second)"},
      {"LpNormalization", "picked = LpNormalization <axis = 1> (h2)"},
      {"LayerNormalization",
       "gain = Constant <value_floats = [1.0]> ()  picked = LayerNormalization <axis = 1> (h2, gain)"},
      {"Pad", "by = Constant <value_ints = [0, 1, 0, 0, -1, 0]> ()  picked = Pad (h2, by)"},
      {"MatMul", "t = Transpose <perm = [0, 2, 1]> (h2)  s = MatMul (t, h2)  picked = MatMul (h2, s)"},
      {"Einsum", R"(picked = Einsum <equation = "btd,bsd->btd"> (h2, h2))"},
      {"Reshape",
       "to = Constant <value_ints = [1, 16, -1]> ()  t = Reshape (h2, to)  picked = Transpose <perm = [0, 2, "
       "1]> (t)"},
      {"Gather", "at = Squeeze (input_ids, zero)  picked = Gather <axis = 1> (h2, at)"},
      {"GatherElements", "at = Cast <to = 7> (h2)  picked = GatherElements <axis = 1> (h2, at)"},
      {"DynamicQuantizeLinear",
       "q, scale, offset = DynamicQuantizeLinear (h2)  picked = DequantizeLinear (q, scale, offset)"},
      {"Div", length + "count = Cast <to = 1> (size)  picked = Div (h2, count)"},
      {"Div",
       "size = Shape <start = 2, end = 3> (key0)  count = Cast <to = 1> (size)  picked = Div (h2, count)"},
      {"Add", length + "rows = Slice (w0, zero, size, zero)  picked = Add (h2, rows)"},
      {"If", length + R"(is_long = Greater (size, two)  picked = If (is_long) <
          then_branch = t () => (float[] u) { u = Neg (h2) }, else_branch = e () => (float[] v) { v = Abs (h2) }>)"},
      {"Unheard", "picked = com.microsoft.Unheard (h2)"}};
  for (const auto& [op, nodes] : cases)
    EXPECT_THAT(static_objection_to(before_head(nodes)),
                AllOf(HasSubstr("padded windows"), HasSubstr(" " + op + " node")))
        << nodes;

  for (const auto& [before, after] : {std::pair("kv_num_heads = 1> (q0", "kv_num_heads = 1, causal = 0> (q0"),
                                      {"key0, value0, last, all)", "key0, value0, last, all, , , input_ids)"},
                                      {"key0, value0, last", ", , last"}})
    EXPECT_THAT(split_error(save(edited(attending_decoder(), before, after)), static_options()),
                HasSubstr("and GroupQueryAttention node '/layers.0/attend'"))
        << after;
}

TEST(GenaiStatic, AcceptsWhatTreatsEachPositionAlike) {
  for (
      const char* nodes :
      {"mean = ReduceMean (h2, back)  picked = Sub (h2, mean)",
       R"(t = Transpose <perm = [0, 2, 1]> (h2)  s = Softmax <axis = 1> (t)
              picked = Transpose <perm = [0, 2, 1]> (s))",
       R"(to = Constant <value_ints = [0, -1, 4]> ()  heads = Reshape (h2, to)  unit = LpNormalization (heads)
              whole = Shape (h2)  picked = Reshape (unit, whole))",
       "picked = Slice (h2, back, near, two, back)",
       "a, b = Split <axis = 2, num_outputs = 2> (h2)  picked = Concat <axis = -1> (b, a)",
       R"(best, at = TopK (h2, two)  whole = Shape (h2)  none = ConstantOfShape (whole)
              picked = ScatterElements <axis = 2> (none, at, best))",
       "size = Shape <start = 2> (h2)  width = CastLike (size, h2)  picked = Div (h2, width)",
       "unread = Softmax <axis = 1> (h2)  picked = Relu (h2)"})
    EXPECT_EQ(static_objection_to(before_head(nodes)), "no error") << nodes;
}

TEST(GenaiStatic, LooksIntoFunctionsAndDecidedBranches) {
  const auto objection = [](const std::string& axis) {
    const std::string body = before_head(R"(yes = Less (one, two)  picked = If (yes) <
      then_branch = t () => (float[] u) { u = local.Mix (h2) }, else_branch = e () => (float[] v) { v = Abs (h2) }>)");
    return static_objection_to(
        fmt::format(R"(<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1, "local" : 1]> {}
      <domain: "local", opset_import: ["" : 21]> Mix (x) => (y) {{ y = Softmax <axis = {}> (x) }})",
                    body, axis));
  };
  EXPECT_THAT(objection("1"), HasSubstr("Softmax node"));
  EXPECT_EQ(objection("2"), "no error");
}

TEST(GenaiStatic, TakesTheCachesLengthFromAnyOfItsNames) {
  const fs::path model = save(
      edited(attending_decoder(), "float[batch, 1, past, width] key0, float[batch, 1, past, width] value0",
             "float[batch, 1, local, width] key0, float[batch, 1, local, width] value0"));
  for (const char* name : {"past", "local"}) {
    const DimSizes dims = split_only(model, static_options({{name, 12}})).manifest.settings.dims;
    EXPECT_EQ(std::pair(dims.at("past"), dims.at("local")), std::pair(int64_t{12}, int64_t{12})) << name;
  }
}

TEST(GenaiStatic, ACacheMayBeShorterThanASlidingWindow) {
  const std::string decoder =
      edited(attending_decoder(), "kv_num_heads = 1> (q0",
             "kv_num_heads = 1, local_window_size = 12, sliding_window_cache = 1> (q0");
  const auto evicts = [&](int64_t cache_length) {
    const Split result = split_only(save(decoder), static_options({{"past", cache_length}}));
    return contents(result.folder / "split_1.decode.onnx").find("sliding_window_cache") != std::string::npos;
  };
  EXPECT_TRUE(evicts(12));
  EXPECT_FALSE(evicts(8));

  const std::string with_lengths = edited(
      edited(edited(decoder, "int64[batch, total] attention_mask", "int32[batch, 1] last, int32[1] all"),
             "sum = ReduceSum (attention_mask, one)  less = Sub (sum, one)  last = Cast <to = 6> (less)", ""),
      "dims = Shape (attention_mask)  length = Gather (dims, second)  all = Cast <to = 6> (length)", "");
  EXPECT_THAT(split_error(save(with_lengths), static_options({{"past", 8}})),
              HasSubstr("at least 12 tokens"));
}

TEST(GenaiStatic, WritesAStageForEachShardOfEachVariant) {
  const Split result = split_and_prove(save(attending_decoder()), static_options());
  EXPECT_THAT(result.warnings, ElementsAre(about_prompts()));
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
              ElementsAre(HasSubstr("the cache holds 64 tokens"), about_prompts()));
}

TEST(GenaiStatic, WarnsOfAPadTokenThatPromptsMayHold) {
  const SplitOptions options = static_options();
  fs::remove(folder_of(options.genai_config) / "tokenizer_config.json");
  EXPECT_THAT(split_only(save(attending_decoder()), options).warnings,
              ElementsAre(HasSubstr("set pad_token_id"), about_prompts()));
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
              HasSubstr("--variant prefill:tokens=64 and --variant decode:tokens=1"));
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
  EXPECT_THAT(split_only(model, static_options({{"past", 8}})).warnings, ElementsAre(about_prompts()));
  EXPECT_THAT(split_only(model, static_options()).warnings,
              ElementsAre(HasSubstr("as for 12 tokens"), about_prompts()));
}

}  // namespace
}  // namespace onnxsplit::test
