#include "manifest/genai.h"

#include <algorithm>

#include "base/messages.h"
#include "manifest/json.h"
#include "manifest/manifest.h"

namespace onnxsplit {
namespace {

constexpr const char* kConfigName = "genai_config.json";
constexpr uint64_t kMaxTokenizerFileBytes = uint64_t{256} << 20;
constexpr std::array kTokenizerFiles = {"tokenizer.json",      "tokenizer_config.json",
                                        "tokenizer.model",     "special_tokens_map.json",
                                        "added_tokens.json",   "vocab.json",
                                        "vocab.txt",           "merges.txt",
                                        "chat_template.jinja", "chat_template.json"};

/// The runtime keeps the cache to itself: a later stage cannot read an output that it manages.
void require_runnable(const Manifest& manifest, const Json& decoder) {
  const std::string logits = decoder.value(Json::json_pointer("/outputs/logits"), "logits");
  bool has_logits = false;
  for (const ShardSummary& shard : manifest.shards) {
    for (const ShardOutput& output : shard.outputs) {
      has_logits |= output.name == logits;
      if (output.model_output && !output.to.empty())
        fail<PlanError>(
            "shard {} reads '{}', an output of the model, which a GenAI pipeline cannot pass on; cut between "
            "layers",
            output.to.front(), output.name);
    }
  }
  if (!has_logits)
    fail<PlanError>(
        "the GenAI config expects an output '{}', which this model lacks; give the model's own config",
        logits);
}

Json pipeline_config(const Manifest& manifest, Json config) {
  Json& model = config.at("model");
  Json& decoder = model.at("decoder");
  for (const char* other :
       {"encoder", "vision", "speech", "embedding", "mtp", "prefill_filename", "shared_initializers"})
    if (model.contains(other) || decoder.contains(other))
      fail<PlanError>(
          "the GenAI config has '{}', which needs files beside the shards; split without --genai-config",
          other);
  require_runnable(manifest, decoder);
  const auto name = [](const Tensor& tensor) { return tensor.name; };
  Json stages;
  for (const ShardSummary& shard : manifest.shards)
    stages[fs::path(shard.file).stem().string()] = {{"filename", shard.file},
                                                    {"inputs", json_array(shard.inputs, name)},
                                                    {"outputs", json_array(shard.outputs, name)}};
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
  constexpr int kMaxConfigDepth = 64;
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxConfigDepth)
      fail<PlanError>("{} nests deeper than the limit of {}; check that it is a GenAI config",
                      config.string(), kMaxConfigDepth);
    return true;
  };
  try {
    const Json pipeline =
        pipeline_config(result.manifest, Json::parse(read_file(config, kMaxPlanBytes), limit_depth));
    add_file(result, kConfigName, pipeline.dump(4) + "\n");
  } catch (const Json::exception& error) {
    fail<PlanError>("{} is not a GenAI decoder's config ({}); give the {} that came with the model",
                    config.string(), error.what(), kConfigName);
  }
  bool has_tokenizer = false;
  for (const char* name : kTokenizerFiles) {
    const fs::path source = folder_of(config) / name;
    if (!fs::is_regular_file(source)) continue;
    has_tokenizer = true;
    if (!same_file(folder_of(config), folder) || came_with_earlier_result(folder, name))
      add_file(result, name, read_file(source, kMaxTokenizerFileBytes));
  }
  if (!has_tokenizer)
    warn(observer, fmt::format("no tokenizer files lie beside {}; copy them to {} yourself", config.string(),
                               folder.string()));
}

}  // namespace onnxsplit
