#include "manifest/genai.h"

#include <algorithm>

#include "base/messages.h"
#include "manifest/genai_files.h"
#include "manifest/genai_limits.h"
#include "manifest/manifest.h"

namespace onnxsplit {
namespace {

constexpr const char* kConfigName = "genai_config.json";
constexpr uint64_t kMaxSideFileBytes = uint64_t{256} << 20;

Json pipeline_config(const Manifest& manifest, Json config) {
  Json& model = config.at("model");
  Json& decoder = model.at("decoder");

  const auto name = [](const Tensor& tensor) { return tensor.name; };
  Json stages;
  for (const ShardSummary& shard : manifest.shards) {
    Json& stage = stages[fs::path(shard.file).stem().string()];
    stage = {{"filename", shard.file},
             {"inputs", json_array(shard.inputs, name)},
             {"outputs", json_array(shard.outputs, name)}};
    // A stage falls back on the decoder's session options, but not on these.
    if (decoder.contains("run_options")) stage["run_options"] = decoder["run_options"];
  }

  decoder.erase("filename");
  decoder["pipeline"] = Json::array({stages});
  model["type"] = "decoder-pipeline";
  return config;
}

/// Such a file goes with that result, unless the new one has it too.
bool came_with_earlier_result(const fs::path& folder, std::string_view name) {
  return fs::exists(folder / kManifestName) &&
         std::ranges::count(read_manifest(folder).extra_files, name) > 0;
}

void add_file(Result& result, const std::string& name, std::string_view bytes) {
  if (name == kManifestName || std::ranges::count(result.files, name, &OutputFile::name) > 0)
    fail<PlanError>("the GenAI config names a file '{}', and so does the result; rename that file", name);
  result.manifest.extra_files.push_back(name);
  result.files.push_back({.name = name, .contents = FileLayout(bytes)});
}

}  // namespace

void add_genai_pipeline(Result& result, const fs::path& config, const fs::path& folder,
                        const Observer& observer) {
  if (same_file(config, folder / kConfigName))
    fail<FileError>(
        "the pipeline's config would replace {}; choose another folder with -o, or rename that file",
        config.string());

  std::set<std::string> side_files;
  try {
    const Json source = read_genai_json(config);
    const Json pipeline = pipeline_config(result.manifest, source);
    require_runnable_pipeline(result.manifest, source);
    side_files = genai_side_files(config, source, observer);
    warn_of_pipeline_differences(source, observer);
    add_file(result, kConfigName, pipeline.dump(4) + "\n");
  } catch (const Json::exception& error) {
    fail<PlanError>("{} is not a GenAI decoder's config ({}); give the {} that came with the model",
                    config.string(), error.what(), kConfigName);
  }

  const bool is_in_place = same_file(folder_of(config), folder);
  for (const std::string& name : side_files)
    if (!is_in_place || came_with_earlier_result(folder, name))
      add_file(result, name, read_file(folder_of(config) / name, kMaxSideFileBytes));
}

}  // namespace onnxsplit
