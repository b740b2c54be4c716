#include "genai/pipeline.h"

#include <algorithm>

#include "base/messages.h"
#include "genai/config.h"
#include "genai/files.h"
#include "genai/limits.h"
#include "genai/static_pipeline.h"
#include "manifest/manifest.h"

namespace onnxsplit {
namespace {

Json stage_of(const ShardSummary& shard, const Json& decoder) {
  const auto name = [](const Tensor& tensor) { return tensor.name; };
  Json stage = {{"filename", shard.file},
                {"inputs", json_array(shard.inputs, name)},
                {"outputs", json_array(shard.outputs, name)}};
  // A stage falls back on the decoder's session options, but not on these.
  if (decoder.contains("run_options")) stage["run_options"] = decoder["run_options"];
  return stage;
}

/// GenAI skips such a stage for all windows of a prompt but the last.
bool is_head(const ShardSummary& shard, const Json& config) {
  return shard.outputs.size() == 1 && Bindings(config).role_of(shard.outputs.front().name) == "logits";
}

Json stages_of(const Manifest& manifest, const Json& config) {
  const bool is_static = !manifest.variants.empty();
  std::vector<Variant> variants = variants_of(manifest);
  // GenAI goes by the first stage that declares the logits, and would take those of one token for pruned.
  if (is_static && window_of(variants.front(), config) == 1) std::ranges::reverse(variants);

  Json stages;
  for (const Variant& variant : variants) {
    for (const ShardSummary& shard : variant.shards) {
      Json& stage = stages[fs::path(shard.file).stem().string()];
      stage = stage_of(shard, config.at("model").at("decoder"));
      if (!is_static) continue;
      stage[&variant == &variants.front() ? "run_on_token_gen" : "run_on_prompt"] = false;
      if (is_head(shard, config)) stage["is_lm_head"] = true;
    }
  }
  return stages;
}

Json pipeline_config(const Model& model, const Manifest& manifest, Json config) {
  const Json stages = stages_of(manifest, config);
  if (!manifest.variants.empty()) configure_static_pipeline(model, manifest, config);

  Json& decoder = config.at("model").at("decoder");
  decoder.erase("filename");
  decoder["pipeline"] = Json::array({stages});
  config["model"]["type"] = "decoder-pipeline";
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

void add_genai_pipeline(Result& result, const Model& model, const fs::path& config, const fs::path& folder,
                        const Observer& observer) {
  if (same_file(config, folder / kGenaiConfigName))
    fail<FileError>(
        "the pipeline's config would replace {}; choose another folder with {}, or rename that file",
        config.string(), option("output"));

  std::set<std::string> side_files;
  reading_genai_config(config, [&] {
    Json source = read_genai_json(config);
    Json pipeline = pipeline_config(model, result.manifest, source);
    require_runnable_pipeline(result.manifest, source);
    side_files = genai_side_files(config, source, observer);
    if (!result.manifest.variants.empty()) {
      choose_pad_token(config, pipeline, observer);
      warn_of_static_differences(pipeline, observer);
      source["model"]["decoder"].erase("sliding_window");  // the pipeline has its own
    }
    warn_of_pipeline_differences(source, number_at(pipeline, "/model/context_length", INT64_MAX), observer);
    add_file(result, kGenaiConfigName, pipeline.dump(4) + "\n");
  });

  const bool is_in_place = same_file(folder_of(config), folder);
  for (const std::string& name : side_files)
    if (!is_in_place || came_with_earlier_result(folder, name))
      add_file(result, name, read_file(folder_of(config) / name, kMaxSideFileBytes));
}

}  // namespace onnxsplit
