#include "onnxsplit/inspect.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Each shard as "device: Conv Relu" or "host: Erf". Also holds the shards against ONNX Runtime directly.
Strings shards_for(const fs::path& model, const SplitOptions& options) {
  const Split result = split_and_prove(model, options);
  expect_same_chain(result.folder, result.manifest.shards, run_source_at(model, options.settings.dims));
  Strings shards;
  for (size_t index = 0; index < result.manifest.shards.size(); ++index)
    shards.push_back(fmt::format("{}: {}",
                                 result.manifest.shards[index].on_device.value() ? "device" : "host",
                                 fmt::join(result.ops(index), " ")));
  return shards;
}

fs::path three_products() {
  return save(R"(g (float[4, 8] x, float[8, 8] w0, float[8, 32] w1, float[32, 8] w2) => (float[4, 8] y) {
    ["/a/MatMul"] a = MatMul (x, w0)  ["/a/Erf"] b = Erf (a)  ["/b/MatMul"] c = MatMul (b, w1)  ["/b/Relu"] d = Relu (c)
    ["/c/MatMul"] e = MatMul (d, w2)  ["/c/Sin"] f = Sin (e)  ["/c/Relu"] y = Relu (f) })");
}

TEST(OpPlan, PutsAllFlopsOnTheDeviceInTheFewestShards) {
  const Strings expected = {"device: MatMul", "host: Erf", "device: MatMul Relu MatMul", "host: Sin Relu"};
  EXPECT_EQ(shards_for(three_products(), {.supported_ops = {"MatMul,Relu"}}), expected);
  EXPECT_EQ(shards_for(three_products(), {.unsupported_ops = {"Erf", "Sin"}}), expected);
  EXPECT_EQ(shards_for(three_products(), {.num_splits = 50, .supported_ops = {"MatMul,Relu"}}), expected);
}

TEST(OpPlan, GivesTheDeviceTheMostThatFewerShardsAllow) {
  const SplitOptions options{.num_splits = 3, .supported_ops = {"MatMul,Relu"}};
  EXPECT_THAT(shards_for(three_products(), options),
              ElementsAre("host: MatMul Erf", "device: MatMul Relu MatMul", "host: Sin Relu"));
  EXPECT_THAT(describe_offload(split_only(three_products(), options).manifest),
              ElementsAre("The device runs 88.8% of the flops, in 1 shard", "  Erf: keeps 11.1% off it"));
}

TEST(OpPlan, BlamesEachOpOnTheWayToAProduct) {
  const fs::path model = save(R"(g (float[4, 8] x, float[8, 8] w0, float[8, 8] w1) => (float[4, 8] y) {
    a = MatMul (x, w0)  b = Erf (a)  c = Cos (b)  d = MatMul (c, w1)  y = Sin (d) })");
  EXPECT_THAT(describe_offload(split_only(model, {.num_splits = 2, .supported_ops = {"MatMul"}}).manifest),
              ElementsAre(HasSubstr("50.0%"), "  Erf: keeps 50.0% off it", "  Cos: keeps 50.0% off it"));
  EXPECT_THAT(
      describe_offload(split_only(model, {.supported_ops = {"MatMul,Cos"}}).manifest),
      ElementsAre("The device runs 100% of the flops, in 2 shards", "  Erf: puts 1 node between its shards"));
}

TEST(OpPlan, KeepsNamedNodesAndModulesOnTheHost) {
  EXPECT_THAT(shards_for(three_products(), {.unsupported_ops = {"/a/MatMul, c"}}),
              ElementsAre("host: MatMul", "device: Erf MatMul Relu", "host: MatMul Sin Relu"));
  EXPECT_THAT(split_only(three_products(), {.unsupported_ops = {"Erff"}}).warnings,
              ElementsAre(HasSubstr("(did you mean 'Erf'?)")));
}

TEST(OpPlan, FoldsSizesAndHasTheHostComputeWhatKernelsRound) {
  const fs::path model = save(R"(g (float[n, 8] x, float[8, 8] w0, float[8, 8] w1) => (float[n, 8] y) {
    h = MatMul (x, w0)  s = Shape (h)  ones = ConstantOfShape <value = float[1] {1}> (s)
    axis = Constant <value_int = 0> ()  counts = CumSum (ones, axis)  table = Sin (counts)
    a = Add (h, table)  r = Reshape (a, s)  b = MatMul (r, w1)  y = Add (b, table) })");
  EXPECT_THAT(shards_for(model, {.settings = {.dims = {{"n", 4}}}, .supported_ops = {"MatMul,Add,Reshape"}}),
              ElementsAre("host: CumSum Sin", "device: MatMul Add Reshape MatMul Add"));
}

