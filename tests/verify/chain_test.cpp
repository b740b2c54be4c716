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

TEST(Chain, ForgivesRoundingOnlyAfterA16BitCut) {
  const auto model_with = [](const std::string& gain) {
    return save("g (float16[n] x, float[n] z) => (float16[n] y, float[n] v) <float gain = {" + gain +
                "}> { a = Tanh (x)  y = Exp (a)  v = Mul (z, gain) }");
  };
  const Split result = split_and_prove(model_with("1.0"), {.cut_at = {"a"}});
  EXPECT_THAT(verify(model_with("1.01"), result.folder).runs[0].fault, HasSubstr("'v' differs"));
}

TEST(Chain, PassesOnTypesThatTheRuntimeNumbersDifferently) {
  const fs::path model =
      save("g (float[n] x) => (float[n] y) { a = Cast <to = 26> (x)  y = Cast <to = 1> (a) }", 25);
  EXPECT_THAT(split_and_prove(model, {.num_splits = 2}).crossing(1), ElementsAre("int2[n] a"));
}

TEST(Chain, AnOutputOfNanProvesNothing) {
  const Split result = split_only(save("g (float[n] x) => (float[n] y) { a = Sub (x, x)  y = Div (a, a) }"),
                                  {.num_splits = 2});
  EXPECT_THAT(verify(result.source, result.folder).runs[0].fault, HasSubstr("all NaN"));
}

TEST(Chain, AsksForSizesThatItCannotGuess) {
  const Split result = split_only(save("g (float[1, 3, h, k] x, float[1, 3, 7, 7] w) => (float[1, 3, 7, 7] "
                                       "y) { a = Relu (x)  y = Add (a, w) }"),
                                  {.num_splits = 2});
  EXPECT_THAT(error_of([&] { verify(result.source, result.folder); }),
              HasSubstr("with --dim, or real inputs with --inputs"));
  EXPECT_TRUE(verify(result.source, result.folder, {.dims = {{"h", 7}, {"k", 7}}}).ok);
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
