#include "support/splitting.h"

#include "onnxsplit/check.h"
#include "onnxsplit/prove.h"
#include "onnxsplit/verify.h"

namespace onnxsplit::test {

Strings Split::crossing(size_t shard) const {
  Strings tensors;
  for (const ShardInput& input : manifest.shards.at(shard).inputs)
    if (input.from) tensors.push_back(describe_type(input) + " " + input.name);
  return tensors;
}

Strings Split::ops(size_t shard) const {
  Strings ops;
  const onnx::ModelProto model = proto(shard);
  for (const onnx::NodeProto& node : model.graph().node()) ops.push_back(node.op_type());
  return ops;
}

std::vector<size_t> Split::layer_counts() const {
  std::vector<size_t> counts;
  counts.reserve(manifest.shards.size());
  for (const ShardSummary& shard : manifest.shards) counts.push_back(shard.layers.size());
  return counts;
}

onnx::ModelProto Split::proto(size_t shard) const {
  return read_proto(folder / manifest.shards.at(shard).file);
}

Split split_only(const fs::path& source, const SplitOptions& options) {
  Split result{.source = source, .folder = scratch("out")};
  result.manifest = split(source, result.folder, options,
                          {.warning = [&](const std::string& text) { result.warnings.push_back(text); }});
  return result;
}

Split split_and_prove(const fs::path& source, const SplitOptions& options) {
  Split result = split_only(source, options);
  EXPECT_THAT(check(result.folder).faults, IsEmpty());
  const ProveReport proof = prove(source, result.folder);
  EXPECT_TRUE(proof.ok) << to_json(proof);
  const VerifyReport report = verify(source, result.folder);
  EXPECT_TRUE(report.ok) << to_json(report);
  auto files = snapshot(result.folder);
  auto again = snapshot(split_only(source, {.assignments = files.at("manifest.json")}).folder);
  for (const std::string& name : options.genai_config.empty() ? Strings() : result.manifest.extra_files)
    files.erase(name);
  files.erase("manifest.json");
  again.erase("manifest.json");
  EXPECT_TRUE(files == again) << "the manifest gives other shards: " << to_json(result.manifest);
  return result;
}

std::string split_error(const fs::path& source, const SplitOptions& options) {
  const fs::path folder = scratch("out");
  const std::string message = error_of([&] { split(source, folder, options); });
  EXPECT_FALSE(fs::exists(folder)) << "something was left behind";
  return message;
}

}  // namespace onnxsplit::test
