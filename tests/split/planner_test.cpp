#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// How often a dry run tells of a stage.
size_t runs_of(const std::string& stage, const fs::path& model, SplitOptions options) {
  size_t count = 0;
  options.dry_run = true;
  split(model, scratch(), options,
        {.detail = [&](const std::string& text) { count += text.starts_with(stage) ? 1 : 0; }});
  return count;
}

TEST(Planner, BuildsOnceWhereSumsSettleALimitAndAgainWhereTheyFallShort) {
  const fs::path model = save(Stack().layers("/h", 6).text());
  const Manifest halves = split_only(model, {.num_splits = 2}).manifest;
  const uint64_t half = std::max(halves.shards[0].file_bytes, halves.shards[1].file_bytes);

  EXPECT_EQ(runs_of("cutting", model, {.max_size = half}), 1);
  EXPECT_EQ(runs_of("cutting", model, {.max_size = half - 1}), 2);
  EXPECT_THAT(split_and_prove(model, {.max_size = half}).manifest.shards, SizeIs(2));
  EXPECT_THAT(split_and_prove(model, {.max_size = half - 1}).manifest.shards, SizeIs(3));
}

TEST(Planner, BuildsNoPlanWhereTheConstantsThatEachShardCopiesAreTooLarge) {
  std::string nodes = "c0 = Neg (k)  h0 = Neg (x) ";
  for (int index = 1; index <= 200; ++index)
    nodes += fmt::format("c{0} = Neg (c{1})  h{0} = Add (h{1}, c200) ", index, index - 1);
  const fs::path model = save("g (float[n] x) => (float[n] h200) <float[1] k = {1}> {" + nodes + "}");

  const Observer observer{
      .detail = [](const std::string& text) { EXPECT_THAT(text, Not(HasSubstr("cutting"))); }};
  EXPECT_THAT(error_of([&] { split(model, scratch(), {.max_size = 1000}, observer); }),
              HasSubstr("limit that works"));
}

TEST(Planner, AnalyzesEachVariantOnce) {
  const SplitOptions options{.num_splits = 2,
                             .variants = {{"a", {{"n", "1"}}}, {"b", {{"n", "2"}}}, {"c", {{"n", "3"}}}}};
  EXPECT_EQ(runs_of("finding shapes", save(Stack().layers("/h", 4).text()), options), 3);
}

}  // namespace
}  // namespace onnxsplit::test
