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

TEST(DeviceList, GivesAnExampleForWhatIsMalformed) {
  for (const char* text : {"", ",", "2GB,", "gpu", "@2", "2GB@", "2GB@0", "2GB@-1", "2GB@nan", "2GB@inf",
                           "2GB@1@2", "2GB;2GB", "0"})
    EXPECT_THAT(error_of([&] { parse_devices(text); }), HasSubstr("as in 8GB@3,2GB,2GB")) << text;
  EXPECT_THAT(split_error(sample_model(), {.devices = {{.memory_bytes = 1000, .speed = 0}}}),
              HasSubstr("is not a device"));
}

}  // namespace
}  // namespace onnxsplit::test
