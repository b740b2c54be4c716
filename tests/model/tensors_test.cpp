#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Tensors, NarrowTypesArePacked) {
  TensorProto tensor = integer_tensor(TensorProto::BOOL, {3, 3}, {});
  EXPECT_EQ(tensor_bytes(tensor), 9U);
  tensor.set_data_type(TensorProto::INT4);
  EXPECT_EQ(tensor_bytes(tensor), 5U);
  tensor.set_data_type(TensorProto::UINT2);
  EXPECT_EQ(tensor_bytes(tensor), 3U);
}

TEST(Tensors, BadDimsAreNamed) {
  EXPECT_THAT(error_of([] { tensor_bytes(integer_tensor(TensorProto::INT8, {2, -1}, {})); }),
              HasSubstr("[2, -1], which are negative"));
  EXPECT_THAT(error_of([] { tensor_bytes(integer_tensor(TensorProto::INT8, {INT64_MAX, 4}, {})); }),
              HasSubstr("overflow"));
}

TEST(Tensors, NarrowIntegersKeepTheirSign) {
  EXPECT_EQ(read_integers(integer_tensor(TensorProto::INT16, {2}, {-3, 4})), (std::vector<int64_t>{-3, 4}));
}

}  // namespace
}  // namespace onnxsplit::test