TEST(OpPlan, NeedsNoEntryForConstantsOrForTheAliasesOfWeights) {
  const fs::path model = save(R"(g (float[4, 8] x, float[8, 8] w0, float[8] w1) => (float[4, 8] y) {
    bias = Identity (w1)  half = Constant <value = float[1, 1] {0.5}> ()  p = MatMul (x, w0)  q = Add (p, bias)  y = Mul (q, half) })");
  EXPECT_THAT(shards_for(model, {.supported_ops = {"MatMul Add Mul"}}),
              ElementsAre("device: MatMul Add Mul"));
}

TEST(OpPlan, LeavesOpenSizesAndWhatMeasuresThemToTheHost) {
  const fs::path model =
      save(R"(g (float[4, 8] x, float[8, 8] w0, float[4, 4] w1) => (float[?, 4] y, float[4, 8] z)
    <int64[2] rows = {-1, 4}> {
    p = MatMul (x, w0)  places = NonZero (p)  twice = Concat <axis = 0> (places, places)  f = Cast <to = 1> (twice)
    r = Reshape (f, rows)  y = MatMul (r, w1)  count = Size (places)  scale = Cast <to = 1> (count)
    scaled = Mul (p, scale)  z = MatMul (scaled, w0) })");
  const SplitOptions options{.unsupported_ops = {"Erf"}};
  const Strings shards = shards_for(model, options);
  EXPECT_THAT(shards,
              ElementsAre("device: MatMul", AllOf(HasSubstr("host: NonZero"), HasSubstr("MatMul Size")),
                          "device: MatMul"));
  EXPECT_EQ(split_only(model, options).manifest.off_device.at(0).cause, "open sizes after NonZero");
}

TEST(OpPlan, KeepsQdqGroupsWhole) {
  const fs::path model = save(R"(g (float[4, 8] x, int8[8, 8] w0, int8[8, 8] w1) => (float[4, 8] y)
    <float s = {0.05}, uint8 z = {128}, int8 none = {0}> {
    xq = QuantizeLinear (x, s, z)  xd = DequantizeLinear (xq, s, z)  v0 = DequantizeLinear (w0, s, none)
    a = MatMul (xd, v0)  aq = QuantizeLinear (a, s, z)  ad = DequantizeLinear (aq, s, z)
    v1 = DequantizeLinear (w1, s, none)  b = MatMul (ad, v1)  r = Relu (b)  rq = QuantizeLinear (r, s, z)
    y = DequantizeLinear (rq, s, z) })");
  EXPECT_THAT(
      shards_for(model, {.unsupported_ops = {"Relu"}}),
      ElementsAre("device: QuantizeLinear DequantizeLinear DequantizeLinear MatMul QuantizeLinear",
                  "host: DequantizeLinear DequantizeLinear MatMul Relu QuantizeLinear DequantizeLinear"));
  EXPECT_THAT(split_error(model, {.supported_ops = {"MatMul,Relu,QuantizeLinear"}}),
              HasSubstr("kept off it by DequantizeLinear: --supported-ops lacks it"));
}

TEST(OpPlan, LooksInsideFunctionsAndBranches) {
  const fs::path model = save(R"(g (float[4, 8] x, bool c, float[8, 8] w0) => (float[4, 8] y) {
    h = custom.Dense (x, w0)
    y = If (c) <then_branch = t () => (float[4, 8] u) { u = Erf (h) }, else_branch = e () => (float[4, 8] v) { v = Neg (h) }> }
    <domain: "custom", opset_import: ["" : 21]> Dense (a, w) => (b) { p = MatMul (a, w)  b = Erf (p) })");
  EXPECT_THAT(shards_for(model, {.unsupported_ops = {"Erf"}}), ElementsAre("device: MatMul", "host: Erf If"));
  EXPECT_THAT(shards_for(model, {.supported_ops = {"Dense"}}), ElementsAre("device: Dense", "host: If"));
}

TEST(OpPlan, LimitsTheSizeOfTheDevicesShardsAlone) {
  const fs::path model = save(
      R"(g (float[4, 32] x, float[32, 32] w0, float[32, 32] w1, float[32, 128] w2, float[128, 128] w3) => (float[4, 128] y) {
    a = MatMul (x, w0)  r = Relu (a)  b = MatMul (r, w1)  c = MatMul (b, w2)  y = Gemm (c, w3) })");
  SplitOptions options{.max_size = 6000, .supported_ops = {"MatMul,Relu,Concat"}};
  const Manifest manifest = split_and_prove(model, options).manifest;
  for (const ShardSummary& shard : manifest.shards)
    EXPECT_EQ(shard.file_bytes <= 6000, shard.on_device) << shard.file;
  EXPECT_TRUE(manifest.settings.divided.contains("w2"));

  options.num_splits = 3;
  EXPECT_THAT(split_error(model, options), HasSubstr("more than --num-splits 3"));
}

