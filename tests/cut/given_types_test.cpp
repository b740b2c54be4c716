#include "onnxsplit/check.h"
#include "onnxsplit/extract.h"
#include "support/running.h"

namespace onnxsplit::test {
namespace {

/// `nodes` lead from `h`, which is float[1, 4, 8] in the source, to `y`.
std::string source_with_tail(const std::string& nodes, const std::string& more_inputs = "") {
  return fmt::format("g (float[1, 4, 8] x{}) => (float[?, ?, ?] y) {{ h = Neg (x) {} }}", more_inputs, nodes);
}

std::string error_of_types(const std::string& model, const ExtractOptions& options) {
  return error_of([&] { extract(save(model), scratch("part.onnx"), options); });
}

/// Expects the part to be valid, and to run in ONNX Runtime at these sizes. Returns its output.
std::string run_with_type(const std::string& model, const std::string& from, const DimSizes& sizes) {
  const fs::path part = scratch("part.onnx");
  extract(save(model), part, {.from = {from}});
  EXPECT_THAT(check(part).faults, IsEmpty());
  return run_source_at(part, sizes).at("y").describe();
}

std::string reshape_to(const std::string& shape) {
  return fmt::format(" s = Constant <value_ints = [{}]> ()  y = Reshape (h, s)", shape);
}

TEST(GivenTypes, AnElementTypeMustSuitEachReader) {
  const auto error = [](const std::string& nodes, const std::string& type) {
    return error_of_types(source_with_tail(nodes, ", float[8, 8] w"), {.from = {"h:" + type + "[1,4,8]"}});
  };
  EXPECT_THAT(error("a = Abs (h)  y = MatMul (a, w)", "double"),
              HasSubstr("needs one type for 'a', which is tensor(double), and 'w'"));
  EXPECT_THAT(error("y = Tanh (h)", "int32"), HasSubstr("cannot take 'h' as tensor(int32)"));
  EXPECT_THAT(error("y = com.microsoft.Gelu (h)", "double"), HasSubstr("only as tensor(float)"));
}

TEST(GivenTypes, AnotherElementTypeThatSuitsReplacesWhatWasStored) {
  const std::string lookup = R"(g (int64[n] ids, float[8, 4] w) => (float[n, 4] y) <int64[n] a> {
    a = Abs (ids)  y = Gather (w, a) })";
  EXPECT_EQ(run_with_type(lookup, "ids:int32[n]", {{"n", 3}}), "float[3, 4]");
}

TEST(GivenTypes, AFreeAxisThatThePartFixesIsAnError) {
  const auto error = [](const std::string& nodes, const std::string& shape) {
    return error_of_types(source_with_tail(nodes, ", float[8, 8] w0, float[4, 8] w1, float[1, 2, 8] w2"),
                          {.from = {"h:float[" + shape + "]"}});
  };
  for (const char* shape : {"n,4,8", "n,k,8", "?,4,8"})
    EXPECT_THAT(error(reshape_to("1, 8, 4"), shape),
                AllOf(HasSubstr("fixes the size"), HasSubstr("Reshape")));
  EXPECT_THAT(error(reshape_to("1, -1, 4"), "n,4,8"), HasSubstr("would turn [n, 4, 8] into [1, 8*n, 4]"));
  EXPECT_THAT(error("y = MatMul (h, w0)", "n,4,k"), HasSubstr("fixes the size 'k' of 'h'"));
  EXPECT_THAT(error("y = Add (h, w1)", "n,k,8"), HasSubstr("fixes the size 'k' of 'h'"));
  EXPECT_THAT(error("y = Concat <axis = 1> (h, w2)", "n,k,8"), HasSubstr("fixes the size 'n' of 'h'"));
  EXPECT_THAT(error(reshape_to("1, 0, 8"), "2,k,8"), HasSubstr("with the types that were given"));
}

