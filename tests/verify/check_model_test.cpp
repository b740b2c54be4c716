#include "onnxsplit/check.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

Strings faults_in(const std::string& text) { return check(save(text)).faults; }

TEST(CheckModel, PassesARealExport) { EXPECT_THAT(check(sample_model()).faults, IsEmpty()); }

TEST(CheckModel, FindsFaultsOfEachKind) {
  EXPECT_THAT(faults_in("g (float[2] x) => (float[2] y) { y = Relux (x) }"), ElementsAre(HasSubstr("Relux")));
  EXPECT_THAT(faults_in("g (float[2] x) => (float[3] y) { y = Relu (x) }"), ElementsAre(HasSubstr("differ")));
  EXPECT_THAT(faults_in("g (float[3] x) => (float[1] y) { a, y = Split <num_outputs = 3> (x) }"),
              ElementsAre(HasSubstr("num_outputs=3 but 2")));
  const fs::path model = save_external(parse(Stack().layer("", 64).text()));
  fs::resize_file(folder_of(model) / "model.data", 3000);
  EXPECT_THAT(check(model).faults, ElementsAre(HasSubstr("too short")));
}

TEST(CheckModel, AnOpThatOnlyOnnxRuntimeHasIsAWarning) {
  const CheckReport report =
      check(save("g (float[2] x, float[2] w) => (float[2] y) <float stale> { stale = Neg (x)  y = "
                 "SimplifiedLayerNormalization (stale, w) }"));
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("SimplifiedLayerNormalization"), HasSubstr("stale")));
}

TEST(CheckModel, AMissingContextFileIsAFault) {
  const fs::path model =
      save(R"(<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> g (float[4] x) => (float[4] y) {
    y = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "context.bin"> (x) })");
  EXPECT_THAT(check(model).faults, ElementsAre(HasSubstr("context.bin")));
  write_file(folder_of(model) / "context.bin", "code");
  EXPECT_THAT(check(model).faults, IsEmpty());
}

}  // namespace
}  // namespace onnxsplit::test
