#include "onnxsplit/check.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

Strings faults_after(const std::function<void(Split&)>& damage) {
  Split result = split_only(sample_model(), {.num_splits = 4, .settings = {.weights = Weights::kExternal}});
  damage(result);
  return check(result.folder).faults;
}

TEST(CheckFolder, FindsWhatDoesNotFit) {
  EXPECT_THAT(faults_after([](Split& s) { fs::remove(s.folder / "split_2.onnx"); }),
              ElementsAre("split_2.onnx: the file is missing"));
  EXPECT_THAT(faults_after([](Split& s) { fs::remove(s.folder / "manifest.json"); }),
              ElementsAre(HasSubstr("has no manifest.json")));
  EXPECT_THAT(faults_after([](Split& s) { fs::resize_file(s.folder / "split_1.onnx.data", 1'000); }),
              ElementsAre(HasSubstr("split_1.onnx.data")));
  EXPECT_THAT(faults_after([](Split& s) {
                write_file(s.folder / "split_1.onnx", contents(s.folder / "split_2.onnx"));
              }),
              Contains(HasSubstr("split_1.onnx: it lacks the input")));
  EXPECT_THAT(faults_after([](Split& s) {
                s.manifest.shards[1].inputs.back().from = 3;
                write_file(s.folder / "manifest.json", to_json(s.manifest));
              }),
              Contains(HasSubstr("from shard 3, which does not give it")));
}

/// The report on two shards, after the second was replaced by this graph.
CheckReport check_with_second(const std::string& text) {
  const Split result = split_only(save("g (float[n, 4] x) => (float[n, 4] y) { a = Neg (x)  y = Abs (a) }"),
                                  {.cut_at = {"a"}});
  save(parse(text), result.folder / "split_1.onnx");
  return check(result.folder);
}

TEST(CheckFolder, AcceptsAnEditedShardWhoseEdgesStillFit) {
  const std::string body = " { b = Abs (a)  y = Relu (b) }";
  const CheckReport renamed = check_with_second("g (float[m, 4] a) => (float[m, 4] y)" + body);
  EXPECT_THAT(renamed.faults, IsEmpty());
  EXPECT_THAT(renamed.warnings, ElementsAre(HasSubstr("'split_1.onnx' changed since the split")));

  for (const std::string type : {"float[1, 4]", "float[n, 5]", "float[n]", "float16[n, 4]"})
    EXPECT_THAT(check_with_second(fmt::format("g ({0} a) => ({0} y){1}", type, body)).faults,
                Contains(HasSubstr("its input 'a' is")))
        << type;
}

TEST(CheckFolder, WarnsOfAnEditedShardWithNewDataFiles) {
  const Split result = split_only(sample_model(), {.num_splits = 2});
  const fs::path edited = save_external(read_proto(result.folder / "split_1.onnx"));
  for (const fs::path& file : fs::list(folder_of(edited)))
    write_file(result.folder / (file == edited ? fs::path("split_1.onnx") : file.filename()), contents(file));
  const CheckReport report = check(result.folder);
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_THAT(report.warnings, Contains(HasSubstr("has other data files")));
}

TEST(CheckFolder, HoldsAnEditedShardToTheLimitOnSize) {
  const Split result =
      split_only(sample_model(), {.max_size = 150'000, .settings = {.weights = Weights::kExternal}});
  fs::resize_file(result.folder / "split_1.onnx.data", 1'000'000);
  EXPECT_THAT(check(result.folder).faults, ElementsAre(HasSubstr("the manifest's limit is 150000")));
}

}  // namespace
}  // namespace onnxsplit::test
