#include "onnxsplit/extract.h"
#include "onnxsplit/inspect.h"
#include "onnxsplit/merge.h"
#include "onnxsplit/verify.h"
#include "support/proving.h"
#include "support/running.h"
#include "support/splitting.h"
#include "verify/runtime.h"

namespace onnxsplit::test {
namespace {

/// Each '$' stands for the header of a function.
std::string with_functions(std::string text) {
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$'))
    text.replace(at, 1, R"(<domain: "custom", opset_import: ["" : 21, "custom" : 1]>)");
  return text;
}

constexpr const char* kNestedNet = R"(
  g (float[n, 16] x, float[16, 16] w0, float[16, 16] w1, float[16, 16] w2, float[16, 16] w3) => (float[n, 16] y) {
    y = custom.Wrapper (x, w0, w1, w2, w3) }
  $ Wrapper (x, a, b, c, d) => (y) { y = custom.Net (x, a, b, c, d) }
  $ Net (x, a, b, c, d) => (y) {
    h = custom.Block (x, a)  i = custom.Block (h, b)  j = custom.Block (i, c)  y = custom.Block (j, d) }
  $ Block (x, k) => (y) { h = MatMul (x, k)  t = MatMul (h, k)  y = Add (x, t) })";

/// Also runs the shards, and what they merge into, against the source with no part of `verify` between.
Split split_and_run(const fs::path& source, const SplitOptions& options) {
  Split result = split_and_prove(source, options);
  const Arrays expected = run_source(source);

  RuntimeValues values = to_runtime(expected);
  for (const Tensor& output : result.manifest.outputs) values.erase(output.name);
  for (const ShardSummary& shard : result.manifest.shards)
    values.merge(run_model(result.folder / shard.file, values));
  for (const Tensor& output : result.manifest.outputs)
    EXPECT_TRUE(to_arrays(values.at(output.name)).front() == expected.at(output.name)) << output.name;

  const fs::path merged = scratch("merged.onnx");
  merge({result.folder}, merged);
  expect_same_results(merged, expected);
  EXPECT_THAT(verdict_of(prove(source, merged)), is_proven());
  return result;
}

TEST(InlineFunctions, NestedCallsBecomeLayersThatAreNamedAfterThem) {
  const fs::path model = save(with_functions(kNestedNet));
  const Inspection inspection = inspect(model);
  ASSERT_THAT(inspection.blocks, SizeIs(1));
  EXPECT_THAT(inspection.blocks[0].layers, SizeIs(4));

  const Split result = split_and_run(model, {.num_splits = 2});
  EXPECT_TRUE(result.manifest.settings.inline_functions);
  EXPECT_THAT(result.manifest.shards[1].layers, ElementsAre("Block_2", "Block_3"));
  EXPECT_THAT(result.proto(1).functions(), IsEmpty());
  EXPECT_THAT(split_and_run(model, {.cut_at = {"Block_1/h"}}).crossing(1),
              Contains("float[n, 16] Block_1/h"));
}

TEST(InlineFunctions, APartIsExtractedFromInsideTheBody) {
  const fs::path part = scratch("part.onnx");
  extract(save(with_functions(kNestedNet)), part, {.from = {"Block_1"}, .to = {"Block_1"}});
  EXPECT_THAT(read_proto(part).graph().node(), SizeIs(3));
}

TEST(InlineFunctions, AttributesComeFromTheCallThenFromTheFunctionThenFromTheOp) {
  split_and_run(save(with_functions(R"(
    g (float[n, 8] x) => (float[n, 8] y) { y = custom.Net <given = 0.5> (x) }
    $ Net <given, unset, fallback: float = 0.25> (x) => (y) {
      a = custom.Leak <slope: float = @given> (x)
      b = custom.Leak <slope: float = @fallback> (a)
      c = custom.Leak (b)
      y = LeakyRelu <alpha: float = @unset> (c) }
    $ Leak <slope: float = 3.0> (x) => (y) { m = Neg (x)  y = LeakyRelu <alpha: float = @slope> (m) })")),
                {.num_splits = 4});
}

TEST(InlineFunctions, InputsAndOutputsMayBeLeftOut) {
  const std::string main = "g (float[n, 8] x) => (float[n, 8] y) <float top = {0.1}> ";
  const Split result = split_only(save(with_functions(main + R"({ y = custom.Net (x, , top) }
    $ Net (x, low, high, bias) => (y, unused) {
      a = custom.Limit (x, low, high)  unused = Neg (a)  y = custom.Limit (unused, bias) }
    $ Limit (x, low, high) => (y) { s = Sin (x)  y = Clip (s, low, high) })")),
                                  {.num_splits = 1});
  EXPECT_THAT(result.ops(0), ElementsAre("Sin", "Clip", "Neg", "Sin", "Clip"));
  EXPECT_THAT(verdict_of(prove(result.source, result.folder)), is_proven());

  // ONNX Runtime 1.24 crashes on the source, so it runs the same nodes written out.
  const fs::path flat =
      save(main + "{ a = Sin (x)  b = Clip (a, , top)  c = Neg (b)  d = Sin (c)  y = Clip (d) }");
  expect_same_results(result.folder / "split_0.onnx", run_source(flat));
}

TEST(InlineFunctions, NamesInsideDoNotCaptureThoseOutside) {
  // `a` and `y` are locals, `x` is the other argument, and the branch defines the caller's `b`.
  split_and_run(save(with_functions(R"(
    g (float[n] a, float[n] x, float[n] b) => (float[n] y) { y = custom.Net (a, x, b) }
    $ Net (x, p, q) => (r) {
      a = Sin (x)  y = Sub (a, p)  s = ReduceSum <keepdims = 0> (y)  c = Equal (s, s)
      z = If (c) <then_branch = t () => (float[?] o) { b = Cos (y)  o = Sub (b, q) },
                  else_branch = e () => (float[?] o) { o = Neg (x) }>
      r = Mul (z, x) })")),
                {.num_splits = 3});
}

TEST(InlineFunctions, AnOutputMayBeAnInputOrAnotherOutput) {
  const Split result = split_only(save(with_functions(R"(
    g (float[n] x) => (float[n] y, float[n] z, float[n] v) { y, z, v = custom.Net (x) }
    $ Net (x) => (b, b, x) { a = Sin (x)  b = Cos (a) })")),
                                  {.num_splits = 1});
  EXPECT_THAT(result.ops(0), testing::UnorderedElementsAre("Sin", "Cos", "Identity", "Identity"));
  EXPECT_THAT(verdict_of(prove(result.source, result.folder)), is_proven());
}

TEST(InlineFunctions, TheModelGetsTheOpsetsThatOnlyAFunctionImports) {
  const Split result = split_and_run(save(R"(<ir_version: 10, opset_import: ["" : 21, "custom" : 1]>
    g (float[n, 2] x) => (float[n, 2] y) { y = custom.Net (x) }
    <domain: "custom", opset_import: ["" : 20, "com.microsoft" : 1]>
    Net (x) => (y) { a = Sin (x)  y = com.microsoft.Gelu (a) })"),
                                     {.num_splits = 2});
  EXPECT_EQ(opset_version(result.proto(1).opset_import(), "com.microsoft"), 1);
}

TEST(InlineFunctions, AFunctionThatWouldChangeItsMeaningIsNamedAsTheObstacle) {
  const fs::path other_opset = save(R"(<ir_version: 10, opset_import: ["" : 13, "custom" : 1]>
    g (float[n, 2, 2] x) => (float[n, 2, 2] y) { y = custom.Net (x) }
    <domain: "custom", opset_import: ["" : 12]> Net (x) => (y) { a = Softmax (x)  y = Sin (a) })");
  const auto names_the_opset =
      AllOf(HasSubstr("inside the function 'Net'"), HasSubstr("Softmax is of another opset"));
  EXPECT_THAT(split_error(other_opset, {.num_splits = 2}), names_the_opset);
  EXPECT_THAT(inspect(other_opset).notes, Contains(names_the_opset));

  EXPECT_THAT(split_error(save(R"(g (float[n] x) => (float[n] y) { y = com.microsoft.Gelu (x) }
    <domain: "com.microsoft", opset_import: ["" : 21]> Gelu (x) => (y) { a = Sin (x)  y = Cos (a) })"),
                          {.num_splits = 2}),
              HasSubstr("its own op of that name"));
}

TEST(InlineFunctions, AFixedInputOpensIfsAndCallsInTurn) {
  const Split result = split_and_prove(save(with_functions(R"(
    g (float[n] x, bool c) => (float[n] y) { y = custom.Net (x, c) }
    $ Net (x, c) => (y) { y = If (c) <then_branch = t () => (float[?] o) { o = custom.Branch (x) },
                                      else_branch = e () => (float[?] o) { o = Neg (x) }> }
    $ Branch (x) => (y) { a = Sin (x)  y = Cos (a) })")),
                                       {.num_splits = 2, .settings = {.fixed_inputs = {{"c", "true"}}}});
  EXPECT_THAT(result.ops(1), ElementsAre("Cos"));
}

/// With each weight moved into the function at that place in the list, as a Constant.
onnx::ModelProto with_weights_inside(onnx::ModelProto model, int function) {
  auto& nodes = *model.mutable_functions(function)->mutable_node();
  for (const TensorProto& weight : model.graph().initializer()) {
    onnx::NodeProto& constant = *nodes.Add();
    constant.set_op_type("Constant");
    constant.add_output(weight.name());
    onnx::AttributeProto& value = *constant.add_attribute();
    value.set_name("value");
    value.set_type(onnx::AttributeProto::TENSOR);
    *value.mutable_t() = weight;
    std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
  }
  model.mutable_graph()->clear_initializer();
  return model;
}

TEST(InlineFunctions, WeightsInsideAFunctionAreDealtOutAndMayStayInTheirFile) {
  const fs::path model = save(with_weights_inside(parse(with_functions(R"(
    g (float[n, 32] x, float[32, 32] w0, float[32, 32] w1) => (float[n, 32] y) { y = custom.Net (x) }
    $ Net (x) => (y) { a = MatMul (x, w0)  y = MatMul (a, w1) })")),
                                                  0));
  EXPECT_EQ(split_and_run(model, {.num_splits = 2}).manifest.shards[1].weight_bytes, 32 * 32 * 4);

  const Manifest manifest =
      split(model, model.parent_path(), {.num_splits = 2, .settings = {.weights = Weights::kReference}});
  EXPECT_LT(fs::file_size(model.parent_path() / manifest.shards[1].file), 1000);
  EXPECT_TRUE(verify(model, model.parent_path()).ok);
}

TEST(InlineFunctions, AWeightInsideARepeatedFunctionIsNotCopiedForEachCall) {
  const fs::path model = save(with_weights_inside(parse(with_functions(R"(
    g (float[n, 32] x, float[32, 32] w0) => (float[n, 32] y) { y = custom.Net (x) }
    $ Net (x) => (y) { a = custom.Tied (x)  b = custom.Tied (a)  c = custom.Tied (b)  y = custom.Tied (c) }
    $ Tied (x) => (y) { a = MatMul (x, w0)  y = Tanh (a) })")),
                                                  1));
  const Split result = split_and_run(model, {.num_splits = 2});
  EXPECT_THAT(result.ops(1), ElementsAre("Tied", "Tied"));
  EXPECT_EQ(result.manifest.shards[1].weight_bytes, 32 * 32 * 4);
}

TEST(InlineFunctions, ARandomOpIsSeededAlikeOnBothSides) {
  const Split result = split_and_prove(save(with_functions(R"(
    g (float[n] x) => (float[n] y) { a = Neg (x)  y = custom.Net (a) }
    $ Net (x) => (y) { r = RandomNormalLike (x)  s = Sin (r)  y = Add (x, s) })")),
                                       {.num_splits = 3});
  const fs::path merged = scratch("merged.onnx");
  merge({result.folder}, merged);
  EXPECT_TRUE(verify(result.source, merged).ok);
}

TEST(InlineFunctions, AnEncoderAndADecoderAreOpenedThoughNeitherIsMostOfTheModel) {
  const fs::path model = save(with_functions(R"(
    g (float[n, 8] x, float[8, 8] w0, float[8, 8] w1, float[8, 8] w2, float[8, 8] w3) => (float[n, 8] y) {
      e = custom.Encoder (x, w0, w1)  d = custom.Decoder (e, w2, w3)  y = Neg (d) }
    $ Encoder (x, a, b) => (y) { h = MatMul (x, a)  y = MatMul (h, b) }
    $ Decoder (x, a, b) => (y) { h = MatMul (x, a)  y = MatMul (h, b) })"));
  EXPECT_THAT(split_and_run(model, {.num_splits = 4}).manifest.shards, SizeIs(4));
}

TEST(InlineFunctions, CallsThatAreLayersOrActivationsStay) {
  const std::string main =
      "g (float[n, 8] x, float[8, 8] w0, float[8, 8] w1, float[8, 8] w2) => (float[n, 8] y) ";
  const fs::path layers = save(with_functions(main + R"({
      ["/h.0/L"] a = custom.L (x, w0)  ["/h.1/L"] b = custom.L (a, w1)  ["/h.2/L"] y = custom.L (b, w2) }
    $ L (x, k) => (y) { h = MatMul (x, k)  y = Tanh (h) })"));
  EXPECT_THAT(split_only(layers, {.num_splits = 3}).ops(1), ElementsAre("L"));

  const fs::path activation = save(with_functions(main + R"({ a = MatMul (x, w0)  y = custom.Act (a) }
    $ Act (x) => (y) { a = Sin (x)  b = Cos (a)  y = Mul (a, b) })"));
  EXPECT_THAT(split_only(activation, {.num_splits = 2}).ops(1), ElementsAre("Act"));
}

TEST(InlineFunctions, AManifestThatCutAroundTheCallStillDoes) {
  const fs::path model = save(with_functions(R"(
    g (float[n] x) => (float[n] y) { a = Neg (x)  y = custom.Net (a) }
    $ Net (x) => (y) { r = Cos (x)  s = Sin (r)  y = Add (x, s) })"));
  const Split result =
      split_and_prove(model, {.assignments = R"({"format_version": 1, "split_assignments": {},
    "shard_starts": {"a": 0, "y": 1}, "settings": {"weights": "auto"}})"});
  EXPECT_THAT(result.ops(1), ElementsAre("Net"));
}

}  // namespace
}  // namespace onnxsplit::test
