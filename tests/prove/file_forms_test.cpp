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

}  // namespace
}  // namespace onnxsplit::test
