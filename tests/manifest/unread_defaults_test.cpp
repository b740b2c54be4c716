#include "manifest/manifest.h"
#include "onnxsplit/prove.h"
#include "support/merging.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Its input `w0` has a default of `count` floats, and only a dead node reads it.
fs::path with_unread_default(int count) {
  onnx::ModelProto model =
      parse(fmt::format("g (float[n] x, int64 steps, float[{}] w0) => (float[n] y) <int64 steps = {{7}}> {{ "
                        "dead = Neg (w0)  a = Abs (x)  y = Sin (a) }}",
                        count));
  onnx::ValueInfoProto& input = *model.mutable_graph()->add_input() = model.graph().input(0);
  input.set_name("w0");
  input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_value(count);
  return save(model);
}

constexpr const char* kWithoutDefaults = "g (float[n] x) => (float[n] y) { a = Abs (x)  y = Sin (a) }";

TEST(UnreadDefaults, ComeBackWhenTheShardsAreMerged) {
  const fs::path model = with_unread_default(1000);
  const Split shards = split_and_prove(model, {.cut_at = {"a"}});
  EXPECT_EQ(read_manifest(shards.folder).unread_defaults, shards.manifest.unread_defaults);

  const Merged merged = merge_valid({shards.folder});
  EXPECT_THAT(merged.inputs, ElementsAre("float[n] x", "int64[] steps", "float[1000] w0"));
  merged.expect_like(kWithoutDefaults);
  EXPECT_TRUE(prove(model, merged.path).ok);
}

TEST(UnreadDefaults, AnInputWhoseDefaultIsTooLargeToRecordIsLeftOut) {
  const fs::path model = with_unread_default(300'000);
  const Merged merged = merge_valid({split_only(model, {.cut_at = {"a"}}).folder});
  EXPECT_THAT(merged.inputs, ElementsAre("float[n] x", "int64[] steps"));
  EXPECT_THAT(merged.warnings, ElementsAre(HasSubstr("'w0' is left out")));
  merged.expect_like(kWithoutDefaults);
  EXPECT_TRUE(prove(model, merged.path).ok);
}

TEST(UnreadDefaults, OneThatOnlySomeVariantReadsIsRecorded) {
  const fs::path model = save(
      R"(g (float[n] x, bool c, float gain, float bias) => (float[n] y) <float gain = {2}, float bias = {1}> {
    a = Add (x, bias)
    y = If (c) <then_branch = t () => (float[n] p) { p = Mul (a, gain) }, else_branch = e () => (float[n] q) { q = Neg (a) }> })");
  const Split shards = split_only(model, {.cut_at = {"a"},
                                          .variants = {{.name = "on", .values = {{"c", "true"}}},
                                                       {.name = "off", .values = {{"c", "false"}}}}});
  EXPECT_THAT(shards.manifest.unread_defaults, ElementsAre(testing::Key("gain")));
}

TEST(UnreadDefaults, ADamagedOneIsRefused) {
  Split shards = split_only(with_unread_default(4), {.cut_at = {"a"}});
  shards.manifest.unread_defaults["steps"] = shards.manifest.unread_defaults.at("w0");
  write_file(shards.folder / kManifestName, to_json(shards.manifest));
  EXPECT_THAT(merge_error({shards.folder}), HasSubstr("default for 'steps' is damaged"));
}

}  // namespace
}  // namespace onnxsplit::test
