#include "support/proving.h"

namespace onnxsplit::test {
namespace {

TEST(FileForms, MayNotBeOnesThatARuntimeRefuses) {
  const std::string source = R"(g (float[n] x, bool c) => (float[n] y) { [first] h = Relu (x)
    [second] y = If (c) <then_branch = a () => (float[n] p) { p = Identity (h) },
                         else_branch = b () => (float[n] q) { q = Neg (h) }> })";
  const std::string named_twice = edited(source, "[second]", "[first]");
  EXPECT_THAT(verdict(source, named_twice), is_undecided("two nodes named 'first'"));
  EXPECT_THAT(verdict(named_twice, named_twice), is_proven());
  EXPECT_THAT(verdict(source, edited(source, "(float[n] p) { p = Identity (h) }", "(float[n] h) {}")),
              is_undecided("gives 'h' from outside"));
}

TEST(FileForms, MustAgreeInTheFieldsThatWeDoNotKnow) {
  const onnx::ModelProto source = parse("g (float[n] x) => (float[n] y) { y = Relu (x) }");
  onnx::ModelProto later = source;
  later.mutable_graph()->mutable_unknown_fields()->AddVarint(900, 1);
  EXPECT_THAT(verdict(source, later), is_undecided("a field that we do not know"));
  EXPECT_THAT(verdict(later, later), is_proven());
}

TEST(FileForms, MayNotHideANameFromOutside) {
  const std::string source = R"(g (float[1] x, bool c) => (float[1] y) { h = Relu (x)
    y = If (c) <then_branch = a () => (float[1] p) <float[1] k = {2}> { t = Neg (k)  p = Abs (t) },
                else_branch = b () => (float[1] q) { q = Neg (h) }> })";
  EXPECT_THAT(verdict(source, edited(source, "k = {2}> { t = Neg (k)", "h = {2}> { t = Neg (h)")),
              is_undecided("'h' is a weight in one branch"));
  EXPECT_THAT(verdict(source, edited(source, "t = Neg (k)  p = Abs (t)", "h = Neg (k)  p = Abs (h)")),
              is_undecided("computes 'h', which a graph around it has too"));
}

TEST(FileForms, AreExcusedOnlyByTheSameFlawInTheSource) {
  const std::string source = R"(g (float[n] x) => (float[n] y) { [same] h = Relu (x)  [same] y = Neg (h) })";
  onnx::ModelProto other = parse(source);
  onnx::NodeProto& silent = *other.mutable_graph()->add_node();
  silent.set_op_type("RNN");
  silent.add_input("x");
  silent.add_output("");
  EXPECT_THAT(verdict(parse(source), other), is_undecided("with no output"));
}

TEST(FileForms, NeedANodeForEachOutputOfAFunction) {
  const std::string source = R"(g (float[n] x) => (float[n] y) { y = custom.F (x) }
    <domain: "custom", opset_import: ["" : 21]> F (v) => (u) { u = Identity (v) })";
  EXPECT_THAT(verdict(source, edited(source, "(u) { u = Identity (v) }", "(v) {}")),
              is_undecided("a function that gives 'v' again"));
}

}  // namespace
}  // namespace onnxsplit::test
