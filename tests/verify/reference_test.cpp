#include "onnxsplit/verify.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::string refusal_of(const fs::path& model) {
  return error_of([&] { verify(model, model); });
}

TEST(Reference, AModelThatDoesNotLoadIsNotBlamedOnItsInputs) {
  EXPECT_THAT(refusal_of(save("g (float[n] x) => (float[n] y) { y = Erfc (x) }")),
              AllOf(HasSubstr("cannot load"), HasSubstr("Erfc"), Not(HasSubstr("--inputs"))));
}

TEST(Reference, ARuntimeThatIsTooOldSaysHowToUseAnother) {
  const std::string text = "g (float[n] x) => (float[n] y) { y = Relu (x) }";
  onnx::ModelProto newer = parse(text);
  newer.set_ir_version(99);
  for (const fs::path& model : {save(newer), save(text, 99)})
    EXPECT_THAT(refusal_of(model), AllOf(HasSubstr("too old"), HasSubstr("ONNXSPLIT_ONNXRUNTIME")));
}

TEST(Reference, TriesOtherValuesWhereAnOutputIsAllNan) {
  const fs::path model =
      save("g (float[n] x) => (float y) { a = Log (x)  y = ReduceSum <keepdims = 0> (a) }");
  EXPECT_TRUE(verify(model, model).ok);
}

TEST(Reference, TriesOtherSizesWhereOnlyTheRuntimeObjectsAndThenAsks) {
  const auto model_for = [](int index) {
    return save(
        fmt::format("g (float[n] x) => (float y) <int64 i = {{{}}}> {{ e = Exp (x)  k = NonZero (e)  "
                    "f = Cast <to = 1> (k)  g = Squeeze (f)  y = Gather (g, i) }}",
                    index));
  };
  const fs::path reachable = model_for(1000);
  EXPECT_THAT(verify(reachable, reachable).runs[0].inputs, HasSubstr("n=1024"));

  const fs::path model = model_for(5000);
  EXPECT_THAT(refusal_of(model), HasSubstr("with --dim, or real inputs with --inputs"));
  EXPECT_TRUE(verify(model, model, {.dims = {{"n", 5001}}}).ok);
}

}  // namespace
}  // namespace onnxsplit::test
