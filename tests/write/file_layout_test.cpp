#include "write/file_layout.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Image, IsAFieldThatProtobufReads) {
  const Model model = load("g (float[16, 16] w) => (w) {}");
  Image values;
  values.append("x");
  EXPECT_EQ(values.append(model.payloads[0], 8), 8U);
  Image image;
  image.append_field(TensorProto::kRawDataFieldNumber, values);
  TensorProto tensor;
  ASSERT_TRUE(tensor.ParseFromString(image.load(model)));
  EXPECT_EQ(tensor.raw_data(), "x" + std::string(7, '\0') + read_payload(model.files[0], model.payloads[0]));
}

}  // namespace
}  // namespace onnxsplit::test
