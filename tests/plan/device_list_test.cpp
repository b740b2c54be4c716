#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(DeviceList, ReadsSizesAndSpeeds) {
  const std::vector<Device> devices = parse_devices("8GB@3, 1.5 GiB ,2gb @ 0.5");
  ASSERT_THAT(devices, SizeIs(3));
  EXPECT_EQ(devices[0].memory_bytes, 8'000'000'000U);
  EXPECT_EQ(devices[0].speed, 3);
  EXPECT_EQ(devices[1].memory_bytes, 3U << 29U);
  EXPECT_EQ(devices[1].speed, 1);
  EXPECT_EQ(devices[2].speed, 0.5);
}

TEST(DeviceList, ReadsAbsoluteSpeedsAndLinks) {
  for (const char* text : {"1GB@2TFLOPS", "1GB@2000 gflop/s", "1GB@2e12FLOPS", "1GB@2TOPS"}) {
    EXPECT_EQ(parse_devices(text).at(0).speed, 2e12) << text;
    EXPECT_TRUE(parse_devices(text).at(0).is_absolute) << text;
  }
  for (const char* text : {"800Mbit", "0.8 Gbit/s", "800mbps", "100MB", "100 MB/s", "100MBps"})
    EXPECT_DOUBLE_EQ(parse_link(text), 1e8) << text;
  for (const char* text : {"", "100", "1Gb", "100mb", "0Gbit", "-1Gbit", "fast", "bit"})
    EXPECT_THAT(error_of([&] { parse_link(text); }), HasSubstr("as in 1Gbit")) << text;

  EXPECT_THAT(split_error(sample_model(), {.devices = parse_devices("1GB@1TFLOPS,1GB")}),
              HasSubstr("give each one"));
  EXPECT_THAT(split_error(sample_model(), {.devices = parse_devices("1GB@2,1GB"), .link = 1e6}),
              HasSubstr("--link needs the speed of each device"));
}

TEST(DeviceList, GivesAnExampleForWhatIsMalformed) {
  for (const char* text : {"", ",", "2GB,", "gpu", "@2", "2GB@", "2GB@0", "2GB@-1", "2GB@nan", "2GB@inf",
                           "2GB@1@2", "2GB;2GB", "0"})
    EXPECT_THAT(error_of([&] { parse_devices(text); }), HasSubstr("as in 8GB@3,2GB,2GB")) << text;
  EXPECT_THAT(split_error(sample_model(), {.devices = {{.memory_bytes = 1000, .speed = 0}}}),
              HasSubstr("is not a device"));
}

}  // namespace
}  // namespace onnxsplit::test
