#include "support/proving.h"

namespace onnxsplit::test {
namespace {

std::string one_node(const std::string& node) {
  return fmt::format("g (float[4, 4] x, float a) => (float[?, ?] y) {{ {} }}", node);
}

TEST(NodeForm, CountsTheOpAndItsDomain) {
  EXPECT_THAT(verdict(one_node("y = Relu (x)"), one_node("[act] y = Tanh (x)")),
              differs("Tanh node 'act' of other.onnx stands in the place of the Relu node"));
  EXPECT_THAT(verdict(one_node("y = Gelu (x)"), one_node("y = com.microsoft.Gelu (x)")),
              differs("its domain is 'com.microsoft', not ''"));
  EXPECT_THAT(verdict(one_node("y = custom.Op:a (x)"), one_node("y = custom.Op:b (x)")), differs("overload"));

  onnx::ModelProto spelt = parse(one_node("y = Relu (x)"));
  spelt.mutable_graph()->mutable_node(0)->set_domain("ai.onnx");
  EXPECT_THAT(verdict(parse(one_node("y = Relu (x)")), spelt), is_proven());
}

TEST(NodeForm, CountsTheOpsetWhereItChangesTheOp) {
  const std::string softmax = one_node("y = Softmax (x)");
  EXPECT_THAT(verdict(parse(softmax, 12), parse(softmax, 13)), differs("its opset is 13, not 12"));
  EXPECT_THAT(verdict(parse(softmax, 13), parse(softmax, 17)), is_proven());
  EXPECT_THAT(verdict(parse(softmax, 17), parse(softmax, 99)), differs("its opset is 99"));

  const onnx::ModelProto source = parse(one_node("y = custom.Op (x)"));
  onnx::ModelProto newer = source;
  for (auto& import : *newer.mutable_opset_import())
    if (import.domain() == "custom") import.set_version(2);
  EXPECT_THAT(verdict(source, newer), differs("its opset is 2, not 1"));
}

TEST(NodeForm, CountsAttributesInAnyOrder) {
  const std::string source = one_node("y = Gemm <alpha = 2.0, transA = 1> (x, x)");
  EXPECT_THAT(verdict(source, one_node("y = Gemm <transA = 1, alpha = 2.0> (x, x)")), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "2.0", "2.5")),
              differs("attribute 'alpha' it has 2.5, where the source has 2"));
  EXPECT_THAT(verdict(source, edited(source, "transA", "transB")), differs("attribute 'transA' it has none"));
  EXPECT_THAT(verdict(one_node("y = Elu <alpha = 0.0> (x)"), one_node("y = Elu <alpha = -0.0> (x)")),
              differs("'alpha'"));
  EXPECT_THAT(verdict(source, edited(source, "transA = 1", "alpha = 3.0")), is_undecided("'alpha' twice"));
}

TEST(NodeForm, CountsTheTensorsInAttributes) {
  const std::string source = one_node("s = Shape (x) y = ConstantOfShape <value = float[1] one {1}> (s)");
  EXPECT_THAT(verdict(source, edited(source, "one", "named_otherwise")), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "{1}", "{2}")), differs("a tensor in its attributes"));
}

TEST(NodeForm, CountsWhichInputsAndOutputsAreLeftOut) {
  EXPECT_THAT(verdict(one_node("y = Clip (x, a)"), one_node(R"(y = Clip (x, a, ""))")), differs("inputs"));
  EXPECT_THAT(verdict(one_node("y = Clip (x, a)"), one_node(R"(y = Clip (x, "", a))")), differs("inputs"));
  EXPECT_THAT(verdict(one_node("y, b = custom.Split (x)"), one_node("y, b, c = custom.Split (x)")),
              differs("another number of outputs"));
  EXPECT_THAT(verdict(one_node("y, b = custom.Split (x)"), one_node(R"(y, "" = custom.Split (x))")),
              differs("outputs"));
  EXPECT_THAT(verdict(one_node("y, b = custom.Split (x)"), one_node("b, y = custom.Split (x)")),
              differs("another of its outputs is read"));
}

TEST(NodeForm, CountsWhetherAnOutputOfASubgraphHasANodeOfItsOwn) {
  const auto loop = [](const std::string& outputs, const std::string& nodes) {
    return fmt::format(R"(g (int64 count) => (int64[?] y, int64[?] z) {{
      y, z = Loop (count, "") <body = b (int64 i, bool go) => (bool go, {}) {{ {} }}> }})",
                       outputs, nodes);
  };
  const std::string source = loop("int64 p, int64 q", "p = Identity (i)  q = Identity (p)");
  EXPECT_THAT(verdict(source, loop("int64 u, int64 v", "u = Identity (i)  v = Identity (i)")), is_proven());
  EXPECT_THAT(verdict(source, loop("int64 i, int64 q", "q = Identity (i)")), Not(is_proven()));
  EXPECT_THAT(verdict(loop("int64 p, int64 p", "p = Identity (i)"), source), Not(is_proven()));
}

}  // namespace
}  // namespace onnxsplit::test
