#include "support/program.h"

namespace onnxsplit::test {
namespace {

TEST(Inputs, PathsMayHaveSpacesAndAccentsAndBeReadOnly) {
  const fs::path folder = folder_with_sample();
  const Outcome outcome =
      shell(R"(mkdir 'mes modèles' && mv model.onnx 'mes modèles/é 1.onnx' && chmod -R a-w 'mes modèles'
    onnxsplit 'mes modèles/é 1.onnx' -n 2 --weights external --verify; code=$?; chmod -R u+w .; exit $code)",
            folder);
  EXPECT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_TRUE(fs::exists(folder / "é 1_splits/split_1.onnx.data"));
}

TEST(Inputs, ThereMayBeMoreDataFilesThanOpenFiles) {
  const fs::path model = save_external(parse(Stack().layers("/h", 600, 32).text()), true);
  const Outcome outcome =
      shell("ulimit -n 64; onnxsplit model.onnx -n 2 -j 4 -o out && cat out/*.data | wc -c >size",
            folder_of(model));
  EXPECT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_EQ(std::stoi(contents(folder_of(model) / "size")), 1200 * 1024);
}

TEST(Inputs, AVariantMayHaveSpacesAndMustHaveAName) {
  const fs::path folder = folder_with_sample();
  EXPECT_THAT(shell("onnxsplit model.onnx -n 2 --variant 'one: batch_size = 1, sequence_length=1' --variant "
                    "two:batch_size=2",
                    folder)
                  .out,
              AllOf(HasSubstr("split_1.one.onnx"), HasSubstr("float[1, 1, "),
                    HasSubstr("Wrote 2 shards in 2 variants")));
  for (const char* text :
       {"batch_size=1", "one", "one:", "one:batch_size", "a/b:batch_size=1", "one:n=1,n=2"})
    EXPECT_EQ(shell(fmt::format("onnxsplit model.onnx -n 2 --variant {}", text), folder).code, 2) << text;
}

TEST(Inputs, APlanMayComeThroughAPipe) {
  EXPECT_THAT(shell("onnxsplit model.onnx --assignments <(onnxsplit model.onnx -n 3 --dry-run --json)",
                    folder_with_sample())
                  .out,
              HasSubstr("Wrote 3 shards"));
}

// A sanitizer reserves more address space than such a cap allows, so its builds leave this test out.
TEST(Inputs, WhatIsPastALimitIsRefusedUnderACapOnMemoryAndTime) {
  const auto run_capped = [](const std::string& text, const std::string& flags) {
    return shell("ulimit -v 600000 -t 10; onnxsplit model.onnx " + flags, folder_of(save(text)));
  };
  std::string doubling = "g (float x) => (float y) { y = custom.F0 (x) }";
  for (int level = 0; level < 60; ++level)
    doubling += fmt::format(
        R"( <domain: "custom", opset_import: ["custom" : 1]> F{0} (a) => (c) {{ b = custom.F{1} (a)  c = custom.F{1} (b) }})",
        level, level + 1);
  EXPECT_THAT(run_capped(doubling, "-n 1").err, HasSubstr("more than the limit of 5000000 nodes"));
  EXPECT_THAT(run_capped(Stack().layers("/h", 2).text(), "--assignments /dev/zero").err,
              HasSubstr("past the limit of 67.1 MB"));

  std::string loops = "r30 = Concat <axis = 0> (v30, x)";
  for (int level = 30; level > 0; --level)
    loops = fmt::format(R"(r{0} = Loop (m, "", x) <body = b (i{1}, c{1}, v{1}) => (c{1}, r{1}) {{ {2} }}>)",
                        level - 1, level, loops);
  EXPECT_EQ(run_capped("g (float[n] x, int64 m) => (float[?] r0) { " + loops + " }", "-n 1").code, 0);

  Stack squares;
  squares.op("", "Shape");
  for (int i = 0; i < 200; ++i) squares.op("", "Add", "one").op("", "Mul", squares.top());
  std::string text = squares.text();
  EXPECT_EQ(run_capped(text.insert(text.find('{'), "<int64 one = {1}>"), "-n 1").code, 0);
}

}  // namespace
}  // namespace onnxsplit::test
