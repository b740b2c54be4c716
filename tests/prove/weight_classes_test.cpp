#include "prove/weight_classes.h"

#include <random>

#include "support/proving.h"

namespace onnxsplit::test {
namespace {

TEST(WeightClasses, AreExactForWeightsThatLookAlike) {
  const WeightStore store;
  proof::WeightViews views(store);
  proof::WeightClasses classes(views);

  // Each is zero but for two bytes, and is a slice so that equal ones are still two views.
  std::mt19937 random(1);
  std::vector<std::pair<std::string, proof::ViewId>> weights;
  for (int i = 0; i < 40; ++i) {
    std::string bytes(2000, '\0');
    bytes[300 + random() % 3] = 1;
    bytes[1997 + random() % 3] = 1;
    TensorProto tensor = integer_tensor(TensorProto::UINT8, {2001}, {});
    tensor.set_raw_data(bytes + static_cast<char>(i));
    weights.emplace_back(bytes, views.slice(views.of(tensor), 0, 0, 2000));
    classes.leader_of(weights.back().second);
  }

  EXPECT_FALSE(classes.confirm());
  EXPECT_TRUE(classes.confirm());
  for (const auto& [a_bytes, a] : weights)
    for (const auto& [b_bytes, b] : weights)
      ASSERT_EQ(classes.leader_of(a) == classes.leader_of(b), a_bytes == b_bytes);
}

TEST(WeightClasses, ReachTheLastByteOfALargeWeight) {
  onnx::ModelProto source = parse("g (uint8[1] x, uint8[1] w0) => (y) { y = Add (x, w0) }");
  TensorProto& weight = *source.mutable_graph()->mutable_initializer(0);
  weight.set_dims(0, 17'000'001);
  weight.mutable_raw_data()->resize(weight.dims(0));
  const fs::path saved = save(source);

  weight.mutable_raw_data()->back() = 1;
  EXPECT_THAT(verdict_of(prove(saved, save(source))), differs("first at byte 17000000"));
}

TEST(WeightClasses, TakeEqualWeightsForOneWhateverTheirNames) {
  onnx::ModelProto source = parse(
      "g (float[n, 64] x, float[64, 64] w0, float[64, 64] w1) => (y) { h = MatMul (x, w0) y = MatMul (h, w1) "
      "}");
  const onnx::ModelProto once =
      parse("g (float[n, 64] x, float[64, 64] w7) => (y) { h = MatMul (x, w7) y = MatMul (h, w7) }");
  EXPECT_THAT(verdict(source, once), differs("it has the values of 'w0'"));

  source.mutable_graph()->mutable_initializer(1)->set_raw_data(source.graph().initializer(0).raw_data());
  EXPECT_THAT(verdict(source, once), is_proven());
}

TEST(WeightClasses, DoNotReadWhatBothSidesTakeFromOnePlace) {
  const fs::path source =
      save_external(parse("g (float[n, 64] x, float[64, 64] w0) => (y) { y = MatMul (x, w0) }"));
  fs::copy_file(source, source.parent_path() / "twin.onnx");
  const ProveReport report = prove(source, source.parent_path() / "twin.onnx");
  EXPECT_TRUE(report.ok);
  EXPECT_EQ(report.compared_bytes, 0);
}

}  // namespace
}  // namespace onnxsplit::test
