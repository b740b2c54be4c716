#include "onnxsplit/verify.h"
#include "support/running.h"
#include "support/splitting.h"
#include "verify/npz.h"

namespace onnxsplit::test {
namespace {

Arrays values_for(const std::string& text) {
  const Model model = load(text);
  return make_up_inputs(model, infer_shapes(model));
}

TEST(InputValues, AttentionGetsTheLengthsThatItsCacheAndTokensHave) {
  const auto lengths_for = [](const std::string& past, const std::string& present) {
    const Arrays feed = values_for(fmt::format(R"(<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
      g (float[b, s, 48] q, float[b, 1, {0}, 16] past_k, float[b, 1, {0}, 16] past_v, int32[b, 1] past_seq_len, int32 total_seq_len)
      => (y, float[b, 1, {1}, 16] k, float[b, 1, {1}, 16] v) {{
        y, k, v = com.microsoft.GroupQueryAttention <num_heads = 1, kv_num_heads = 1> (q, , , past_k, past_v, past_seq_len, total_seq_len) }})",
                                               past, present));
    return std::pair(feed.at("past_seq_len").at(0), feed.at("total_seq_len").at(0));
  };
  EXPECT_EQ(lengths_for("p", "t"), std::pair(7.0, 8.0));
  EXPECT_EQ(lengths_for("64", "64"), std::pair(63.0, 64.0));
}

TEST(InputValues, AudioGetsARateAndAStateOfItsBatch) {
  const Arrays feed = values_for("g (float[?, ?] x, float[2, ?, 8] state, int64 sr) => (y) { y = Relu (x) }");
  EXPECT_EQ(feed.at("sr").at(0), 16000);
  EXPECT_THAT(feed.at("x").dims, ElementsAre(2, 512));
  EXPECT_THAT(feed.at("state").dims, ElementsAre(2, 2, 8));
}

TEST(InputValues, StringsAreThoseThatTheModelKnowsAndSurviveAFile) {
  const Split result = split_only(save(R"(<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 2]>
    g (string[n] city) => (float[n] y) { same = Identity (city)
      k = ai.onnx.ml.LabelEncoder <keys_strings = ["Oslo", "Łódź"], values_floats = [1.0, 2.0]> (same)  y = Neg (k) })"),
                                  {.cut_at = {"same"}});
  const fs::path saved = scratch("saved");
  EXPECT_TRUE(verify(result.source, result.folder, {.dims = {{"n", 20}}, .save_inputs = saved}).ok);

  const Strings words = read_npz(saved / "split_1.npz").at("same").strings;
  EXPECT_THAT(std::set(words.begin(), words.end()), ElementsAre("Oslo", "Łódź"));
  EXPECT_TRUE(verify(result.source, result.folder, {.inputs = {saved / "split_0.npz"}}).ok);
}

}  // namespace
}  // namespace onnxsplit::test
