#include "write/copier.h"
#include "support/program.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Copier, AnyNumberOfJobsGivesTheSameBytes) {
  const auto files_with = [](unsigned jobs) {
    return snapshot(split_only(sample_model(),
                               {.num_splits = 8, .settings = {.weights = Weights::kExternal}, .jobs = jobs})
                        .folder);
  };
  EXPECT_TRUE(files_with(1) == files_with(7));
}

TEST(Copier, NamesThatTheDiskTakesForOneAreRefused) {
  const std::vector<OutputFile> files = {{"a.bin", FileLayout("1")},
                                         {kIsWindows ? "A.bin" : "a.bin", FileLayout("2")}};
  EXPECT_THAT(error_of([&] { write_files(files, scratch(), {}); }), HasSubstr("the case of letters"));
}

TEST(Copier, ATensorMaySpanBatches) {
  const fs::path model = save_external(parse(Stack().linear("", 3000).linear("", 3000).text()));
  const Split result = split_only(model, {.cut_at = {"t0"}, .jobs = 3});
  EXPECT_TRUE(contents(result.folder / "split_1.onnx.data") ==
              contents(folder_of(model) / "model.data").substr(96'000));
}

TEST(Copier, ASourceThatShrinksIsAnError) {
  const fs::path model = save_external(parse(Stack().layers("/h", 2, 64).text()));
  const fs::path folder = scratch("out");
  const Observer shrinker{
      .progress = [&](uint64_t, uint64_t) { fs::resize_file(folder_of(model) / "model.data", 3000); }};
  EXPECT_THAT(error_of([&] { split(model, folder, {.num_splits = 2, .jobs = 4}, shrinker); }),
              HasSubstr("model.data shrank"));
  EXPECT_FALSE(fs::exists(folder));
}

TEST(Copier, ASourceThatIsRewrittenIsAnError) {
  const fs::path model = folder_with_sample() / "model.onnx";
  const Observer toucher{
      .progress = [&](uint64_t, uint64_t) { std::filesystem::last_write_time(model, {}); }};
  EXPECT_THAT(error_of([&] { split(model, scratch(), {.num_splits = 2}, toucher); }),
              HasSubstr("changed while it was being read"));
}

}  // namespace
}  // namespace onnxsplit::test
