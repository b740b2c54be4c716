#include "onnxsplit/check.h"
#include "onnxsplit/extract.h"
#include "onnxsplit/merge.h"
#include "onnxsplit/shapes.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kHeldWeights = "holds weights of";

fs::path other_source() { return save_external(parse(Stack().layers("/h", 2, 64).text())); }

void extract_as(const fs::path& output, Weights weights = Weights::kExternal) {
  extract(other_source(), output, {.settings = {.weights = weights}});
}

/// A model with one weight, which lies at the start of `location`.
void save_reader(const fs::path& path, const std::string& location) {
  onnx::ModelProto model = read_proto(save_external(parse(Stack().linear("", 64).text())));
  model.mutable_graph()->mutable_initializer(0)->mutable_external_data(0)->set_value(location);
  save(model, path);
}

TEST(Neighbours, NoCommandReplacesTheirDataFile) {
  const fs::path source = other_source();
  const fs::path shards = split_only(source, {.num_splits = 2}).folder;
  const fs::path folder = scratch();
  const std::vector<std::pair<std::string, std::function<void()>>> runs = {
      {"a.onnx.data", [&] { extract(source, folder / "a.onnx", {}); }},
      {"b.onnx_data_1", [&] { extract(source, folder / "b.onnx", {.settings = {.max_file_size = 3000}}); }},
      {"c.onnx.data", [&] { merge({shards}, folder / "c.onnx", {}); }},
      {"d.onnx.data", [&] { shapes(source, {.output = folder / "d.onnx"}); }},
      {"e.onnx", [&] { extract_as(folder / "e.onnx", Weights::kEmbed); }},
      {"split_1.onnx.data", [&] { split(source, folder, {.num_splits = 2}); }},
      {"split_1.onnx", [&] { split(source, folder, {.num_splits = 2}); }},
      {"plan.html", [&] { split(source, folder, {.num_splits = 2, .report = folder / "plan.html"}); }}};

  for (const auto& [name, run] : runs) {
    run();
    run();  // over its own result
    save_reader(folder / "neighbour.onnx", name);
    const auto before = snapshot(folder);
    EXPECT_THAT(error_of(run), AllOf(HasSubstr(name + " " + kHeldWeights), HasSubstr("neighbour.onnx")));
    EXPECT_TRUE(snapshot(folder) == before) << name;
    fs::remove(folder / "neighbour.onnx");
  }
}

TEST(Neighbours, AreFoundHoweverTheySpellTheFile) {
  const fs::path above = scratch();
  const fs::path folder = above / "out";
  extract_as(folder / "model.onnx");
  fs::create_symlink("model.onnx.data", folder / "link");
  fs::create_symlink(folder / "link", folder / "link_to_link");
  fs::create_symlink(".", folder / "here");
  fs::create_symlink(folder, above / "alias");

  for (const auto& [reader, location] : {std::pair("out/a.onnx", "./model.onnx.data"),
                                         {"out/a.onnx", "link_to_link"},
                                         {"out/a.onnx", "here//model.onnx.data"},
                                         {"out/model.onnx.bak", "model.onnx.data"},
                                         {"a.onnx", "out/model.onnx.data"}}) {
    save_reader(above / reader, location);
    EXPECT_THAT(error_of([&] { extract_as(above / "alias/model.onnx"); }), HasSubstr(kHeldWeights))
        << location;
    fs::remove(above / reader);
  }
}

TEST(Neighbours, ThatLoseNothingStopNoRun) {
  const fs::path folder = scratch();
  extract_as(folder / "model.onnx");
  fs::create_symlink("model.onnx", folder / "latest.onnx");
  fs::create_symlink("circle.onnx", folder / "circle.onnx");
  write_file(folder / "broken.onnx", "not a model");
  save_reader(folder / "without_data.onnx", "gone/model.onnx.data");
  fs::create_hard_link(folder / "model.onnx.data", folder / "kept.data");
  save_reader(folder / "kept.onnx", "kept.data");

  const std::string kept = contents(folder / "kept.data");
  extract(sample_model(), folder / "model.onnx", {.settings = {.weights = Weights::kExternal}});
  EXPECT_THAT(check(folder / "latest.onnx").faults, IsEmpty());
  EXPECT_TRUE(contents(folder / "kept.data") == kept);
}

TEST(Neighbours, KeepWhatARerunWouldRemove) {
  const fs::path folder = split_only(other_source(), {.num_splits = 2}).folder;
  fs::copy(folder / "split_1.onnx", folder / "shard.onnx");
  split(sample_model(), folder, {.num_splits = 1});
  EXPECT_THAT(check(folder / "shard.onnx").faults, IsEmpty());

  extract(other_source(), folder / "model.onnx", {.settings = {.max_file_size = 3000}});
  fs::copy(folder / "model.onnx", folder / "copy.onnx");
  extract_as(folder / "model.onnx", Weights::kEmbed);
  EXPECT_THAT(check(folder / "copy.onnx").faults, IsEmpty());
}

TEST(Neighbours, AFileThatTheEarlierModelDoesNotReadIsNotOurs) {
  const fs::path output = scratch("model.onnx");
  for (const Weights weights : {Weights::kExternal, Weights::kEmbed, Weights::kExternal, Weights::kEmbed})
    extract_as(output, weights);
  EXPECT_THAT(snapshot(folder_of(output)), SizeIs(1));

  write_file(folder_of(output) / "model.onnx.data", "mine");
  EXPECT_THAT(error_of([&] { extract_as(output); }), HasSubstr("model.onnx.data is in the way"));
  extract_as(output, Weights::kEmbed);
  EXPECT_EQ(contents(folder_of(output) / "model.onnx.data"), "mine");
}

TEST(Neighbours, ShareASideFileOnlyWhileItStaysTheSame) {
  const fs::path source = save(R"(g (float[4] x) => (float[4] y) {
    y = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "context.bin"> (x) })");
  write_file(folder_of(source) / "context.bin", "first");
  const fs::path folder = scratch();
  for (const char* name : {"a.onnx", "b.onnx", "a.onnx"}) extract(source, folder / name, {});

  write_file(folder_of(source) / "context.bin", "other");
  EXPECT_THAT(error_of([&] { extract(source, folder / "a.onnx", {}); }), HasSubstr(kHeldWeights));
  EXPECT_EQ(contents(folder / "context.bin"), "first");
  fs::remove(folder / "b.onnx");
  extract(source, folder / "a.onnx", {});
  EXPECT_EQ(contents(folder / "context.bin"), "other");
}

}  // namespace
}  // namespace onnxsplit::test
