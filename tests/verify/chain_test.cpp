#include "onnxsplit/verify.h"
#include "support/splitting.h"
#include "verify/npz.h"

namespace onnxsplit::test {
namespace {

Split four_with_data() {
  return split_only(sample_model(), {.num_splits = 4, .settings = {.weights = Weights::kExternal}});
}

TEST(Chain, NamesTheShardWithADamagedWeight) {
  const Split result = four_with_data();
  std::string data = contents(result.folder / "split_2.onnx.data");
  data[2] ^= 0x40;
  write_file(result.folder / "split_2.onnx.data", data);
  const VerifyReport report = verify(result.source, result.folder);
  EXPECT_FALSE(report.ok);
  EXPECT_EQ(report.runs[0].first_wrong_shard, 2U);
  EXPECT_THAT(report.runs[0].fault, HasSubstr("differs by up to"));
}

TEST(Chain, NamesTheFirstOfTwoSwappedShards) {
  for (const std::string ending : {".onnx", ".onnx.data"}) {
    const Split result = four_with_data();
    const fs::path first = result.folder / ("split_1" + ending);
    const fs::path second = result.folder / ("split_2" + ending);
    const std::string bytes = contents(first);
    fs::rename(second, first);
    write_file(second, bytes);
    EXPECT_EQ(verify(result.source, result.folder).runs[0].first_wrong_shard, 1U) << ending;
  }
}

/// Whether the shards match as they are on disk, with no need of the strict run.
bool matches_at_once(const Split& result) {
  Strings details;
  const Observer observer{.detail = [&](const std::string& text) {
    if (!text.starts_with("running ")) details.push_back(text);
  }};
  return verify(result.source, result.folder, {}, observer).ok && details.empty();
}

TEST(Chain, TheWholeModelRoundsFloat16WhereItCrossesACut) {
  // `a` is an output, crosses, and has a reader on its own side of the cut too.
  const std::string text = R"(g (float16[n, 64] x) => (float16[n, 64] a, float16[n, 64] y) {
    t = Tanh (x)  a = Exp (t)  b = Log (a)  c = Sqrt (a)  y = Mul (b, c) })";
  for (const int opset : {9, 21})
    EXPECT_TRUE(matches_at_once(split_only(save(text, opset), {.cut_at = {"b"}})));
}

TEST(Chain, NeverBlamesShardsForWhereTheRuntimeRounds) {
  const fs::path model = save(R"(g (float16[n, 64] x) => (float16[n, 64] y) {
    t = Exp (x)  wide = Cast <to = 1> (t)  narrow = Cast <to = 10> (wide)  u = Log (narrow)  v = Sum (u, x)  y = Tanh (v) })");
  for (const char* cut : {"t", "wide", "narrow", "u", "v"}) split_and_prove(model, {.cut_at = {cut}});
}

TEST(Chain, FindsASmallErrorInFloat16BesideALargeValue) {
  const auto model_with = [](const std::string& op) {
    return save(
        "g (float16[n, 2] x) => (float16[n, 2] y) <float[2] mask = {-10000, 0}> { a = Tanh (x)  b = " + op +
        " (a)  m = Cast <to = 10> (mask)  y = Add (b, m) }");
  };
  const VerifyReport report =
      verify(model_with("Tanh"), split_only(model_with("Sin"), {.cut_at = {"a"}}).folder);
  EXPECT_FALSE(report.ok);
  EXPECT_EQ(report.runs[0].first_wrong_shard, 1U);
}

TEST(Chain, BlamesNoShardPastATensorThatItCouldNotCompare) {
  const fs::path source = save("g (float[4] x) => (float[4] y) { a = Tanh (x)  b = Neg (a)  y = Abs (b) }");
  const fs::path changed = save(R"(g (float[4] x) => (float[4] y) <float s = {0.01}, int8 z = {0}> {
    a = Cos (x)  q = QuantizeLinear (a, s, z)  d = DequantizeLinear (q, s, z)  b = Neg (d)  y = Abs (b) })");
  const VerifyRun run = verify(source, split_only(changed, {.cut_at = {"a", "b"}}).folder).runs[0];
  EXPECT_EQ(run.first_wrong_shard, std::nullopt);
  EXPECT_THAT(run.fault,
              AllOf(HasSubstr("one of the shards 0 to 1"), HasSubstr("'q' could not be compared")));
}

