#include "manifest/manifest.h"
#include "onnxsplit/check.h"
#include "onnxsplit/prove.h"
#include "onnxsplit/verify.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Manifest, ADryRunGivesTheOneThatIsWritten) {
  const fs::path unused = scratch("out");
  const std::string planned = to_json(split(sample_model(), unused, {.num_splits = 3, .dry_run = true}));
  EXPECT_FALSE(fs::exists(unused));
  EXPECT_EQ(planned, contents(split_only(sample_model(), {.num_splits = 3}).folder / "manifest.json"));
}

TEST(Manifest, ReadsBackWhole) {
  const Split result =
      split_only(sample_model(), {.num_splits = 2,
                                  .separate_head = true,
                                  .settings = {.blocks = {"layers"}, .dims = {{"batch_size", 1}}}});
  EXPECT_EQ(to_json(read_manifest(result.folder)), to_json(result.manifest));
}

// tests/formats holds a result of each released format. Those files never change.
TEST(Manifest, AResultOfFormat1StillOpensAndIsMadeAgain) {
  const fs::path stored = repository("tests/formats/v1");
  EXPECT_THAT(check(stored / "splits").faults, IsEmpty());
  EXPECT_TRUE(verify(stored / "model.onnx", stored / "splits").ok);
  EXPECT_TRUE(prove(stored / "model.onnx", stored / "splits").ok);

  // The order of a file's fields may change from one release to the next.
  const auto files_in = [](const fs::path& folder) {
    auto files = snapshot(folder);
    files.erase("manifest.json");
    for (auto& [name, bytes] : files)
      if (name.ends_with(".onnx")) bytes = read_proto(folder / name).SerializeAsString();
    return files;
  };
  const Split again =
      split_only(stored / "model.onnx", {.assignments = (stored / "splits/manifest.json").string()});
  EXPECT_TRUE(files_in(again.folder) == files_in(stored / "splits"));
}

TEST(Manifest, EachStoredPlanGivesItsCutsAgain) {
  const auto cuts_of = [](const Manifest& manifest) {
    Strings cuts;
    for (const Variant& variant : variants_of(manifest)) {
      for (const ShardSummary& shard : variant.shards) {
        std::string& cut = cuts.emplace_back(fmt::format("{} holds {} bytes of {} and takes", shard.file,
                                                         shard.weight_bytes, fmt::join(shard.layers, ", ")));
        for (const ShardInput& input : shard.inputs) cut += " " + input.name + " " + describe_type(input);
      }
    }
    return cuts;
  };

  const std::map<std::string, std::string> plans = snapshot(repository("tests/formats/v1/plans"));
  ASSERT_GE(plans.size(), 6);
  for (const auto& [name, text] : plans) {
    const fs::path folder = scratch();
    write_file(folder / "manifest.json", text);
    const Split again = split_and_prove(repository("tests/formats/v1/model.onnx"),
                                        {.assignments = (folder / "manifest.json").string()});
    EXPECT_EQ(cuts_of(again.manifest), cuts_of(read_manifest(folder))) << name;
  }
}

}  // namespace
}  // namespace onnxsplit::test
