#include "onnxsplit/extract.h"

#include "onnxsplit/check.h"
#include "support/program.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

struct Extracted {
  fs::path path = scratch("part.onnx");
  WrittenModel model;
  Strings warnings;
  Strings inputs;
  Strings outputs;
};

Extracted extract_checked(const fs::path& source, const ExtractOptions& options) {
  Extracted result;
  result.model = extract(source, result.path, options,
                         {.warning = [&](const std::string& text) { result.warnings.push_back(text); }});
  for (const Tensor& input : result.model.inputs) result.inputs.push_back(input.name);
  for (const Tensor& output : result.model.outputs) result.outputs.push_back(output.name);
  EXPECT_THAT(check(result.path).faults, IsEmpty());
  return result;
}

/// Also expects that the part computes what the source does between the same tensors.
Extracted extract_and_run(const fs::path& source, const ExtractOptions& options) {
  Extracted result = extract_checked(source, options);
  const Model model = load_model(source);
  Strings inner;
  for (const Strings* names : {&result.inputs, &result.outputs}) {
    std::ranges::copy_if(*names, std::back_inserter(inner), [&](const std::string& name) {
      const Value& value = model.graph.values[model.graph.find(name)];
      return value.input == nullptr && value.output == nullptr;
    });
  }
  expect_same_results(result.path, run_source(source, inner));
  return result;
}

std::string extract_error(const fs::path& source, const ExtractOptions& options) {
  const fs::path output = scratch("folder/part.onnx");
  const std::string message = error_of([&] { extract(source, output, options); });
  EXPECT_FALSE(fs::exists(folder_of(output))) << "something was left behind";
  return message;
}

TEST(Extract, OneLayerHoldsOnlyItsOwnWeights) {
  const Extracted layer = extract_and_run(sample_model(), {.from = {"layers.5"}, .to = {"layers.5"}});
  EXPECT_THAT(layer.inputs, AllOf(Contains("/layers.4/Add_1_output_0"), Contains("past_key_values.5.key"),
                                  Not(Contains("past_key_values.4.key"))));
  EXPECT_THAT(layer.outputs,
              AllOf(SizeIs(3), Contains("present.5.value"), Contains("/layers.5/Add_1_output_0")));
  EXPECT_LT(layer.model.file_bytes, fs::file_size(sample_model()) / 7);
  EXPECT_EQ(describe_type(layer.model.outputs.back()), "float[batch_size, sequence_length, 32]");
}

TEST(Extract, SideInputsAreComputedFromTheModelsOwn) {
  const Extracted layer =
      extract_and_run(sample_model(), {.from = {"/layers.4/Add_1_output_0"}, .to = {"/layers.5/Add_1"}});
  EXPECT_EQ(layer.inputs.front(), "/layers.4/Add_1_output_0");
  EXPECT_THAT(layer.inputs, Contains("attention_mask"));
  EXPECT_LT(layer.model.file_bytes, fs::file_size(sample_model()) / 6);
}

TEST(Extract, WithNoEndItGivesTheOutputsThatFollow) {
  const Extracted tail = extract_and_run(sample_model(), {.from = {"layers.7"}});
  EXPECT_THAT(tail.outputs, ElementsAre("logits", "present.7.key", "present.7.value"));
  EXPECT_THAT(tail.warnings, ElementsAre(HasSubstr("'present.0.key'")));
}

TEST(Extract, AHoleNamesTheTensorAndItsReader) {
  const fs::path model = save(Stack().layers("/h", 3).text());
  EXPECT_THAT(extract_error(model, {.from = {"t5"}}), HasSubstr("Add node '/h.1/Add' needs 't3'"));
  EXPECT_THAT(extract_and_run(model, {.from = {"t5,t3"}}).inputs, ElementsAre("t5", "t3"));
  EXPECT_THAT(extract_and_run(model, {.from = {"t1"}}).inputs, ElementsAre("t1", "x"));
  EXPECT_THAT(extract_error(model, {.from = {"t7"}, .to = {"t3"}}),
              HasSubstr("'t3' is computed before --from"));
  EXPECT_THAT(
      extract_error(
          save("g (float[4] x) => (float[2] y) { a, b = Split <num_outputs = 2> (x)  y = Add (a, b) }"),
          {.from = {"a"}}),
      HasSubstr("another output"));
}

