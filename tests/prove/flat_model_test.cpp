#include "support/proving.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kCalls = R"(g (float[n] x) => (float[n] y) {
  a = custom.Act (x)
  y = custom.Act <slope = 0.25> (a)
}
<domain: "custom", opset_import: ["" : 21]>
Act <slope: float = 0.5> (v, least) => (u) {
  t = LeakyRelu <alpha: float = @slope> (v)
  u = Clip (t, least)
})";

TEST(FlatModel, KnowsAFunctionByItsBody) {
  const std::string inlined = R"(g (float[n] x) => (float[n] y) {
    a = LeakyRelu <alpha = 0.5> (x)  b = Clip (a, "")  c = LeakyRelu <alpha = 0.25> (b)  y = Clip (c, "") })";
  EXPECT_THAT(verdict(kCalls, inlined), is_proven());
  EXPECT_THAT(verdict(inlined, kCalls), is_proven());

  const std::string renamed = edited(edited(edited(kCalls, "Act (x)", "B (x)"), "Act <slope =", "B <slope ="),
                                     "Act <slope:", "B <slope:");
  EXPECT_THAT(verdict(kCalls, renamed), is_proven());
  EXPECT_THAT(verdict(kCalls, edited(kCalls, "LeakyRelu", "Elu")), differs("in the function 'Act'"));
  EXPECT_THAT(verdict(kCalls, edited(kCalls, "0.5", "0.75")), differs("'alpha' it has 0.75"));
  EXPECT_THAT(verdict(kCalls, edited(kCalls, R"("" : 21)", R"("" : 10)")), differs("its opset is 10"));
}

TEST(FlatModel, CallsTheOverloadThatANodeNames) {
  const std::string source = R"(g (float[n] x) => (float[n] y) { y = custom.F:a (x) }
    <domain: "custom", overload: "a", opset_import: ["" : 21]> F (v) => (u) { u = Relu (v) }
    <domain: "custom", overload: "b", opset_import: ["" : 21]> F (v) => (u) { u = Neg (v) })";
  EXPECT_THAT(verdict(source, "g (float[n] x) => (float[n] y) { y = Relu (x) }"), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "F:a", "F:b")), differs("Neg node"));
}

TEST(FlatModel, DrawsAnewInEachCallOfAFunction) {
  const std::string source =
      R"(g (float[2] x) => (float[2] y) { a = custom.F (x)  b = custom.F (x)  y = Sub (a, b) }
    <domain: "custom", opset_import: ["" : 21]> F (v) => (u) { u = RandomNormalLike (v) })";
  EXPECT_THAT(verdict(source, source), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "(a, b)", "(a, a)")), differs("it is random"));
}

TEST(FlatModel, DoesNotTrustTheBodyOfAnOpThatARuntimeMayHave) {
  const std::string plain = "g (float[n] x) => (float[n] y) { y = Relu (x) }";
  const std::string disguised = R"(g (float[n] x) => (float[n] y) { y = com.microsoft.Gelu (x) }
    <domain: "com.microsoft", opset_import: ["" : 21]> Gelu (v) => (u) { u = Relu (v) })";
  EXPECT_THAT(verdict(disguised, disguised), is_proven());
  EXPECT_THAT(verdict(plain, disguised), differs("Gelu node"));
  EXPECT_THAT(verdict(disguised, edited(disguised, "Relu", "Tanh")), differs("Tanh node"));
}

TEST(FlatModel, FollowsAGraphThatIsPassedToAFunction) {
  const std::string source = R"(g (float[n] x, bool c) => (float[n] y) {
      y = custom.F <yes = a () => (float[n] p) { p = Relu (x) }> (c, x) }
    <domain: "custom", opset_import: ["" : 21]> F <yes> (x, v) => (u) {
      u = If (x) <then_branch: graph = @yes, else_branch = b () => (float[n] q) { q = Neg (v) }> })";
  EXPECT_THAT(verdict(source, R"(g (float[n] x, bool c) => (float[n] y) {
      y = If (c) <then_branch = a () => (float[n] p) { p = Relu (x) },
                  else_branch = b () => (float[n] q) { q = Neg (x) }> })"),
              is_proven());
}

