#include "onnxsplit/merge.h"

#include "onnxsplit/check.h"
#include "support/merging.h"
#include "support/running.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

onnx::ModelProto merge_checked(const std::vector<fs::path>& sources,
                               const fs::path& output = scratch("merged.onnx")) {
  merge({sources.begin(), sources.end()}, output);
  EXPECT_THAT(check(output).faults, IsEmpty());
  return read_proto(output);
}

Strings names_of(const auto& items) {
  Strings names;
  for (const auto& item : items) names.push_back(item.name());
  return names;
}

/// Expects the merged model to give what the models give when they run in turn.
onnx::ModelProto merge_and_run(const std::vector<fs::path>& models, const std::string& equivalent) {
  const fs::path output = scratch("merged.onnx");
  onnx::ModelProto merged = merge_checked(models, output);
  expect_same_results(output, run_source(save(equivalent)));
  return merged;
}

TEST(Merge, ShardsGiveTheirSourceAgain) {
  const onnx::GraphProto source = read_proto(sample_model()).graph();
  for (const Weights weights : {Weights::kEmbed, Weights::kExternal}) {
    const fs::path output = scratch("merged.onnx");
    const Split shards = split_only(sample_model(), {.num_splits = 5, .settings = {.weights = weights}});
    const onnx::GraphProto merged = merge_checked({shards.folder}, output).graph();
    expect_same_results(output, run_source(sample_model()));
    EXPECT_EQ(names_of(merged.input()), names_of(source.input()));
    EXPECT_EQ(names_of(merged.output()), names_of(source.output()));
    EXPECT_EQ(merged.initializer_size(), source.initializer_size());
    EXPECT_EQ(fs::exists(output.string() + ".data"), weights == Weights::kExternal);
  }
}

TEST(Merge, WhatSeveralShardsHoldIsKeptOnce) {
  const fs::path model =
      save(R"(g (float[n, 32] x, float[2] unread, float[32, 32] w) => (float[n, 32] y, float[n, 32] a) {
    t = Transpose (w)  s = Shape (x)  ["/h.0/MatMul"] a = MatMul (x, t)  ["/h.0/Reshape"] b = Reshape (a, s)
    ["/h.1/MatMul"] c = MatMul (a, t)  ["/h.1/Sum"] d = Sum (b, c, x)  ["/h.1/Reshape"] y = Reshape (d, s) })");
  const fs::path output = scratch("merged.onnx");
  const onnx::GraphProto merged =
      merge_checked({split_only(model, {.num_splits = 2}).folder}, output).graph();
  expect_same_results(output, run_source(model));
  EXPECT_EQ(merged.node_size(), 7);
  EXPECT_EQ(merged.initializer_size(), 1);
  EXPECT_THAT(names_of(merged.input()), ElementsAre("x", "unread"));
  EXPECT_THAT(names_of(merged.output()), ElementsAre("y", "a"));
}

TEST(Merge, AWeightThatDiffersInOneBitIsKeptApart) {
  const Split shards = split_only(
      save(Stack().linear("", 32).linear("", 32, "tied.weight").linear("", 32, "tied.weight").text()),
      {.cut_at = {"t1"}});
  EXPECT_EQ(merge_checked({shards.folder}).graph().initializer_size(), 2);

  onnx::ModelProto edited = shards.proto(1);
  edited.mutable_graph()->mutable_initializer(0)->mutable_raw_data()->back() ^= 1;
  save(edited, shards.folder / "split_1.onnx");
  EXPECT_THAT(names_of(merge_checked({shards.folder}).graph().initializer()),
              ElementsAre("w0", "tied.weight", "tied.weight_1"));
}

TEST(Merge, ANameThatMeansTwoThingsIsRenamed) {
  merge_and_run(
      {save(
           R"(g (float[n] x) => (float[n] h) <float k = {2}> { ["n"] t = Mul (x, k)  z = Neg (t)  y = Abs (z)  h = Sin (y) })"),
       save(R"(g (float[n] h, float[n] z, bool c) => (float[n] y) <float k = {3}> { ["n"] t = Mul (h, k)
                   y = If (c) <then_branch = a () => (float[n] x) { x = Add (t, z) }, else_branch = b () => (float[n] x) { x = Neg (t) }> })")},
      R"(g (float[n] x, float[n] z, bool c) => (float[n] y) <float two = {2}, float three = {3}> {
                  a = Mul (x, two)  b = Abs (a)  h = Sin (b)  t = Mul (h, three)  y = Add (t, z) })");
}

