#include "support/models.h"

namespace onnxsplit::test {
namespace {

onnx::ModelProto with_tensor(int element, const std::function<void(TensorProto&)>& fill) {
  onnx::ModelProto proto = parse("g () => (y) <float t = {0}> { y = Identity (t) }");
  TensorProto& tensor = *proto.mutable_graph()->mutable_initializer(0);
  tensor.clear_float_data();
  tensor.set_data_type(element);
  tensor.add_dims(100'000);
  fill(tensor);
  return proto;
}

template <class Number>
void expect_raw_form(int element, void (TensorProto::*add)(decltype(Number() + 0))) {
  std::string raw;
  const Model model = load_model(save(with_tensor(element, [&](TensorProto& tensor) {
    for (int64_t i = -50'000; i < 50'000; ++i) {
      const auto value = static_cast<Number>(i * 37);
      (tensor.*add)(value);
      raw.append(reinterpret_cast<const char*>(&value), sizeof(value));
    }
  })));
  ASSERT_THAT(model.weights->payloads(), SizeIs(1));
  EXPECT_TRUE(read_payload(model.weights->payloads()[0]) == raw) << element_name(element);
}

TEST(Payload, TypedFieldsStayOnDiskAndReadAsRawData) {
  expect_raw_form<float>(TensorProto::FLOAT, &TensorProto::add_float_data);
  expect_raw_form<double>(TensorProto::DOUBLE, &TensorProto::add_double_data);
  expect_raw_form<int64_t>(TensorProto::INT64, &TensorProto::add_int64_data);
  expect_raw_form<int8_t>(TensorProto::INT8, &TensorProto::add_int32_data);
  expect_raw_form<uint16_t>(TensorProto::FLOAT16, &TensorProto::add_int32_data);
}

TEST(Payload, TooManyVarintsAreAnError) {
  const Model model = load_model(save(with_tensor(TensorProto::INT32, [](TensorProto& tensor) {
    for (int i = 0; i <= 100'000; ++i) tensor.add_int32_data(i);
  })));
  EXPECT_THAT(error_of([&] { read_payload(model.weights->payloads()[0]); }),
              HasSubstr("more values than its dims"));
}

}  // namespace
}  // namespace onnxsplit::test