TEST(FlatModel, ComparesSparseWeights) {
  const auto model = [](int64_t last_place, int64_t last_value, bool as_node) {
    onnx::SparseTensorProto sparse;
    sparse.add_dims(100);
    *sparse.mutable_values() = integer_tensor(TensorProto::INT32, {2}, {7, last_value});
    *sparse.mutable_indices() = integer_tensor(TensorProto::INT64, {2}, {3, last_place});
    sparse.mutable_values()->set_name("s");

    onnx::ModelProto proto =
        parse("g (int32[100] x) => (int32[100] y) { s = Constant <sparse_value = 0> () y = Add (x, s) }");
    onnx::GraphProto& graph = *proto.mutable_graph();
    if (as_node) {
      onnx::AttributeProto& value = *graph.mutable_node(0)->mutable_attribute(0);
      value.set_type(onnx::AttributeProto::SPARSE_TENSOR);
      *value.mutable_sparse_tensor() = sparse;
    } else {
      graph.mutable_node()->DeleteSubrange(0, 1);
      *graph.add_sparse_initializer() = sparse;
    }
    return proto;
  };
  EXPECT_THAT(verdict(model(9, 1, false), model(9, 1, true)), is_proven());
  EXPECT_THAT(verdict(model(9, 1, false), model(8, 1, false)), differs("weight 's'"));
  EXPECT_THAT(verdict(model(9, 1, false), model(9, 2, false)), differs("weight 's'"));
}

TEST(FlatModel, KeepsItsOwnNamesApartFromTheInputs) {
  const std::string source =
      R"(g (float[n] "%3", float[n] "%%3") => (float[n] y) { a = Relu ("%3") y = Sub (a, "%%3") })";
  EXPECT_THAT(verdict(source, source), is_proven());
}

TEST(FlatModel, TakesAnyFunctionInARuntimesDomainForAnOpThatItMayHave) {
  const std::string plain = "g (float[n] x) => (float[n] y) { y = Relu (x) }";
  for (const std::string domain : {"", "ai.onnx.ml", "com.ms.internal.nhwc"}) {
    onnx::ModelProto disguised = parse(R"(g (float[n] x) => (float[n] y) { y = custom.OfALaterRelease (x) }
      <domain: "custom", opset_import: ["" : 21]> OfALaterRelease (v) => (u) { u = Relu (v) })");
    EXPECT_THAT(verdict(disguised, parse(plain)), is_proven());
    disguised.mutable_functions(0)->set_domain(domain);
    disguised.mutable_graph()->mutable_node(0)->set_domain(domain);
    EXPECT_THAT(verdict(disguised, parse(plain)), differs("OfALaterRelease node")) << domain;
  }
}

TEST(FlatModel, ReadsAnOpByTheLastImportOfItsDomain) {
  const auto model = [](const std::string& imports) {
    return fmt::format(
        "<ir_version: 8, opset_import: [{}]> g (float[2, 2] x) => (float[2, 2] y) {{ y = Softmax <axis = 0> "
        "(x) }}",
        imports);
  };
  const std::string twice = model(R"("" : 11, "ai.onnx" : 13)");
  EXPECT_THAT(verdict(model(R"("" : 11)"), twice), differs("its opset is 13, not 11"));
  EXPECT_THAT(verdict(model(R"("" : 13)"), twice), is_proven());
}

TEST(FlatModel, DoesNotTrustAFunctionsOpsetAgainstItsFiles) {
  const std::string called = R"(<ir_version: 8, opset_import: ["" : 13, "custom" : 1]>
    g (float[2, 2] x) => (float[2, 2] y) { y = custom.F (x) }
    <domain: "custom", opset_import: ["" : 11]> F (v) => (u) { u = Softmax <axis = 0> (v) })";
  EXPECT_THAT(verdict(edited(called, R"("" : 13)", R"("" : 11)"), called), differs("the opset of its file"));
}

TEST(FlatModel, ReadsABoolAsARuntimeDoes) {
  const auto model = [](int count, int32_t last) {
    onnx::ModelProto proto = parse("g (bool[?] x) => (bool[?] y) <bool[1] b = {0}> { y = Or (x, b) }");
    TensorProto& weight = *proto.mutable_graph()->mutable_initializer(0);
    weight.set_dims(0, count);
    weight.mutable_int32_data()->resize(count, 0);
    weight.set_int32_data(count - 1, last);
    return proto;
  };
  for (const int count : {1, 5000}) {
    EXPECT_THAT(verdict(model(count, 0), model(count, 256)), differs("weight 'b'")) << count;
    EXPECT_THAT(verdict(model(count, 1), model(count, 256)), is_proven()) << count;
  }
}

}  // namespace
}  // namespace onnxsplit::test
