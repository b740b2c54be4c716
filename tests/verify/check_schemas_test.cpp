#include "manifest/json.h"
#include "onnxsplit/check.h"
#include "support/program.h"

namespace onnxsplit::test {
namespace {

TEST(CheckSchemas, AnExperimentalOpIsAWarningAndNothingIsPrinted) {
  const fs::path model = save(
      "g (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y) { a = ImageScaler (x)  y = ImageScaler (a) }", 7);
  const Json report = Json::parse(shell("onnxsplit check model.onnx --json", folder_of(model)).out);
  EXPECT_EQ(report["ok"], true);
  EXPECT_THAT(report["warnings"].get<Strings>(), ElementsAre(HasSubstr("ImageScaler is an experimental op")));
}

TEST(CheckSchemas, APoolWithCeilModeMayHaveTheSizeThatRuntimesGiveIt) {
  const auto report_for = [](int size) {
    return check(save(fmt::format(R"(g (float[1, 1, 5] x) => (float[1, 1, {}] y) {{
      p = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)  y = Neg (p) }})",
                                  size),
                      17));
  };
  EXPECT_THAT(report_for(3).faults, IsEmpty());
  EXPECT_THAT(report_for(3).warnings, ElementsAre(HasSubstr("ceil_mode")));
  EXPECT_THAT(report_for(9).faults, ElementsAre(HasSubstr("differ")));
}

TEST(CheckSchemas, RulesThatRuntimesDoNotShareHideNoFault) {
  const auto report_for = [](const std::string& op) {
    onnx::ModelProto model =
        parse("g (int4[2] x) => (float[2] y) { a = Cast <to = 1> (x)  y = " + op + " (a) }");
    model.set_ir_version(8);
    model.mutable_graph()->mutable_node(0)->set_name("\xff");
    return check(save(model));
  };
  EXPECT_THAT(report_for("Neg").faults, IsEmpty());
  EXPECT_THAT(report_for("Negative").faults, Contains(HasSubstr("Negative")));
}

TEST(CheckSchemas, ANewerModelIsJudgedAsFarAsWeCan) {
  const auto report_for = [](const std::string& node) {
    onnx::ModelProto model = parse("g (float[2] x) => (float[2] y) { y = " + node + " }", 99);
    model.set_ir_version(99);
    return check(save(model));
  };
  EXPECT_THAT(report_for("Relu (x)").warnings,
              ElementsAre(HasSubstr("IR version 99"), HasSubstr("opset 99")));
  for (const char* node : {"Future (x)", "Relu <future = 1> (x)", "Relu (x, x)"}) {
    EXPECT_THAT(report_for(node).faults, IsEmpty()) << node;
    EXPECT_THAT(report_for(node).warnings, Contains(HasSubstr("is not checked: opset"))) << node;
  }
  EXPECT_THAT(report_for("Concat <axis = 0> (x, x)").faults, ElementsAre(HasSubstr("differ")));
}

TEST(CheckSchemas, ATopKOfZeroIsNoFault) {
  const CheckReport report =
      check(save("g (float[3] x) => (float[0] y, int64[0] at) <int64[1] k = {0}> { y, at = TopK (x, k) }"));
  EXPECT_THAT(report.faults, IsEmpty());
}

}  // namespace
}  // namespace onnxsplit::test