TEST(GivenTypes, AnAxisIsFixedInAFunctionToo) {
  const std::string model =
      R"(<ir_version: 10, opset_import: ["" : 21, "f" : 1]>)" + source_with_tail("y = f.Fold (h)") +
      R"(<domain: "f", opset_import: ["" : 21]> Fold (h) => (y) {)" + reshape_to("1, 8, 4") + "}";
  EXPECT_THAT(error_of_types(model, {.from = {"h:float[n,4,8]"}}), HasSubstr("fixes the size 'n'"));
}

TEST(GivenTypes, AnAxisThatTakesOnlySomeSizesIsFree) {
  EXPECT_EQ(run_with_type(source_with_tail(reshape_to("-1, 8, 4")), "h:float[n,4,8]", {{"n", 3}}),
            "float[3, 8, 4]");
  EXPECT_EQ(run_with_type(source_with_tail(reshape_to("0, -1, 32")), "h:float[1,k,8]", {{"k", 8}}),
            "float[1, 2, 32]");

  const std::string square = "g (float[4, 4] x) => (float[4, 4] y) { h = Neg (x)  y = MatMul (h, h) }";
  EXPECT_EQ(run_with_type(square, "h:float[a,b]", {{"a", 3}, {"b", 3}}), "float[3, 3]");
}

TEST(GivenTypes, ABranchForgetsTheOldSizes) {
  const std::string branches = R"(y = If (c) <then_branch = t () => (float[1, 4, 8] p) { p = Abs (h) },
                                              else_branch = e () => (float[1, 4, 8] q) { q = Sin (h) }>)";
  EXPECT_EQ(run_with_type(source_with_tail(branches, ", bool c"), "h:float[n,4,8]", {{"n", 2}}),
            "float[2, 4, 8]");
}

TEST(GivenTypes, AnOutputOrADefaultMustHaveTheTypeThatIsGiven) {
  EXPECT_THAT(error_of_types(source_with_tail("y = Abs (h)"), {.to = {"h:int64[1,4,8]"}}),
              HasSubstr("but the part makes it float[1, 4, 8]"));
  EXPECT_THAT(error_of_types("g (float[1] k) => (float[1] y) <float[1] k = {2}> { y = Neg (k) }",
                             {.from = {"k:double[1]"}}),
              HasSubstr("but its default is float[1]"));
}

TEST(GivenTypes, MustSuitTheOperandsThatShapeNoResult) {
  const auto error = [](const std::string& nodes, const std::string& weights, const std::string& type) {
    return error_of_types(source_with_tail(nodes, weights), {.from = {"h:float" + type}});
  };
  EXPECT_THAT(error("y = Conv (h, w)", ", float[2, 4, 1] w", "[1,6,8]"), HasSubstr("the size 4 on axis 1"));
  EXPECT_THAT(error("y = Conv (h, w)", ", float[2, 4, 1] w", "[1,c,8]"), HasSubstr("fixes the size 'c'"));
  EXPECT_EQ(error("y = Conv <group = 2> (h, w)", ", float[2, 2, 1] w", "[n,4,9]"), "no error");
  EXPECT_THAT(error("y = LayerNormalization (h, w)", ", float[8] w", "[1,4,6]"), HasSubstr("the size 8"));
  EXPECT_THAT(error("y = Softmax <axis = 2> (h)", "", "[4,8]"), HasSubstr("no axis 2"));
  EXPECT_THAT(error("i = Constant <value_ints = [3]> ()  y = Gather <axis = 1> (h, i)", "", "[1,2,8]"),
              HasSubstr("no index 3"));
  EXPECT_THAT(error(R"(s = Constant <value_ints = [1, 4, 16]> ()  y = Resize (h, "", "", s))", "", "[n,4,8]"),
              HasSubstr("has a fixed batch"));
}

TEST(GivenTypes, AnAxisThatIsNoBatchMayBeCutIntoChunks) {
  EXPECT_EQ(run_with_type(source_with_tail(reshape_to("1, 4, 8, -1")), "h:float[1,4,n]", {{"n", 16}}),
            "float[1, 4, 8, 2]");
}

}  // namespace
}  // namespace onnxsplit::test
