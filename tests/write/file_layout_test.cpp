#include "write/file_layout.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(FileLayout, IsAFieldThatProtobufReads) {
  const Model model = load("g (float[16, 16] w) => (w) {}");
  FileLayout values;
  values.append("x");
  EXPECT_EQ(values.append(model.weights->payloads()[0], 8), 8U);
  FileLayout image;
  image.append_field(TensorProto::kRawDataFieldNumber, values);
  TensorProto tensor;
  ASSERT_TRUE(tensor.ParseFromString(image.load()));
  EXPECT_EQ(tensor.raw_data(), "x" + std::string(7, '\0') + read_payload(model.weights->payloads()[0]));
}

}  // namespace
}  // namespace onnxsplit::test
