#include "onnxsplit/verify.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(SingleModel, StandsInForAFolderAndGivesItsSizes) {
  const fs::path source = save("g (float[n] x) => (float[n] y) { y = Abs (x) }");
  const VerifyReport report =
      verify(source, save("g (float[7] x) => (float[7] y) { a = Neg (x)  y = Abs (a) }"));
  EXPECT_TRUE(report.ok);
  EXPECT_EQ(report.runs[0].outputs.size(), 1U);
  EXPECT_THAT(verify(source, save("g (float[n] x) => (float[n] y) { y = Relu (x) }")).runs[0].fault,
              HasSubstr("'y' differs"));
  EXPECT_THAT(verify(source, save("g (float[n] x) => (float[n] z) { z = Abs (x) }")).runs[0].fault,
              HasSubstr("the output 'y'"));
}

}  // namespace
}  // namespace onnxsplit::test
