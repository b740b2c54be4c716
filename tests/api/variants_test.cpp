#include "manifest/json.h"
#include "onnxsplit/check.h"
#include "onnxsplit/prove.h"
#include "onnxsplit/verify.h"
#include "support/running.h"
#include "support/splitting.h"
#include "verify/npz.h"

namespace onnxsplit::test {
namespace {

std::vector<VariantOptions> prefill_and_decode() {
  return {{"prefill", {{"batch_size", "1"}, {"sequence_length", "8"}, {"past_sequence_length", "0"}}},
          {"decode", {{"batch_size", "1"}, {"sequence_length", "1"}, {"past_sequence_length", "8"}}}};
}

/// An If with the same layers in both branches. Only the first has a second product in each.
fs::path merged_decoder(const std::string& later_block = "h") {
  std::string inputs = "float[n, 32] x, bool cached, float[32, 32] w0, float[32, 32] w9";
  std::string first = R"(["/embed/MatMul"] a0 = MatMul (x, w0))";
  std::string later = R"(["/embed/Abs"] e = Abs (x)  ["/embed/MatMul"] b0 = MatMul (e, w0))";
  for (int layer = 0; layer < 4; ++layer) {
    inputs += fmt::format(", float[32, 32] w1{0}, float[32, 32] w2{0}", layer);
    first += fmt::format(
        R"( ["/h.{0}/cross/MatMul"] c{0} = MatMul (a{0}, w2{0})  ["/h.{0}/own/MatMul"] a{1} = MatMul (c{0}, w1{0}))",
        layer, layer + 1);
    later += fmt::format(
        R"( ["/{2}.{0}/act/Tanh"] t{0} = Tanh (b{0})  ["/{2}.{0}/own/MatMul"] b{1} = MatMul (t{0}, w1{0}))",
        layer, layer + 1, later_block);
  }
  return save(fmt::format(R"(g ({}) => (float[n, 32] y) {{
    y = If (cached) <else_branch = first () => (float[] u) {{ {} ["/head/MatMul"] u = MatMul (a4, w9) }},
                     then_branch = later () => (float[] v) {{ {} ["/head/Neg"] m = Neg (b4)  ["/head/MatMul"] v = MatMul (m, w9) }}> }})",
                          inputs, first, later));
}

std::vector<VariantOptions> both_branches() {
  return {{"later", {{"cached", "true"}, {"n", "1"}}}, {"first", {{"cached", "false"}, {"n", "5"}}}};
}

Array truth(bool value) { return {.element = TensorProto::BOOL, .bytes = std::string(1, value ? 1 : 0)}; }

TEST(Variants, HaveTheSameCutsAndOneCopyOfTheWeights) {
  const Split result = split_and_prove(sample_model(), {.num_splits = 3, .variants = prefill_and_decode()});
  EXPECT_THAT(result.warnings, IsEmpty());
  ASSERT_THAT(result.manifest.variants, SizeIs(2));
  const std::vector<ShardSummary>& prefill = result.manifest.variants[0].shards;
  const std::vector<ShardSummary>& decode = result.manifest.variants[1].shards;
  for (size_t index = 0; index < 3; ++index) {
    EXPECT_EQ(result.manifest.shards[index].file, fmt::format("split_{}.prefill.onnx", index));
    EXPECT_EQ(decode[index].file, fmt::format("split_{}.decode.onnx", index));
    EXPECT_EQ(decode[index].layers, prefill[index].layers);
    EXPECT_EQ(decode[index].data_files, prefill[index].data_files);
    EXPECT_THAT(decode[index].data_files, Contains(fmt::format("split_{}.onnx.data", index)));
  }

  for (const Variant& variant : result.manifest.variants)
    expect_same_chain(result.folder, variant.shards, run_source_at(result.source, variant.settings.dims));
}

TEST(Variants, ChooseTheBranchesOfAnIf) {
  const Split result = split_and_prove(
      merged_decoder(),
      {.num_splits = 2, .separate_embeddings = true, .separate_head = true, .variants = both_branches()});
  for (const Variant& variant : result.manifest.variants) {
    ASSERT_THAT(variant.shards, SizeIs(4));
    EXPECT_THAT(variant.shards[2].layers, ElementsAre("h.2", "h.3"));
    expect_same_chain(
        result.folder, variant.shards,
        run_source_at(result.source, variant.settings.dims, {{"cached", truth(variant.name == "later")}}));
  }
}

TEST(Variants, SayWhyTheyCannotShareTheirCuts) {
  EXPECT_THAT(
      split_error(merged_decoder("other"), {.num_splits = 2, .variants = both_branches()}),
      AllOf(HasSubstr("'later' and 'first' cannot share their cuts"), HasSubstr("other.0 to other.3")));
  EXPECT_THAT(split_error(merged_decoder(), {.cut_at = {"t1"}, .variants = both_branches()}),
              HasSubstr("starts in 'h.1' at 'b2', which only one of them computes"));
}

TEST(Variants, KeepALimitInTheHeaviestToo) {
  constexpr uint64_t kLimit = 24'000;
  const Split result = split_and_prove(merged_decoder(), {.max_size = kLimit, .variants = both_branches()});
  for (const Variant& variant : result.manifest.variants)
    for (const ShardSummary& shard : variant.shards) EXPECT_LE(shard.file_bytes, kLimit) << shard.file;
}