TEST(Chain, GivesBothSidesTheSameNoise) {
  const auto model_with = [](const std::string& op) {
    return save(
        "g (float[n, 8] x) => (float[n, 8] y) { a = Neg (x)  b = Abs (a)  noise = RandomNormalLike (b)  y "
        "= " +
        op + " (b, noise) }");
  };
  const Split result = split_only(model_with("Add"), {.cut_at = {"b"}});
  EXPECT_TRUE(matches_at_once(result));
  EXPECT_FALSE(verify(model_with("Sub"), result.folder).ok);
}

TEST(Chain, TakesAToleranceForShardsThatWereChanged) {
  const auto model_with = [](const std::string& last) {
    return save("g (float[n] x) => (float[n] y) <float gain = {1.001}> { a = Neg (x)  " + last + " }");
  };
  const fs::path source = model_with("y = Abs (a)");
  const Split result = split_only(source, {.cut_at = {"a"}});
  const Split changed = split_only(model_with("b = Abs (a)  y = Mul (b, gain)"), {.cut_at = {"a"}});
  write_file(result.folder / "split_1.onnx", contents(changed.folder / "split_1.onnx"));

  EXPECT_EQ(verify(source, result.folder, {.rtol = 1e-4}).runs[0].first_wrong_shard, 1U);
  const VerifyReport report = verify(source, result.folder, {.rtol = 2e-3});
  EXPECT_TRUE(report.ok);
  EXPECT_THAT(to_json(report), HasSubstr("\"rtol\": 0.002"));
  EXPECT_THAT(error_of([&] { verify(source, result.folder, {.atol = -1}); }), HasSubstr("no tolerance"));
}

TEST(Chain, PassesOnTypesThatTheRuntimeNumbersDifferently) {
  const fs::path model =
      save("g (float[n] x) => (float[n] y) { a = Cast <to = 26> (x)  y = Cast <to = 1> (a) }", 25);
  EXPECT_THAT(split_and_prove(model, {.num_splits = 2}).crossing(1), ElementsAre("int2[n] a"));
}

TEST(Chain, OutputsWithNoValuesProveNothing) {
  for (const std::string last : {"y = Div (a, a)", "i = NonZero (a)  y = Cast <to = 1> (i)"}) {
    const std::string nodes = " { a = Sub (x, x)  " + last + " }";
    const Split alone = split_only(save("g (float[1, n] x) => (float[?, ?] y)" + nodes), {.cut_at = {"a"}});
    EXPECT_THAT(verify(alone.source, alone.folder).runs[0].fault, HasSubstr("'y' is empty or all NaN"));

    const Split among =
        split_only(save("g (float[1, n] x) => (float[1, n] a, float[?, ?] y)" + nodes), {.cut_at = {"a"}});
    Strings warnings;
    const Observer observer{.warning = [&](const std::string& text) { warnings.push_back(text); }};
    EXPECT_TRUE(verify(among.source, among.folder, {}, observer).ok);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("'y' is empty or all NaN")));
  }
}

TEST(Chain, RunsASourceWhoseShapesAreExternal) {
  onnx::ModelProto proto = parse(
      "g (float[n, 32] x, float[32, 32] w) => (float[?, 2] y) <int64[2] form = {0, 0}> { a = MatMul (x, w)  "
      "y = Reshape (a, form) }");
  *proto.mutable_graph()->mutable_initializer(0) = integer_tensor(TensorProto::INT64, {2}, {-1, 2});
  proto.mutable_graph()->mutable_initializer(0)->set_name("form");
  EXPECT_THAT(split_and_prove(save_external(proto), {.num_splits = 2}).crossing(1),
              ElementsAre("float[n, 32] a"));
}

TEST(Chain, SavesWhatEachShardWasFed) {
  const Split result =
      split_only(save("g (float[n] x) => (float[n] y) { a = Neg (x)  y = Relu (a) }"), {.num_splits = 2});
  const fs::path saved = scratch("saved");
  verify(result.source, result.folder, {.save_inputs = saved});
  EXPECT_EQ(read_npz(saved / "split_1.npz").at("a").at(1), -read_npz(saved / "split_0.npz").at("x").at(1));
  EXPECT_THAT(error_of([&] {
                verify(result.source, result.folder,
                       {.inputs = {saved / "split_0.npz"}, .save_inputs = saved});
              }),
              HasSubstr("would replace"));
}

}  // namespace
}  // namespace onnxsplit::test
