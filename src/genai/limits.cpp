// GenAI runs a pipeline with other code than it runs a single model with, and that code can do less. What it
// cannot run is refused here, and what it runs differently gets a warning. docs/genai.md lists both.
#include "genai/limits.h"

#include <algorithm>

#include "base/messages.h"
#include "genai/config.h"

namespace onnxsplit {
namespace {

bool is_set(const Json& value) {
  return value.is_string() ? !value.get<std::string>().empty() : !value.empty();
}

void require_plain_decoder(const Json& config) {
  const auto refuse = [&](std::initializer_list<const char*> keys, std::string_view reason) {
    for (const char* key : keys)
      for (const char* parent : {"/", "/model/", "/model/decoder/"})
        if (is_set(setting(config, (std::string(parent) + key).c_str())))
          fail<PlanError>("the GenAI config has '{}', {}; split without {}, or take that key out", key,
                          reason, option("genai-config"));
  };
  refuse({"encoder", "vision", "speech", "embedding", "joiner", "mtp", "prefill_filename",
          "shared_initializers", "pipeline"},
         "which needs files beside the shards");
  refuse({"draft", "dflash2", "dspark"}, "and a pipeline cannot do speculative decoding");
  refuse({"engine"}, "and GenAI's engine cannot run a pipeline");

  for (const auto& [name, options] : providers_of(config))
    if (name == "dml" || name == "webgpu" || name == "nvtensorrtrtx")
      fail<PlanError>(
          "the GenAI config has the provider '{}', and a pipeline binds its tensors only on CPU, QNN and "
          "CUDA; "
          "give a config for one of those",
          name);
}

/// The runtime keeps what it binds to itself, so one stage cannot hand that to another.
void require_passable_cuts(const Manifest& manifest, const Bindings& bindings) {
  bool has_logits = false;
  for (const ShardSummary& shard : manifest.shards) {
    for (const ShardOutput& output : shard.outputs) {
      const std::string role = bindings.role_of(output.name);
      has_logits |= role == "logits";
      if (!role.empty() && !output.to.empty())
        fail<PlanError>(
            "shard {} reads '{}', which GenAI binds by name and a pipeline cannot pass on; cut between "
            "layers",
            output.to.front(), output.name);
    }
  }
  if (!has_logits)
    fail<PlanError>(
        "the GenAI config expects an output '{}', which this model lacks; give the model's own config",
        bindings.name_of("logits"));
}

/// The size that GenAI gives an axis on every step, or nothing if it changes from one to the next.
std::optional<int64_t> steady_size(const Json& config, bool is_cache, size_t axis) {
  if (axis == 0)
    return number_at(config, "/search/batch_size", 1) * number_at(config, "/search/num_beams", 1);
  if (!is_cache) return std::nullopt;
  if (axis == 1) return number_at(config, "/model/decoder/num_key_value_heads", 0);
  if (axis == 3) return number_at(config, "/model/decoder/head_size", 0);

  const bool has_one_buffer = setting(config, "/search/past_present_share_buffer") == true;
  if (!has_one_buffer) return std::nullopt;
  return number_at(config, "/search/max_length", number_at(config, "/model/context_length", 0));
}

void require_sizes_left_open(const Tensor& input, const std::string& role, const DimSizes& fixed,
                             const Json& config) {
  const bool is_cache = is_cache_role(role);
  const bool grows = is_cache || role == "input_ids" || role == "attention_mask" || role == "position_ids";
  if (!grows || !input.shape) return;

  for (size_t axis = 0; axis < input.shape->size(); ++axis) {
    const auto* size = std::get_if<int64_t>(&(*input.shape)[axis]);
    const bool was_fixed =
        size != nullptr && std::ranges::count(fixed, *size, &DimSizes::value_type::second) > 0;
    const std::optional<int64_t> given = steady_size(config, is_cache, axis);
    if (!was_fixed || given == *size || given == 0) continue;
    fail<PlanError>("with {}, '{}' is {}, but GenAI gives its axis {} {}; leave that dimension open",
                    option("dim"), input.name, describe_type(input), axis,
                    given ? fmt::format("the size {}", *given) : "another size on each step");
  }
}

void require_feedable_inputs(const Manifest& manifest, const Bindings& bindings, const Json& config) {
  for (const auto& [name, value] : manifest.settings.fixed_inputs)
    if (!bindings.role_of(name).empty())
      fail<PlanError>("GenAI sets '{}' on each step, so a pipeline cannot have it fixed; drop that {}", name,
                      option("fix-input"));

  for (const ShardSummary& shard : manifest.shards) {
    for (const ShardInput& input : shard.inputs) {
      const std::string role = bindings.role_of(input.name);
      const bool has_3d_positions = role == "position_ids" && input.shape && input.shape->size() == 3;
      if (role == "past_names" || has_3d_positions)
        fail<PlanError>(
            "GenAI can feed '{}', which is {}, only to a model of the type {}, and not to a pipeline; split "
            "without {}",
            input.name, describe_type(input), setting(config, "/model/type").dump(), option("genai-config"));
      if (manifest.variants.empty()) require_sizes_left_open(input, role, manifest.settings.dims, config);
    }
  }
}

/// These types switch to other rotary tables at a length, and GenAI then works their cache out anew.
std::optional<int64_t> cache_rebuilt_at(const Json& type) {
  if (type == "phi3" || type == "phimoe") return 4096;
  if (type == "phi3small") return 8192;
  return std::nullopt;
}

}  // namespace

void require_runnable_pipeline(const Manifest& manifest, const Json& config) {
  require_plain_decoder(config);
  const Bindings bindings(config);
  require_passable_cuts(manifest, bindings);
  require_feedable_inputs(manifest, bindings, config);
}

void warn_of_pipeline_differences(const Json& config, int64_t context_length, const Observer& observer) {
  const Json& type = setting(config, "/model/type");
  const std::optional<int64_t> length = cache_rebuilt_at(type);
  if (length && context_length > *length)
    warn(observer,
         fmt::format("GenAI rebuilds the cache of a {0} model when it passes {1} tokens, but not that of a "
                     "pipeline, which gives other tokens from there on; keep max_length within {1}",
                     type.get<std::string>(), *length));

  if (number_at(config, "/search/chunk_size", 0) > 0)
    warn(observer,
         "a GenAI pipeline ignores search.chunk_size: it takes a prompt in one piece, which needs more "
         "memory");

  if (const int64_t window = number_at(config, "/model/decoder/sliding_window/window_size", 0); window > 0)
    warn(observer,
         fmt::format("with a sliding_window, a GenAI pipeline fails on a batch whose prompts together pass "
                     "{} tokens, and one longer prompt may give other logits; run one prompt at a time",
                     window));

  for (const auto& [name, options] : providers_of(config)) {
    if (name != "cpu" && name != "qnn" && name != "cuda")
      warn(observer,
           fmt::format("a GenAI pipeline binds its tensors only on CPU, QNN and CUDA, so it may not run "
                       "with the provider '{}'",
                       name));
    if (setting(options, "/enable_cuda_graph") == "1")
      warn(observer,
           "enable_cuda_graph needs tensors that stay in place, and those between the stages of a GenAI "
           "pipeline do not; set it to 0");
  }

  explain(observer, "a GenAI pipeline cannot rewind");
}

}  // namespace onnxsplit