TEST(Variants, RefuseDevicesThatOneOfThemDoesNotFit) {
  const fs::path model = save(Stack().layers("/h", 4).text());
  const std::vector<Device> devices(2, {.memory_bytes = 20'000});
  EXPECT_EQ(error_of([&] { split_only(model, {.devices = devices, .variants = {{"few", {{"n", "1"}}}}}); }),
            "no error");
  EXPECT_THAT(split_error(model, {.devices = devices,
                                  .variants = {{"few", {{"n", "1"}}}, {"many", {{"n", "9000"}}}}}),
              HasSubstr("in the variant 'many'"));
}

TEST(Variants, GetAPlanThatNeitherWouldChooseAlone) {
  // Layers 0 and 1 each take an input that is large in one variant, and layers 4 and 5 in the other.
  std::string nodes;
  for (int layer = 0; layer < 6; ++layer) {
    const std::string side = layer < 2 || layer > 3 ? fmt::format("s{}", layer) : "x";
    nodes +=
        fmt::format(R"(["/h.{0}/fc/MatMul"] p{0} = MatMul ({1}, w{0})  ["/h.{0}/Max"] m{0} = ReduceMax ({2})
                            ["/h.{0}/Add"] t{0} = Add (p{0}, m{0}) )",
                    layer, layer == 0 ? "x" : fmt::format("t{}", layer - 1), side);
  }
  const fs::path model =
      save(R"(g (float[1, 8] x, float[a, 8] s0, float[a, 8] s1, float[b, 8] s4, float[b, 8] s5,
                                    float[8, 8] w0, float[8, 8] w1, float[8, 8] w2, float[8, 8] w3, float[8, 8] w4,
                                    float[8, 8] w5) => (float[1, 8] t5) {)" +
           nodes + "}");
  const VariantOptions early{"early", {{"a", "1000"}, {"b", "1"}}};
  const VariantOptions late{"late", {{"a", "1"}, {"b", "1000"}}};
  const auto layers_for = [&](const std::vector<VariantOptions>& variants) {
    const std::vector<Device> devices(3, {.memory_bytes = 50'000});
    return split_and_prove(model, {.devices = devices, .variants = variants}).layer_counts();
  };

  EXPECT_GT(layers_for({early}).back(), 1);
  EXPECT_GT(layers_for({late}).front(), 1);
  EXPECT_THAT(split_error(model, {.devices = {{50'000}, {50'000}}, .variants = {early, late}}),
              HasSubstr("no plan fits"));
  EXPECT_THAT(layers_for({early, late}), ElementsAre(1, 4, 1));
}

TEST(Variants, AFaultInALaterOneIsFound) {
  const Split result = split_only(merged_decoder(), {.num_splits = 2, .variants = both_branches()});
  const fs::path own_weights = result.folder / "split_1.first.onnx.data";
  write_file(own_weights, std::string(fs::file_size(own_weights), '\0'));

  const ProveReport proof = prove(result.source, result.folder);
  EXPECT_EQ(proof.verdict, Verdict::kDifferent);
  EXPECT_THAT(proof.conditions, ElementsAre("first:cached=false,n=5"));
  const VerifyReport report = verify(result.source, result.folder);
  ASSERT_THAT(report.runs, SizeIs(2));
  EXPECT_THAT(report.runs[0].fault, IsEmpty());
  EXPECT_EQ(report.runs[1].variant, "first");
  EXPECT_EQ(report.runs[1].first_wrong_shard, 1U);

  fs::remove(result.folder / "split_0.first.onnx");
  EXPECT_THAT(check(result.folder).faults, ElementsAre("split_0.first.onnx: the file is missing"));
}

TEST(Variants, EachFeedGoesToThoseThatItFits) {
  const Split result = split_only(merged_decoder(), {.num_splits = 2, .variants = both_branches()});
  const auto feed_with = [](int64_t rows) {
    Array x{.element = TensorProto::FLOAT, .dims = {rows, 32}};
    for (int64_t index = 0; index < rows * 32; ++index) x.push_back(static_cast<double>(index));
    const fs::path path = scratch("feed.npz");
    write_npz(path, {{"x", x}});
    return path;
  };

  const fs::path feed = feed_with(5);
  const VerifyReport report = verify(result.source, result.folder, {.inputs = {feed}});
  EXPECT_TRUE(report.ok);
  EXPECT_THAT(report.runs[0].inputs, HasSubstr("made-up"));
  EXPECT_EQ(report.runs[1].inputs, feed.string());
  EXPECT_THAT(error_of([&] { verify(result.source, result.folder, {.inputs = {feed_with(2)}}); }),
              HasSubstr("fits no variant"));
}

TEST(Variants, AManifestWithSortedKeysKeepsItsFirst) {
  const Split result = split_only(sample_model(), {.num_splits = 2, .variants = prefill_and_decode()});
  const std::string sorted = nlohmann::json::parse(to_json(result.manifest)).dump();
  EXPECT_EQ(split_only(sample_model(), {.assignments = sorted}).manifest.shards[0].file,
            "split_0.prefill.onnx");
}

TEST(Variants, GoWithTheResultThatTheyBelongTo) {
  const fs::path folder =
      split_only(sample_model(), {.num_splits = 2, .variants = prefill_and_decode()}).folder;
  split(sample_model(), folder, {.num_splits = 2});
  EXPECT_THAT(snapshot(folder), SizeIs(3));
}

TEST(Variants, AreInTheReport) {
  const fs::path page = scratch("plan.html");
  split_only(sample_model(), {.num_splits = 2, .report = page, .variants = prefill_and_decode()});
  EXPECT_THAT(contents(page), AllOf(HasSubstr("split_1.decode.onnx"), HasSubstr("sequence_length=8")));
}

}  // namespace
}  // namespace onnxsplit::test
