// What a variant fixes outranks --dim and --fix-input, and those outrank what a manifest records.
#include "plan/variant_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <set>

#include "plan/settings.h"
#include "shapes/symbols.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxVariantNameLength = 64;
constexpr size_t kMaxVariants = 64;

void fix_key(const Model& model, const Symbols& symbols, const std::string& key, const std::string& value,
             Settings& settings) {
  const Graph& graph = model.graph;
  const auto input = std::ranges::find(graph.inputs, graph.find(key));
  const bool is_input = input != graph.inputs.end() && model.is_input(*input);
  const bool is_dimension = symbols.input_symbols().contains(key);
  int64_t size = 0;
  const bool is_size = absl::SimpleAtoi(value, &size) && size >= 0;

  if (is_input && is_dimension && is_size &&
      symbols.input_types()[input - graph.inputs.begin()].static_count() == 1)
    fail<PlanError>(
        "'{}' is both an input and a dimension; fix it for all variants with {} or {}, or rename the input "
        "with {}",
        key, option("dim"), option("fix-input"), command("extract", {{"rename"}}));
  if (is_dimension && !is_input && !is_size)
    fail<PlanError>("'{}' is a dimension, and '{}' is no size; give a whole number of 0 or more", key, value);

  // A key that the model lacks is refused later, with the names that it has.
  if (is_size && (is_dimension || !is_input))
    settings.dims[key] = size;
  else
    settings.fixed_inputs[key] = value;
}

/// What a plan records for all its variants alike.
Settings common_settings(const Assignments& plan) {
  Settings common = plan.settings;
  const auto keep_shared = [](auto& pairs, const auto& others) {
    std::erase_if(pairs, [&](const auto& pair) { return std::ranges::find(others, pair) == others.end(); });
  };
  for (const Variant& variant : plan.variants) {
    keep_shared(common.dims, variant.settings.dims);
    keep_shared(common.fixed_inputs, variant.settings.fixed_inputs);
  }
  return common;
}

std::vector<Variant> listed_variants(const Model& model, const std::vector<VariantOptions>& listed,
                                     const Settings& common) {
  const Symbols symbols(model, {}, false);
  std::vector<Variant> variants;
  for (const VariantOptions& asked : listed) {
    require_variant_name(asked.name);
    Settings settings = common;
    for (const auto& pair : asked.values)
      in_variant(asked.name, [&] { fix_key(model, symbols, pair.first, pair.second, settings); });
    variants.push_back({.name = asked.name, .settings = std::move(settings)});
  }
  return variants;
}

void require_distinct_names(const std::vector<Variant>& variants) {
  if (variants.size() > kMaxVariants)
    fail<UsageError>("{} variants are more than the limit of {}; list fewer", variants.size(), kMaxVariants);
  std::set<std::string> names;
  for (const Variant& variant : variants)
    if (!names.insert(absl::AsciiStrToLower(variant.name)).second)  // as some file systems see them
      fail<UsageError>("two variants are named '{}'; list all its keys in one, as in {}:a=1,b=2",
                       variant.name, variant.name);
}

void store_weights_once(Settings& settings) {
  if (settings.weights == Weights::kEmbed)
    fail<UsageError>("variants share their data files, so they cannot embed weights; drop {}",
                     option("weights", "embed"));
  if (settings.weights != Weights::kReference) settings.weights = Weights::kShared;
}

}  // namespace

void require_variant_name(const std::string& name) {
  const auto is_safe = [](unsigned char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '-';
  };
  if (name.empty() || name.size() > kMaxVariantNameLength || !std::ranges::all_of(name, is_safe))
    fail<UsageError>(
        "'{}' cannot name a variant, as it goes into file names; use up to {} of a-z, A-Z, 0-9, _ and -",
        name.substr(0, 2 * kMaxVariantNameLength), kMaxVariantNameLength);
}

std::vector<Variant> variants_for(const Model& model, const SplitOptions& options,
                                  const std::optional<Assignments>& given) {
  const Settings common = given ? completed_by(options.settings, common_settings(*given)) : options.settings;
  if (options.variants.empty() && (!given || given->variants.empty())) return {{.settings = common}};

  std::vector<Variant> variants = listed_variants(model, options.variants, common);
  if (variants.empty() && given)
    for (const Variant& recorded : given->variants)
      variants.push_back(
          {.name = recorded.name, .settings = completed_by(options.settings, recorded.settings)});

  require_distinct_names(variants);
  for (Variant& variant : variants) store_weights_once(variant.settings);
  return variants;
}

std::string variant_prefix(const std::string& name) {
  return name.empty() ? "" : fmt::format("in the variant '{}', ", name);
}

}  // namespace onnxsplit
