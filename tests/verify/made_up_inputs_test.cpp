#include "verify/made_up_inputs.h"
#include "support/models.h"
#include "support/running.h"

namespace onnxsplit::test {
namespace {

Arrays made_up_for(const std::string& mask_length, const DimSizes& dims = {}) {
  const Model model = load(fmt::format(
      R"(g (int64[b, s] ids, int64[b, "{}"] attention_mask, int64[b, s] position_ids, float[b, 2, p, d] past_key, float[3, 8] w) => (y) {{
    e = Gather (w, ids)  y = MatMul (past_key, w) }})",
      mask_length));
  return make_up_inputs(model, infer_shapes(model, {.dims = dims}));
}

TEST(MadeUpInputs, TheMaskSpansTheCacheAndTheTokensHoweverItIsDeclared) {
  for (const char* length : {"p + s", "total", "other_past + other_new", "p + 1", "s"}) {
    const Arrays feed = made_up_for(length);
    const int64_t past = feed.at("past_key").dims[2];
    EXPECT_EQ(feed.at("attention_mask").dims[1], past + feed.at("ids").dims[1]) << length;
    EXPECT_EQ(feed.at("attention_mask").at(0), 1);
    EXPECT_EQ(feed.at("position_ids").at(0), past);
  }
  EXPECT_EQ(made_up_for("total", {{"total", 20}, {"s", 4}}).at("past_key").dims[2], 16);
}

TEST(MadeUpInputs, FitWhatReadsThem) {
  const Arrays feed = made_up_for("total", {{"s", 100}});
  std::set<double> ids;
  for (size_t i = 0; i < 100; ++i) ids.insert(feed.at("ids").at(i));
  EXPECT_THAT(ids, ElementsAre(0, 1, 2));
  EXPECT_EQ(feed.at("past_key").dims[3], 3);
  EXPECT_EQ(feed, made_up_for("total", {{"s", 100}}));
}

}  // namespace
}  // namespace onnxsplit::test
