#include "verify/provider.h"

#include "onnxsplit/verify.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Provider, IsReadWithItsOptions) {
  const Provider provider =
      parse_provider(" QNNExecutionProvider : backend_path = C:/qnn/Htp.dll, soc_model=60,");
  EXPECT_EQ(provider.name, "QNN");
  EXPECT_THAT(provider.options,
              ElementsAre(testing::Pair("backend_path", "C:/qnn/Htp.dll"), testing::Pair("soc_model", "60")));
  EXPECT_TRUE(parse_provider("webgpu").is("WebGpuExecutionProvider"));

  for (const char* text : {" ", ":a=1", "QNN:htp", "QNN:=1", "QNN,a=1"})
    EXPECT_THAT(error_of([&] { parse_provider(text); }), HasSubstr("QNN:backend_type=htp")) << text;
  EXPECT_THAT(error_of([] { parse_provider("QNN:a=1,a=2"); }), HasSubstr("'a' is given twice"));
}

TEST(Provider, IsFoundInThePackagesBesideTheRuntime) {
  const fs::path site = scratch("site-packages");
  for (const fs::path file : {"onnxruntime/capi/libonnxruntime_providers_cuda.so",
                              "onnxruntime/capi/libonnxruntime_providers_shared.so",
                              "onnxruntime_npu/libs/arm64/onnxruntime_providers_npu.dll",
                              "other/libonnxruntime_providers_other.so"}) {
    fs::create_directories((site / file).parent_path());
    write_file(site / file, "");
  }
  EXPECT_THAT(find_plugins(site / "onnxruntime/capi/libonnxruntime.so.1"),
              ElementsAre(testing::Key("cuda"), testing::Key("npu")));
}

TEST(Provider, OneThatIsMissingIsAnError) {
  EXPECT_THAT(error_of([] { verify(sample_model(), {}, {.provider = "Abacus"}); }),
              AllOf(HasSubstr("has no provider 'Abacus'"), HasSubstr("'CPU'")));
  EXPECT_THAT(error_of([] { verify(sample_model(), {}); }), HasSubstr("name what to compare"));
  EXPECT_THAT(error_of([] { verify(sample_model(), sample_model(), {.provider = ""}); }),
              HasSubstr("is not a provider"));
}

TEST(Provider, GivesTheTimeAndTheOpsOfEachShard) {
  const Split result = split_only(
      save("g (float[n] x) => (float[n] y) { a = Neg (x)  b = Abs (a)  y = Neg (b) }"), {.cut_at = {"a"}});
  const VerifyReport report = verify(result.source, result.folder, {.provider = "cpu"});
  ASSERT_TRUE(report.ok);
  ASSERT_THAT(report.runs[0].shards, SizeIs(2));
  EXPECT_EQ(report.runs[0].shards[1].on_provider, (OpCounts{{"Abs", 1}, {"Neg", 1}}));
  EXPECT_GT(report.runs[0].shards[1].seconds, 0);
}

}  // namespace
}  // namespace onnxsplit::test
