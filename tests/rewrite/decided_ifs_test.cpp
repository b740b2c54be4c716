#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(DecidedIfs, ANestedGraphMayUseTheNameOfAnOutput) {
  split_and_prove(save(R"(g (float[n] x, bool c, bool d) => (float[n] y) { y = If (c) <
    then_branch = t () => (float[n] q) {
      p = Relu (x)
      q = If (d) <then_branch = u () => (float[n] y) { y = Neg (p) }, else_branch = v () => (float[n] r) { r = Abs (p) }> },
    else_branch = e () => (float[n] s) { s = Neg (x) }> })"),
                  {.num_splits = 2, .settings = {.fixed_inputs = {{"c", "1"}}}});
}

TEST(DecidedIfs, TwoBranchesMayUseTheSameNames) {
  const std::string branches =
      R"(<then_branch = t () => (float[n] r) <float k = {{{1}}}> {{ ["same"] m = Mul ({0}, k)  r = Tanh (m) }},
                                   else_branch = e () => (float[n] r) {{ r = Neg ({0}) }}>)";
  const fs::path model = save(
      fmt::format("g (float[n] x, bool c) => (float[n] y) {{ a = If (c) {} y = If (c) {} }}",
                  fmt::format(fmt::runtime(branches), "x", 2), fmt::format(fmt::runtime(branches), "a", 3)));
  EXPECT_THAT(split_and_prove(model, {.num_splits = 1, .settings = {.fixed_inputs = {{"c", "True"}}}}).ops(0),
              ElementsAre("Mul", "Tanh", "Mul", "Tanh"));
}

TEST(DecidedIfs, ABranchThatTheDeclaredSizesRuleOutDoesNotStopAShardFromLoading) {
  const Split result = split_and_prove(
      save(
          R"(g (float[n, 2, 4] x) => (float[?, ?] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}> {
    sx = Shape (x)  batch = Gather (sx, zero)  form = Concat <axis = 0> (batch, rest)  flat = Reshape (x, form)  h = Relu (flat)
    sh = Shape (h)  width = Gather (sh, one)  is_one = Equal (width, one)
    q = If (is_one) <then_branch = a () => (float[] u) { axes = Constant <value = int64[1] {1}> ()  u = Squeeze (h, axes) },
                     else_branch = b () => (float[] v) { v = Identity (h) }>
    y = Neg (q) })",
          17),
      {.cut_at = {"h"}});
  EXPECT_THAT(result.ops(1), ElementsAre("Identity", "Neg"));
}

TEST(DecidedIfs, AShardingSpecFollowsItsTensor) {
  onnx::ModelProto proto =
      parse(R"(<ir_version: 11, opset_import: ["" : 21]> g (float[4] x, bool c) => (float[4] y) {
    y = If (c) <then_branch = t () => (float[4] u) { u = Relu (x) }, else_branch = e () => (float[4] v) { v = Neg (x) }> })");
  onnx::NodeProto& relu =
      *proto.mutable_graph()->mutable_node(0)->mutable_attribute(0)->mutable_g()->mutable_node(0);
  relu.add_device_configurations()->add_sharding_spec()->set_tensor_name("u");

  const Split result =
      split_only(save(proto), {.num_splits = 1, .settings = {.fixed_inputs = {{"c", "true"}}}});
  EXPECT_EQ(result.proto(0).graph().node(0).device_configurations(0).sharding_spec(0).tensor_name(), "y");
}

}  // namespace
}  // namespace onnxsplit::test
