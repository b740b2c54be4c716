#include "onnxsplit/prove.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Three layers, each of which adds `side` to its hidden state.
fs::path layers_that_add(const std::string& side) {
  std::string layers;
  for (int i = 0; i < 3; ++i)
    layers += fmt::format(
        R"(["/h.{0}/MatMul"] p{0} = MatMul (h{0}, w{0})  ["/h.{0}/Add"] h{1} = Add (p{0}, side)  )", i,
        i + 1);
  return save(fmt::format(
      R"(g (int64[b, n] ids, int64[b, n] mask, float[32, 16] w9, float[9, 16] w8, float[16, 16] w0, float[16, 16] w1, float[16, 16] w2)
      => (float[b, n, 16] h3) <int64[1] last = {{2}}, int64 zero = {{0}}, int64 one = {{1}}> {{
    h0 = Gather (w9, ids)  real = Cast <to = 1> (mask)  column = Unsqueeze (real, last)  {}  {} }})",
      side, layers));
}

const SplitOptions kRecomputing = {.num_splits = 3, .settings = {.recompute = true}};

TEST(SideTables, AreWorkedOutInEachShard) {
  for (const char* side : {"side = Neg (column)",
                           "flat = Flatten <axis = 0> (column)  kept = Unique (flat)  count = Size (kept)  "
                           "scale = Cast <to = 1> (count)  top = ReduceMax <keepdims = 0> (kept)  part = Div "
                           "(top, scale)  side = Mul (column, part)",
                           "size = Shape (h0)  length = Gather (size, one)  at = Range (zero, length, one)  "
                           "rows = Gather (w8, at)  side = Mul (rows, column)"}) {
    const fs::path model = layers_that_add(side);
    EXPECT_THAT(split_only(model, {.num_splits = 3}).crossing(2), SizeIs(2));

    const Split result = split_and_prove(model, kRecomputing);
    EXPECT_THAT(result.crossing(2), ElementsAre("float[b, n, 16] h2"));
    expect_same_results(result.folder / "split_2.onnx", run_source(model, {"h2"}));
  }
}

TEST(SideTables, AreNeverRandomNorALayersWork) {
  for (const char* side : {"noise = RandomUniformLike (column)  side = Neg (noise)", "side = Sigmoid (h0)",
                           "q = Gather (w8, mask)  side = MatMul (q, w0)"})
    EXPECT_THAT(split_only(layers_that_add(side), kRecomputing).crossing(2), Contains(HasSubstr(" side")))
        << side;
}

TEST(SideTables, CrossWhereAShardWouldHaveNothingElseToGive) {
  const Split result = split_and_prove(layers_that_add("side = Neg (column)"),
                                       {.cut_at = {"side"}, .settings = {.recompute = true}});
  EXPECT_THAT(result.crossing(1), ElementsAre("float[b, n, 1] side"));
}

TEST(SideTables, MeasureTheShardsOwnCacheIfItIsDeclaredAsTheFirstIs) {
  const auto with_second_cache = [](const std::string& length) {
    return save(R"(g (float[1, n, 4] x, float[1, old, 4] "past.0", float[1, )" + length +
                R"(, 4] "past.1", float[4, 4] w0, float[4, 4] w1)
      => (y, a, b) <int64 zero = {0}, int64 one = {1}> {
      size = Shape ("past.0")  count = Gather (size, one)  at = Range (zero, count, one)  real = Cast <to = 1> (at)  side = ReduceSum (real)
      ["/h.0/M"] p = MatMul (x, w0)  ["/h.0/A"] q = Add (p, side)  ["/h.0/C"] a = Concat <axis = 1> ("past.0", q)
      ["/h.1/M"] r = MatMul (q, w1)  ["/h.1/A"] y = Add (r, side)  ["/h.1/C"] b = Concat <axis = 1> ("past.1", y) })");
  };
  const auto taken = [](const Split& result) {
    Strings names;
    for (const ShardInput& input : result.manifest.shards.at(1).inputs)
      names.push_back(input.name + (input.only_measured ? " to measure" : ""));
    return names;
  };
  const SplitOptions options{.num_splits = 2, .settings = {.recompute = true}};

  const Split alike = split_and_prove(with_second_cache("old"), options);
  EXPECT_THAT(taken(alike), ElementsAre("past.1", "q"));
  EXPECT_THAT(prove(alike.source, alike.folder).conditions, ElementsAre("caches of equal length"));
  EXPECT_THAT(taken(split_and_prove(with_second_cache("window"), options)),
              ElementsAre("past.0 to measure", "past.1", "q"));
}

}  // namespace
}  // namespace onnxsplit::test