TEST(OpPlan, SaysWhyTheDeviceWouldGetNothing) {
  EXPECT_THAT(split_error(three_products(), {.supported_ops = {"Conv,Relu"}}),
              HasSubstr("by MatMul: --supported-ops lacks it"));
  EXPECT_THAT(split_error(three_products(), {.num_splits = 1, .supported_ops = {"MatMul"}}),
              HasSubstr("allow more shards"));
  EXPECT_THAT(split_error(save(Stack().layers("/h", 2).text()), {.unsupported_ops = {"Erf"}}),
              HasSubstr("give 'n' a size with --dim"));
  EXPECT_THAT(
      split_error(save("g (float[2] x) => (float[2] y) { y = Relu (x) }"), {.supported_ops = {"Relu"}}),
      HasSubstr("has no product"));
  EXPECT_THAT(split_error(three_products(), {.cut_at = {"b"}, .supported_ops = {"MatMul"}}),
              HasSubstr("cannot go with --cut-at"));
}

TEST(OpPlan, AStoredOneFailsWhereANewExportBreaksIt) {
  const std::string stored =
      to_json(split_only(three_products(), {.supported_ops = {"MatMul,Relu"}}).manifest);
  onnx::ModelProto changed = read_proto(three_products());
  changed.mutable_graph()->mutable_node(3)->set_op_type("Elu");
  EXPECT_THAT(split_error(save(changed), {.assignments = stored}),
              AllOf(HasSubstr("shard 2 is the device's"), HasSubstr("Elu")));
}

TEST(OpPlan, ServesEachVariant) {
  const fs::path model = save(Stack().layer("/h.0").op("/act", "Erf").layer("/h.1").text());
  const Manifest manifest = split_and_prove(model, {.variants = {{"a", {{"n", "1"}}}, {"b", {{"n", "9"}}}},
                                                    .unsupported_ops = {"Erf"}})
                                .manifest;
  ASSERT_THAT(manifest.variants.at(1).shards, SizeIs(3));
  EXPECT_EQ(manifest.variants[1].shards[1].ops, (OpCounts{{"Erf", 1}}));
  EXPECT_EQ(manifest.variants[1].shards[2].on_device, true);
}

TEST(OpPlan, ServesVariantsThatFoldDifferentlyWhereEachShardHasWork) {
  const fs::path model = save(R"(g (float[n, 2] x, float[2, 2] w0) => (float[n, 2] y) {
    a = MatMul (x, w0)  s = Shape (a)  z = ConstantOfShape (s)  y = Add (a, z) })");
  SplitOptions options{.variants = {{"many", {{"n", "40"}}}, {"one", {{"n", "1"}}}},
                       .unsupported_ops = {"Add,ConstantOfShape"}};
  EXPECT_THAT(split_and_prove(model, options).manifest.shards, SizeIs(2));
  options.unsupported_ops = {"ConstantOfShape"};
  options.variants.back().values["n"] = "2";
  EXPECT_THAT(split_error(save(R"(g (float[n, 2] x, float[2, 2] w0) => (float[n, 2] y) {
    s = Shape (x)  z = ConstantOfShape (s)  a = Add (x, z)  y = MatMul (a, w0) })"),
                          options),
              HasSubstr("split each by itself, with --dim"));
}

TEST(OpPlan, LeavesABranchWithOpenSizesToTheHostAndDeclaresTheRest) {
  const auto shards_with = [](const std::string& branch) {
    const fs::path model = save(R"(g (float[2, 2] x, bool c, float[2, 2] w0) => (float[p, q] y) {
      b = If (c) <then_branch = t () => (float[2, 2] u) { )" +
                                branch + R"( r = ReduceSum (f)  u = Add (x, r) },
                  else_branch = e () => (float[2, 2] v) { v = Neg (x) }>
      g = Neg (b)  h = Abs (g)  y = MatMul (h, w0) })");
    return split_and_prove(model, {.unsupported_ops = {"Erf"}}).manifest.shards;
  };
  EXPECT_THAT(shards_with("f = Abs (x)"), SizeIs(1));
  const std::vector<ShardSummary> shards = shards_with("z = NonZero (x)  f = Cast <to = 1> (z)");
  ASSERT_THAT(shards, SizeIs(2));
  EXPECT_EQ(describe_type(shards[1].outputs.at(0)), "float[2, 2]");
}

TEST(OpPlan, OpsAreCountedInInspectTheManifestAndTheReport) {
  const OpCounts all = {{"Erf", 1}, {"MatMul", 3}, {"Relu", 2}, {"Sin", 1}};
  EXPECT_EQ(inspect(three_products()).ops, all);
  const fs::path report = scratch("plan.html");
  EXPECT_EQ(split_only(three_products(), {.num_splits = 1, .report = report}).manifest.shards[0].ops, all);
  EXPECT_THAT(contents(report), HasSubstr("3 MatMul, 2 Relu, 1 Erf, 1 Sin"));
}

}  // namespace
}  // namespace onnxsplit::test
