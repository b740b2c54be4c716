#include "prove/weight_views.h"

#include <functional>
#include <numeric>
#include <random>

#include "support/proving.h"

namespace onnxsplit::test {
namespace {

TensorProto counting(const std::vector<int64_t>& dims) {
  std::vector<int64_t> values(std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies()));
  std::iota(values.begin(), values.end(), 0);
  return integer_tensor(TensorProto::INT32, dims, values);
}

TEST(WeightViews, GiveAnyRangeOfSlicesThatAreJoinedAgain) {
  const WeightStore store;
  proof::WeightViews views(store);
  proof::ViewReader reader(views);
  std::mt19937 random(1);
  for (const std::vector<int64_t>& dims : {std::vector<int64_t>{5, 7, 6}, {3, 3, 6000}}) {
    const TensorProto tensor = counting(dims);
    const proof::ViewId whole = views.of(tensor);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const proof::ViewId joined =
          views.join({views.slice(whole, axis, 0, 2), views.slice(whole, axis, 2, dims[axis] - 2)}, axis);
      EXPECT_EQ(views[joined].dims, dims);
      for (int i = 0; i < 30; ++i) {
        const size_t offset = random() % tensor.raw_data().size();
        const size_t length = random() % (tensor.raw_data().size() >> (i % 8));
        ASSERT_TRUE(reader.read(joined, offset, length) == tensor.raw_data().substr(offset, length));
      }
    }
  }

  const proof::ViewId column = views.slice(views.of(counting({3, 2})), 1, 1, 1, false);
  EXPECT_THAT(views[column].dims, ElementsAre(3));
  EXPECT_EQ(reader.read(column, 0, 12), integer_tensor(TensorProto::INT32, {3}, {1, 3, 5}).raw_data());
}

TEST(WeightViews, RefusePartsThatDoNotFit) {
  const WeightStore store;
  proof::WeightViews views(store);
  const proof::ViewId matrix = views.of(counting({2, 3}));
  EXPECT_EQ(views.slice(matrix, 1, 2, 2), kNone);
  EXPECT_EQ(views.join({matrix, views.of(counting({3, 3}))}, 1), kNone);

  TensorProto nibbles = integer_tensor(TensorProto::UINT8, {2, 3}, {1, 2, 3});
  nibbles.set_data_type(TensorProto::UINT4);
  EXPECT_EQ(views.slice(views.of(nibbles), 0, 1, 1), kNone);
  EXPECT_EQ(views.join({views.of(nibbles), views.of(nibbles)}, 1), kNone);
}

TEST(WeightViews, PackSixBitFloats) {
  for (const int count : {5, 70'001}) {
    onnx::ModelProto raw = parse("g (float x, uint8[1] w0) => (y) { y = custom.Op (x, w0) }");
    TensorProto& weight = *raw.mutable_graph()->mutable_initializer(0);
    weight.set_data_type(kFloat6E2M3);
    weight.set_dims(0, count);
    weight.clear_raw_data();
    for (int i = 0; i < count; ++i) weight.add_int32_data(i % 4 + 1);
    onnx::ModelProto typed = raw;

    weight.clear_int32_data();
    for (int i = 0; i < count / 4; ++i) *weight.mutable_raw_data() += "\x81\x30\x10";
    *weight.mutable_raw_data() += '\x01';
    EXPECT_THAT(verdict(raw, typed), is_proven());
    typed.mutable_graph()->mutable_initializer(0)->set_int32_data(count - 1, 33);
    EXPECT_THAT(verdict(raw, typed), differs("weight 'w0'"));
  }
}

TEST(WeightViews, ReadAWeightAlikeHoweverItIsStored) {
  const onnx::ModelProto raw = parse("g (int8[400, 300] x, int8[400, 300] w0) => (y) { y = Add (x, w0) }");
  onnx::ModelProto varints = raw;
  TensorProto& weight = *varints.mutable_graph()->mutable_initializer(0);
  for (const char byte : weight.raw_data()) weight.add_int32_data(static_cast<int8_t>(byte));
  weight.clear_raw_data();

  const fs::path external = save_external(raw);
  EXPECT_THAT(verdict_of(prove(external, save(raw))), is_proven());
  EXPECT_THAT(verdict_of(prove(external, save(varints))), is_proven());
  weight.set_int32_data(110'000, weight.int32_data(110'000) ^ 1);
  EXPECT_THAT(verdict_of(prove(external, save(varints))), differs("first at byte 110000"));
}

}  // namespace
}  // namespace onnxsplit::test
