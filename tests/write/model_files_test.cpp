#include "onnxsplit/verify.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(ShardLayout, KeepsAllThatItDoesNotUnderstand) {
  onnx::ModelProto proto = parse(
      R"(<ir_version: 9, opset_import: ["" : 18, "custom" : 1], producer_name: "me", metadata_props: ["k": "v"]>
    g (float[n] x) => (float[n] y) { ["/h.0/F"] a = custom.F (x)  ["/h.1/Neg"] y = Neg (a) }
    <domain: "custom", opset_import: ["" : 18]> F (a) => (b) { b = Relu (a) })");
  proto.mutable_unknown_fields()->AddVarint(900, 1);
  proto.mutable_graph()->mutable_unknown_fields()->AddLengthDelimited(
      901, std::string_view(std::string(5000, 'g')));
  proto.mutable_graph()->mutable_node(1)->mutable_unknown_fields()->AddVarint(902, 3);
  const Split result = split_and_prove(save(proto), {.num_splits = 2});
  const onnx::ModelProto shard = result.proto(1);
  EXPECT_EQ(shard.ir_version(), 9);
  EXPECT_EQ(shard.producer_name(), "me");
  EXPECT_EQ(shard.metadata_props(0).value(), "v");
  EXPECT_EQ(shard.unknown_fields().field(0).number(), 900);
  EXPECT_EQ(shard.graph().unknown_fields().field(0).number(), 901);
  EXPECT_EQ(shard.graph().node(0).unknown_fields().field(0).number(), 902);
  EXPECT_EQ(result.proto(0).functions_size(), 1);
  EXPECT_EQ(shard.functions_size(), 0);
}

TEST(ShardLayout, ListsWeightsAsInputsUpToIr3) {
  const Split result =
      split_and_prove(save(R"(<ir_version: 3, opset_import: ["" : 8]> )" + Stack().layers("/h", 2).text()),
                      {.num_splits = 2});
  EXPECT_EQ(result.proto(1).graph().input_size(), 3);
  EXPECT_THAT(result.manifest.shards[1].inputs, SizeIs(1));
}

TEST(ShardLayout, KeepsAnInputWithItsDefault) {
  const Split result = split_and_prove(save(R"(g (float[n] x, float gain) => (float[n] y) <float gain = {2}> {
    ["/h.0/Mul"] a = Mul (x, gain)  ["/h.1/Mul"] y = Mul (a, gain) })"),
                                       {.num_splits = 2});
  EXPECT_EQ(result.proto(1).graph().input(0).name(), "gain");
  EXPECT_EQ(result.proto(1).graph().initializer(0).name(), "gain");
}

TEST(ShardLayout, AutoFollowsTheSource) {
  const onnx::ModelProto proto = parse(Stack().layers("/h", 2, 64).text());
  EXPECT_THAT(split_and_prove(save(proto), {.num_splits = 2}).manifest.shards[1].data_files, IsEmpty());
  EXPECT_THAT(split_and_prove(save_external(proto), {.num_splits = 2}).manifest.shards[1].data_files,
              ElementsAre("split_1.onnx.data"));
  EXPECT_THAT(
      split_and_prove(save_external(proto), {.num_splits = 2, .settings = {.weights = Weights::kEmbed}})
          .manifest.shards[1]
          .data_files,
      IsEmpty());
}

TEST(ShardLayout, PlansAModelOfAnySizeButEmbedsNoMoreThanProtobufHolds) {
  const fs::path path =
      save_external(parse("g (float[n, 32] x, float[32, 32] w) => (float[n, ?] y) { y = MatMul (x, w) }"));
  onnx::ModelProto proto = read_proto(path);
  proto.mutable_graph()->mutable_initializer(0)->set_dims(1, 3'125'000'000);
  fs::resize_file(folder_of(save(proto, path)) / "model.data", 400'000'000'000);
  EXPECT_EQ(split(path, scratch(), {.num_splits = 1, .dry_run = true}).shards[0].weight_bytes,
            400'000'000'000U);
  EXPECT_THAT(split_error(path, {.num_splits = 1, .settings = {.weights = Weights::kEmbed}}),
              HasSubstr("past the 2 GiB"));
}

TEST(ShardLayout, ReferencesPointIntoTheSourcesDataFiles) {
  const fs::path model = save_external(parse(Stack().layers("/h", 2, 64).text()));
  const SplitOptions options{.num_splits = 2, .settings = {.weights = Weights::kReference}};
  EXPECT_THAT(split(model, folder_of(model), options).shards[1].data_files, ElementsAre("model.data"));
  EXPECT_THAT(snapshot(folder_of(model)), SizeIs(5));
  EXPECT_TRUE(verify(model, folder_of(model)).ok);
  EXPECT_THAT(split_error(model, options), HasSubstr("use -o " + folder_of(model).string()));
  EXPECT_THAT(split_error(sample_model(), options), HasSubstr("must hold the model's file"));
}

TEST(ShardLayout, ReferencesPointIntoASourceThatIsOneFile) {
  const fs::path model = save(Stack().layers("/h", 2, 512).text());
  const std::string before = contents(model);
  const SplitOptions options{.num_splits = 2, .settings = {.weights = Weights::kReference}};
  split(model, folder_of(model), options);

  EXPECT_THAT(split(model, folder_of(model), options).shards[1].data_files, ElementsAre("model.onnx"));
  EXPECT_LT(fs::file_size(folder_of(model) / "split_1.onnx"), 1000);
  EXPECT_TRUE(verify(model, folder_of(model)).ok);
  split(model, folder_of(model), {.num_splits = 1});
  EXPECT_TRUE(contents(model) == before);
}

TEST(ShardLayout, PlansEmbeddedWeightsWithinWhatProtobufHolds) {
  const fs::path path =
      save_external(parse("g (float[n, 32] x, float[32, 32] w) => (float[n, ?] y) { y = MatMul (x, w) }"));
  onnx::ModelProto proto = read_proto(path);
  proto.mutable_graph()->mutable_initializer(0)->set_dims(1, 40'000'000);
  fs::resize_file(folder_of(save(proto, path)) / "model.data", 5'120'000'000);

  const SplitOptions options{
      .max_size = 8'000'000'000, .settings = {.weights = Weights::kEmbed}, .dry_run = true};
  EXPECT_THAT(split(path, scratch(), options).shards, SizeIs(3));
}

TEST(ShardLayout, ReferencesWarnOfADataFileWithSeveralHardLinks) {
  const fs::path model = save_external(parse(Stack().layers("/h", 2, 64).text()));
  fs::create_hard_link(folder_of(model) / "model.data", scratch("link"));
  Strings warnings;
  split(model, folder_of(model), {.num_splits = 2, .settings = {.weights = Weights::kReference}},
        {.warning = [&](const std::string& text) { warnings.push_back(text); }});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("hard link")));
}

}  // namespace
}  // namespace onnxsplit::test