TEST(Merge, FunctionsAreJoinedByWhatTheyDo) {
  const auto calling = [](const std::string& from, const std::string& to, const std::string& op) {
    return save(fmt::format(
        R"(<ir_version: 10, opset_import: ["" : 21, "f" : 1]> g (float[n] {0}) => (float[n] {1}) {{ {1} = f.Outer ({0}) }}
      <domain: "f", opset_import: ["f" : 1]> Outer (a) => (b) {{ b = f.Inner (a) }}
      <domain: "f", opset_import: ["" : 21]> Inner (a) => (b) {{ b = {2} (a) }})",
        from, to, op));
  };
  const onnx::ModelProto merged =
      merge_and_run({calling("x", "a", "Sin"), calling("a", "b", "Neg"), calling("b", "y", "Sin")},
                    "g (float[n] x) => (float[n] y) { a = Sin (x)  b = Neg (a)  y = Sin (b) }");
  EXPECT_EQ(merged.functions_size(), 4);
}

TEST(Merge, RandomOpsAreNeverTakenForOne) {
  const auto noisy = [](const std::string& output) {
    return save(fmt::format("g (float[4] x) => (float[4] {0}) {{ r = RandomNormalLike (x)  {0} = Neg (r) }}",
                            output));
  };
  EXPECT_EQ(merge_checked({noisy("a"), noisy("b")}).graph().node_size(), 4);
}

TEST(Merge, OldAndNewIrVersionsMix) {
  const std::string old =
      R"(<ir_version: 3, opset_import: ["" : 8]> g (float[n, 4] x, float[4, 4] w) => (float[n, 4] h) { h = MatMul (x, w) })";
  EXPECT_EQ(merge_checked({save(old)}).graph().input_size(), 2);
  EXPECT_EQ(merge_checked({save(old), save("g (float[n, 4] h) => (float[n, 4] y) { y = Neg (h) }", 8)})
                .graph()
                .input_size(),
            1);
}

TEST(Merge, AConflictNamesBothSides) {
  const fs::path first = save("g (float[n, 4] x) => (float[n, 4] h) { h = Neg (x) }", 13);
  const auto both = [&](const fs::path& second, const std::string& cause) {
    EXPECT_THAT(merge_error({first, second}),
                AllOf(HasSubstr(first.string()), HasSubstr(second.string()), HasSubstr(cause)));
  };
  both(save("g (double[n, 4] h) => (double[n, 4] y) { y = Neg (h) }", 13), "double[n, 4]");
  both(save("g (float[n, 5] h) => (float[n, 5] y) { y = Neg (h) }", 13), "float[n, 5]");
  both(save("g (float[n, 4] z) => (float[n, 4] x) { x = Neg (z) }", 13), "running order");
}

TEST(Merge, ADamagedFolderIsRefusedAndNoSourceIsReplaced) {
  const Split shards = split_only(save(Stack().layers("/h", 2).text()), {.num_splits = 2});
  const auto before = snapshot(shards.folder);
  for (const char* name : {"split_1.onnx", "manifest.json"})
    EXPECT_THAT(error_of([&] { merge({shards.folder}, shards.folder / name); }), HasSubstr("never changed"));
  EXPECT_TRUE(snapshot(shards.folder) == before);

  save(parse("g (float[n, 8] x) => (float[n, 8] other) { other = Neg (x) }"), shards.folder / "split_0.onnx");
  EXPECT_THAT(merge_error({shards.folder}), HasSubstr("no longer gives 't3'"));
  fs::remove(shards.folder / "split_0.onnx");
  EXPECT_THAT(merge_error({shards.folder}), HasSubstr("split_0.onnx"));
  EXPECT_THAT(merge_error({scratch()}), HasSubstr("has no manifest.json"));
}

TEST(Merge, NoFileOfAnyVariantIsReplaced) {
  Split shards = split_only(
      save(Stack().layers("/h", 2, 64).text()),
      {.num_splits = 2,
       .settings = {.weights = Weights::kExternal},
       .variants = {{.name = "one", .values = {{"n", "1"}}}, {.name = "two", .values = {{"n", "2"}}}}});
  shards.manifest.extra_files = {"notes.txt"};
  write_file(shards.folder / "notes.txt", "kept");
  write_file(shards.folder / "manifest.json", to_json(shards.manifest));

  const auto before = snapshot(shards.folder);
  const std::vector<fs::path> second = {shards.folder / "split_0.two.onnx",
                                        shards.folder / "split_1.two.onnx"};
  for (const std::vector<fs::path>& sources : {std::vector{shards.folder}, second})
    for (const auto& file : before)
      EXPECT_THAT(error_of([&] { merge({sources.begin(), sources.end()}, shards.folder / file.first); }),
                  HasSubstr("never changed"));
  EXPECT_TRUE(snapshot(shards.folder) == before);
}

}  // namespace
}  // namespace onnxsplit::test
