#include "support/program.h"

namespace onnxsplit::test {
namespace {

TEST(VerifyCommand, TakesSeveralSizesInOneFlagUnderEitherName) {
  const fs::path model = save(R"(g (float[a, b, "p, q"] x) => (float[a, b, "p, q"] y) { y = Relu (x) })");
  const auto verdict = [&](const std::string& flags) {
    return shell("onnxsplit verify model.onnx model.onnx --save-inputs fed " + flags, folder_of(model));
  };
  const Outcome outcome = verdict("--workload 'a=3, p, q=4,b=5'");
  EXPECT_THAT(outcome.out, HasSubstr("bit for bit on made-up inputs\n")) << outcome.err;
  EXPECT_THAT(contents(folder_of(model) / "fed/model.npz"), HasSubstr("(3, 5, 4)"));
  EXPECT_EQ(verdict("--dim a=3 --workload b=1,a=4").code, 2);
  EXPECT_EQ(verdict("--dim a=3,b").code, 2);
}

TEST(VerifyCommand, NamesASingleFileThatItCompared) {
  EXPECT_THAT(
      shell("cp model.onnx other.onnx && onnxsplit verify model.onnx other.onnx", folder_with_sample()).out,
      testing::StartsWith("Verified: other.onnx gives the model's 17 outputs bit for bit"));
}

TEST(VerifyCommand, SaysThatItUsedATolerance) {
  const fs::path folder = folder_with_sample();
  EXPECT_THAT(shell("onnxsplit verify model.onnx model.onnx --atol 1e-3", folder).out,
              HasSubstr("within a tolerance (rtol 0, atol 0.001;"));
  for (const std::string number : {"-1", "nan", "inf", "1%"})
    EXPECT_EQ(shell("onnxsplit verify model.onnx model.onnx --rtol " + number, folder).code, 2) << number;
}

}  // namespace
}  // namespace onnxsplit::test