TEST(Extract, FollowsWhatASubgraphCaptures) {
  const fs::path model =
      save(R"(g (float[n, 4] x, bool c, float[4, 4] w) => (float[n, 4] y) { a = Relu (x)  b = Neg (a)
    i = If (c) <then_branch = t () => (float[n, 4] p) { p = MatMul (b, w) }, else_branch = e () => (float[n, 4] q) { q = Abs (a) }>
    y = Tanh (i) })");
  EXPECT_EQ(extract_and_run(model, {.from = {"a"}, .to = {"i"}}).model.nodes, 2U);
}

TEST(Extract, AWeightMayBecomeAnInputAndADeadTensorAnOutput) {
  const fs::path model =
      save("g (float[n, 4] x, float[4, 4] w) => (float[n, 4] y) { y = MatMul (x, w)  dead = Neg (y) }");
  const Extracted part = extract_and_run(model, {.from = {"w"}, .to = {"dead", "y"}});
  EXPECT_THAT(part.inputs, ElementsAre("w", "x"));
  EXPECT_THAT(part.outputs, ElementsAre("dead", "y"));
  EXPECT_EQ(part.model.weight_bytes, 0U);
}

TEST(Extract, WithNoEdgesItWritesTheWholeModelAgain) {
  const fs::path model = save("g (float[n] x, float[m] unread) => (float[n] y) { y = Neg (x) }");
  const Extracted whole =
      extract_checked(model, {.renames = {{"x", "y"}, {"y", "x"}}, .settings = {.dims = {{"n", 3}}}});
  EXPECT_THAT(whole.inputs, ElementsAre("y", "unread"));
  EXPECT_EQ(describe_type(whole.model.outputs.at(0)), "float[3]");
  EXPECT_THAT(extract_error(model, {.renames = {{"x", "y"}}}), HasSubstr("which is taken"));
  EXPECT_THAT(extract_error(model, {.renames = {{"unred", "z"}}}), HasSubstr("did you mean 'unread'"));
}

TEST(Extract, AnEdgeMayBeGivenItsType) {
  const fs::path model =
      save("g (float[n] x) => (float[?, ?] y) { a = custom.Op (x)  b = Transpose (a)  y = Neg (b) }");
  EXPECT_THAT(extract_error(model, {.from = {"a"}}), HasSubstr("'a:float[1,n]'"));
  EXPECT_EQ(
      describe_type(extract_checked(model, {.from = {"a:float[2,k]"}, .to = {"b,y"}}).model.outputs.at(0)),
      "float[k, 2]");
  EXPECT_THAT(extract_error(model, {.from = {"a:real[2]"}}), HasSubstr("cannot read the type"));
}

TEST(Extract, ReadsOnlyItsPartOfAModelOfAnySize) {
  const fs::path path =
      save_external(parse("g (float[n, 32] x, float[32, 32] w0, float[32, 32] w1) => (float[n, ?] y) { a = "
                          "MatMul (x, w0)  y = MatMul (a, w1) }"));
  onnx::ModelProto proto = read_proto(path);
  proto.mutable_graph()->mutable_initializer(1)->set_dims(1, 3'125'000'000);
  fs::resize_file(folder_of(save(proto, path)) / "model.data", 400'000'004'096);

  const Extracted part = extract_checked(path, {.to = {"a"}});
  EXPECT_THAT(part.model.data_files, ElementsAre("part.onnx.data"));
  EXPECT_EQ(part.model.weight_bytes, 4096U);
}

TEST(Extract, NeverReplacesItsSourceAndLeavesNothingOnAFullDisk) {
  const fs::path folder = folder_with_sample();
  const auto before = snapshot(folder);
  EXPECT_THAT(shell("onnxsplit extract model.onnx -o ./model.onnx --to layers.0", folder).err,
              HasSubstr("a file of the source model"));
  EXPECT_EQ(
      shell(with_fault("full-later") + "onnxsplit extract model.onnx -o part.onnx --weights external", folder)
          .code,
      1);
  EXPECT_EQ(shell("onnxsplit extract model.onnx -o .", folder).code, 2);
  EXPECT_TRUE(snapshot(folder) == before);
  EXPECT_THAT(shell("onnxsplit extract model.onnx -o part.onnx --to layers.0 --json", folder).out,
              HasSubstr(R"("file": "part.onnx")"));
}

}  // namespace
}  // namespace onnxsplit::test
