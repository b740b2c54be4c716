// GenAI pads a prompt to whole windows, and runs the prompt's stages once for each. Keys and values go into
// one buffer of a fixed length, and two numbers say how full that is. Nothing else knows of the padding, so
// any other input that follows the tokens, such as their positions, would be wrong.
#include "genai/static_pipeline.h"

#include <algorithm>
#include <set>

#include "genai/config.h"
#include "genai/files.h"
#include "genai/windows.h"
#include "plan/variant_list.h"
#include "rewrite/length_inputs.h"
#include "shapes/dim/dim_parser.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

std::string variant_option(const std::string& variant, const std::string* length_name, int length) {
  return spell({.name = "variant",
                .value = std::to_string(length),
                .keys = {variant, length_name != nullptr ? *length_name : "sequence_length"}});
}

/// An input that GenAI feeds. Each axis is a size, or the name by which a variant fixes it.
struct FedInput {
  std::string name;
  std::vector<Dimension> axes;
};

struct FedInputs {
  FedInput tokens;
  std::optional<FedInput> mask;
  std::vector<FedInput> caches;
  std::vector<FedInput> lengths;
};

FedInput describe_fed(const Model& model, const Symbols& symbols, size_t index, std::optional<size_t> rank) {
  const onnx::ValueInfoProto& declared = *model.graph.values[model.graph.inputs[index]].input;
  const Shape shape = symbols.input_types()[index].shape.value_or(Shape());
  if (shape.size() != rank.value_or(shape.size()))
    fail<PlanError>("'{}' is {}, but GenAI feeds it with {} axes; give the model's own config",
                    declared.name(), describe_type(describe_tensor("", declared.type())), rank.value_or(0));

  FedInput input{.name = declared.name()};
  for (const Dim& dim : shape) {
    const std::optional<int64_t> size = dim.constant();
    input.axes.push_back(size ? Dimension(*size) : symbols.spell(dim));
  }
  return input;
}

FedInputs find_fed_inputs(const Model& model, const LengthSource& source, const Settings& settings,
                          const Bindings& bindings) {
  const Symbols symbols(model, {}, false);
  FedInputs fed;
  for (size_t index = 0; index < model.graph.inputs.size(); ++index) {
    const Value& value = model.graph.values[model.graph.inputs[index]];
    const std::string name(value.name);
    const std::string role = bindings.role_of(name);
    if (role == "input_ids")
      fed.tokens = describe_fed(model, symbols, index, 2);
    else if (name == source.mask)
      fed.mask = describe_fed(model, symbols, index, 2);
    else if (is_cache_role(role))
      fed.caches.push_back(describe_fed(model, symbols, index, 4));
    else if (name == source.last_index || name == source.total_length)
      fed.lengths.push_back(describe_fed(model, symbols, index, std::nullopt));
    else if (!value.has_weight() && !settings.fixed_inputs.contains(name))
      fail<PlanError>(
          "a static GenAI pipeline is fed only tokens, a cache and its lengths, and this model also takes "
          "'{}'; export it without that input, or split without {}",
          name, option("genai-config"));
  }

  if (fed.tokens.name.empty() || fed.caches.empty())
    fail<PlanError>(
        "the GenAI config expects the inputs '{}' and '{}', which this model lacks; give its own config",
        bindings.name_of("input_ids"), bindings.name_of("past_key_names"));
  return fed;
}

std::optional<int64_t> size_of_axis(const FedInput& input, size_t axis, const DimSizes& dims) {
  if (const auto* size = std::get_if<int64_t>(&input.axes[axis])) return *size;
  const auto fixed = dims.find(std::get<std::string>(input.axes[axis]));
  return fixed == dims.end() ? std::nullopt : std::optional(fixed->second);
}

void fix_axis(const FedInput& input, size_t axis, int64_t size, std::string_view why, DimSizes& dims) {
  const auto* name = std::get_if<std::string>(&input.axes[axis]);
  if (name != nullptr) dims.try_emplace(*name, size);
  if (size_of_axis(input, axis, dims) == size) return;
  fail<PlanError>("axis {} of '{}' is {}, but GenAI makes it {}, {}; {}", axis, input.name,
                  size_of_axis(input, axis, dims).value_or(0), size, why,
                  name != nullptr ? fmt::format("give {}={}, or leave it out", *name, size)
                                  : "export the model with that axis open");
}

