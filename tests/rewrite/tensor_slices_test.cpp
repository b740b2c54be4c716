#include "rewrite/tensor_slices.h"

#include "model/held_bytes.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

constexpr int64_t kRows = 40;
constexpr int64_t kColumns = 3000;

int32_t entry_at(int64_t row, int64_t column) {
  return static_cast<int32_t>((row * kColumns) + column - 500);
}

Model numbered_matrix(bool as_varints) {
  onnx::ModelProto proto = parse("g () => (int32[40, 3000] y) { y = Identity (m) }");
  TensorProto& matrix = *proto.mutable_graph()->add_initializer();
  matrix.set_name("m");
  matrix.set_data_type(TensorProto::INT32);
  for (const int64_t size : {kRows, kColumns}) matrix.add_dims(size);
  for (int64_t i = 0; i < kRows * kColumns; ++i) matrix.add_int32_data(entry_at(0, i));
  if (!as_varints) {
    matrix.set_raw_data(held_bytes(matrix));
    matrix.clear_int32_data();
  }
  return load_model(save(proto));
}

void expect_block(const Model& model, TensorProto block, int64_t row, int64_t column) {
  std::vector<int64_t> expected(block.dims(0) * block.dims(1));
  for (int64_t i = 0; i < std::ssize(expected); ++i)
    expected[i] = entry_at(row + (i / block.dims(1)), column + (i % block.dims(1)));

  if (const Payload* payload = model.weights->payload_of(block)) block.set_raw_data(read_payload(*payload));
  block.clear_data_location();
  EXPECT_TRUE(read_integers(block) == expected) << row << ", " << column;
}

TEST(TensorSlices, HoldTheRowsAndColumnsAskedFor) {
  for (const bool as_varints : {false, true}) {
    const Model model = numbered_matrix(as_varints);
    const auto slice = [&](const TensorProto& tensor, size_t axis, int64_t begin, int64_t end) {
      return slice_tensor(*model.weights, tensor, {.axis = axis, .begin = begin, .end = end});
    };
    const TensorProto& whole = model.proto->graph().initializer(0);
    expect_block(model, slice(whole, 0, 7, 31), 7, 0);

    // Tiny, far apart, and nearly whole rows.
    for (const int64_t width : {3, 900, 2950}) {
      const TensorProto columns = slice(whole, 1, 11, 11 + width);
      expect_block(model, columns, 0, 11);
      expect_block(model, slice(columns, 0, 5, 38), 5, 11);
      expect_block(model, slice(columns, 1, 1, width - 1), 0, 12);
    }
  }
}

TEST(TensorSlices, NeverPartAByte) {
  const Model model = load("g (int4[4, 6] w1, int4[4, 5] w2) => (int4[4, 6] y) { y = Identity (w1) }");
  const auto& weights = model.proto->graph().initializer();
  EXPECT_TRUE(can_slice(*model.weights, weights[0], {.axis = 1, .begin = 2, .end = 4}));
  EXPECT_FALSE(can_slice(*model.weights, weights[0], {.axis = 1, .begin = 1, .end = 4}));
  EXPECT_TRUE(can_slice(*model.weights, weights[1], {.axis = 0, .begin = 2, .end = 4}));
  EXPECT_FALSE(can_slice(*model.weights, weights[1], {.axis = 1, .begin = 0, .end = 2}));
}

}  // namespace
}  // namespace onnxsplit::test
