#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// How many pieces of `w` the first of two shards holds, by a plan that starts the second at `start`.
size_t pieces_before(const fs::path& source, const std::string& first, const std::string& start) {
  const std::string plan = fmt::format(R"({{"format_version": 1, "split_assignments": {{}},
    "shard_starts": {{"{}": 0, "{}": 1}}, "settings": {{"divided": {{"w": 3300}}}}}})",
                                       first, start);
  const onnx::ModelProto shard = split_and_prove(source, {.assignments = plan}).proto(0);
  return std::ranges::count_if(shard.graph().initializer(), [](const TensorProto& tensor) {
    return tensor.name().starts_with("w_piece");
  });
}

TEST(FormerPieces, LeaveTheSamePiecesOfATableOnEachSide) {
  const fs::path source =
      save("g (int64[n] ids, float[300, 8] w) => (float[n, 8] y) { e = Gather (w, ids)  y = Relu (e) }");
  const std::map<std::string, size_t> expected = {{"e_Greater_piece0", 0},
                                                  {"e_Unsqueeze_piece0", 1},
                                                  {"e_Where_piece0_", 1},
                                                  {"e_Less_piece1", 1},
                                                  {"e_Or_piece1", 1},
                                                  {"e_Where_piece1", 1},
                                                  {"e_piece1", 1},
                                                  {"e_Where_piece1_", 2},
                                                  {"e_Mul_piece1", 2},
                                                  {"e_Sub_piece2", 2},
                                                  {"e", 3}};
  for (const auto& [start, count] : expected)
    EXPECT_EQ(pieces_before(source, "e_Less", start), count) << start;
  EXPECT_THAT(error_of([&] { pieces_before(source, "e_Less", "e_Or_piece3"); }),
              HasSubstr("does not compute"));
}

TEST(FormerPieces, LeaveTheSamePiecesOfAQuantizedProductOnEachSide) {
  const std::string head =
      "g (uint8[n, 64] x, uint8[64, 96] w) => (uint8[n, 96] y) <float s = {0.5}, uint8 z = {3}> {";
  const fs::path grouped = save(head + R"(a = DequantizeLinear (x, s, z)  v = DequantizeLinear (w, s, z)
    p = MatMul (a, v)  r = Relu (p)  y = QuantizeLinear (r, s, z) })");
  EXPECT_EQ(pieces_before(grouped, "p_piece0", "p_piece1"), 1);
  EXPECT_EQ(pieces_before(grouped, "p_piece0", "p"), 2);
  EXPECT_EQ(pieces_before(save(head + "y = QLinearMatMul (x, s, z, w, s, z, s, z) }"), "y_piece0", "y"), 2);
}

TEST(FormerPieces, MayHaveBeenTakenForLayers) {
  const fs::path source =
      save("g (int64[n] ids, float[2500, 1] w) => (float[n, 1] y) { y = Gather (w, ids) }");
  const Split split = split_only(
      source, {.assignments = R"({"repeat.0": 0, "repeat.1": 1})", .settings = {.max_tensor_size = 3000}});
  EXPECT_THAT(split.manifest.shards, SizeIs(2));
  for (const ShardSummary& shard : split.manifest.shards) EXPECT_NEAR(shard.weight_bytes, 5000, 100);
}

}  // namespace
}  // namespace onnxsplit::test