int64_t choose_cache_length(const FedInputs& fed, const std::vector<Variant>& variants, const Json& config,
                            const Observer& observer) {
  std::optional<int64_t> length;
  for (const Variant& variant : variants) {
    for (const FedInput& cache : fed.caches)
      length = std::max(length, size_of_axis(cache, kCacheAxis, variant.settings.dims));
    if (fed.mask) length = std::max(length, size_of_axis(*fed.mask, kTokenAxis, variant.settings.dims));
  }

  const int64_t context = number_at(config, "/model/context_length", INT64_MAX);
  if (length > context)
    fail<PlanError>("a cache of {} tokens is longer than the model's context of {}; make it shorter",
                    length.value_or(0), context);
  if (length) return *length;

  const int64_t usual = config.at("search").at("max_length");
  warn(observer,
       fmt::format("the cache holds {} tokens, the config's max_length; for another length add {}", usual,
                   spell({.name = "dim",
                          .value = "N",
                          .keys = {std::get<std::string>(fed.caches.front().axes[kCacheAxis])}})));
  return usual;
}

void fix_fed_sizes(const FedInputs& fed, int64_t cache_length, const Json& config, DimSizes& dims) {
  constexpr std::string_view kOnePrompt = "as it runs one prompt at a time";
  constexpr std::string_view kOneBuffer =
      "the length of the one buffer that both variants keep their cache in";
  fix_axis(fed.tokens, 0, 1, kOnePrompt, dims);
  for (const FedInput& input : fed.lengths)
    for (size_t axis = 0; axis < input.axes.size(); ++axis) fix_axis(input, axis, 1, kOnePrompt, dims);
  if (fed.mask) {
    fix_axis(*fed.mask, 0, 1, kOnePrompt, dims);
    fix_axis(*fed.mask, kTokenAxis, cache_length, kOneBuffer, dims);
  }

  const Json& decoder = config.at("model").at("decoder");
  for (const FedInput& cache : fed.caches) {
    fix_axis(cache, 0, 1, kOnePrompt, dims);
    fix_axis(cache, 1, decoder.at("num_key_value_heads"), "the config's num_key_value_heads", dims);
    fix_axis(cache, kCacheAxis, cache_length, kOneBuffer, dims);
    fix_axis(cache, 3, decoder.at("head_size"), "the config's head_size", dims);
  }
}

/// Returns the window.
int64_t require_prompt_and_token(const FedInputs& fed, const std::vector<Variant>& variants) {
  std::multiset<int64_t> windows;
  for (const Variant& variant : variants)
    windows.insert(size_of_axis(fed.tokens, kTokenAxis, variant.settings.dims).value_or(0));
  if (windows.size() == 2 && *windows.begin() == 1 && *windows.rbegin() > 1) return *windows.rbegin();

  const auto* name = std::get_if<std::string>(&fed.tokens.axes[kTokenAxis]);
  fail<PlanError>(
      "a static GenAI pipeline has two variants, one for a window of the prompt and one for a single token, "
      "as in {} and {}",
      variant_option("prefill", name, 64), variant_option("decode", name, 1));
}

void require_sliding_window_support(const Json& config) {
  if (number_at(config, "/search/batch_size", 1) * number_at(config, "/search/num_beams", 1) != 1)
    fail<PlanError>(
        "a static GenAI pipeline runs one sequence; set batch_size and num_beams to 1 in the config");
  if (providers_of(config).contains("cuda"))
    fail<PlanError>(
        "GenAI feeds a static pipeline only on CPU and QNN, not on CUDA; give a config for one of those");
}

/// A model that takes the two lengths itself is not rewritten, so its windows stay as they are.
void require_room_for_windows(const Model& model, int64_t cache_length) {
  for (const Node& node : model.graph.nodes)
    if (const int64_t least = least_cache_length(node); cache_length < least)
      fail<PlanError>("{} needs a cache of at least {} tokens, its sliding window; make the cache longer",
                      describe_node(*node.proto), least);
}

bool starts_or_ends_texts(const Json& model, const Json& token) {
  const auto is_listed = [&](const char* key) {
    const Json ids = model.value(key, Json());  // one id, or a list
    return std::find(ids.begin(), ids.end(), token) != ids.end();
  };
  return is_listed("bos_token_id") || is_listed("eos_token_id");
}

/// The size of an axis of the first input that has this role.
int64_t fed_size(const Variant& variant, const Json& config, const std::string& role, size_t axis) {
  const Bindings bindings(config);
  for (const ShardSummary& shard : variant.shards)
    for (const ShardInput& input : shard.inputs)
      if (input.shape && bindings.role_of(input.name) == role)
        return std::get<int64_t>(input.shape->at(axis));
  fail<PlanError>("no shard reads '{}'; give the model's own config", bindings.name_of(role));
}

}  // namespace

void fit_to_static_pipeline(const Model& model, const fs::path& path, std::vector<Variant>& variants,
                            const Observer& observer) {
  reading_genai_config(path, [&] {
    const Json config = read_genai_json(path);
    require_sliding_window_support(config);
    const LengthSource source = find_length_source(model);
    const FedInputs fed = find_fed_inputs(model, source, variants.front().settings, Bindings(config));

    // A misspelt name is the better error.
    for (const Variant& variant : variants)
      in_variant(variant.name, [&] { return Symbols(model, variant.settings.dims, false); });
    const int64_t window = require_prompt_and_token(fed, variants);
    const int64_t cache_length = choose_cache_length(fed, variants, config, observer);
    if (cache_length < window)
      fail<PlanError>("a window of {} tokens does not fit a cache of {}; make the cache longer", window,
                      cache_length);

    for (Variant& variant : variants) {
      in_variant(variant.name, [&] { fix_fed_sizes(fed, cache_length, config, variant.settings.dims); });
      variant.settings.length_inputs = fed.mask.has_value();
    }
    if (!fed.mask) require_room_for_windows(model, cache_length);

    // The check opens the sizes again, so only fixed inputs can make the variants differ in it.
    const FixedLength fixed{.mask = source.mask, .cache_length = cache_length};
    require_same_in_windows(model, variants.front().settings, Bindings(config), fixed, observer);
    if (variants.front().settings.fixed_inputs != variants.back().settings.fixed_inputs)
      require_same_in_windows(model, variants.back().settings, Bindings(config), fixed, observer);
  });
}

int64_t window_of(const Variant& variant, const Json& config) {
  return fed_size(variant, config, "input_ids", kTokenAxis);
}

void configure_static_pipeline(const Model& model, const Manifest& manifest, Json& config) {
  const int64_t window =
      std::max(window_of(manifest.variants.front(), config), window_of(manifest.variants.back(), config));
  const int64_t cache_length = fed_size(manifest.variants.front(), config, "past_key_names", kCacheAxis);
  const LengthSource source = find_length_source(model);

  Json& decoder = config["model"]["decoder"];
  decoder["inputs"]["past_sequence_length"] = source.last_index;
  decoder["inputs"]["total_sequence_length"] = source.total_length;
  decoder["sliding_window"] = {
      {"window_size", window}, {"pad_value", 0}, {"alignment", "left"}, {"slide_key_value_cache", false}};
  config["model"]["context_length"] = cache_length;
  config["search"]["max_length"] = cache_length;
  config["search"]["past_present_share_buffer"] = true;
}

// GenAI takes the first pad token in a prompt for its end, and many models pad with the token that ends each
// turn of a chat. A tokenizer that works on bytes never gives its token for unknown text.
void choose_pad_token(const fs::path& path, Json& config, const Observer& observer) {
  Json& model = config["model"];
  const Json pad = model.value("pad_token_id", Json());
  if (!starts_or_ends_texts(model, pad)) return;

  const std::optional<int64_t> unknown = unknown_token_id(path, config);
  if (unknown && !starts_or_ends_texts(model, *unknown))
    model["pad_token_id"] = *unknown;
  else
    warn(observer,
         fmt::format(
             "GenAI ends a static pipeline's prompt at the first pad token, and {} also starts or ends a "
             "text; if your prompts hold it, set pad_token_id in the new config to a token that they lack",
             pad.dump()));
}

void warn_of_static_differences(const Json& config, const Observer& observer) {
  warn(observer,
       fmt::format("a static GenAI pipeline may give other tokens than its source for a prompt of one token, "
                   "for a second prompt on the same generator, and for a prompt that holds the pad token {}; "
                   "give each prompt a new generator",
                   number_at(config, "/model/pad_token_id", 0)));

  for (const auto& [key, neutral] :
       {std::pair("min_length", 0), {"no_repeat_ngram_size", 0}, {"repetition_penalty", 1}})
    if (config.at("search").value(key, Json(neutral)) != neutral)
      warn(observer,
           fmt::format(
               "search.{} takes the padding of a static pipeline's prompt for text, so it may give other "
               "tokens; set it to {} if they must be the same",
               key, neutral));
}

}  // namespace onnxsplit
