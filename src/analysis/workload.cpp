#include "analysis/workload.h"

#include <algorithm>
#include <utility>

#include "analysis/size_search.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr AxisSizes kUsualSizes = {.batch = 1, .length = kNominalSize, .side = 224};

std::vector<InputToFeed> inputs_with_shapes(const Model& model, const Symbols& symbols) {
  std::vector<InputToFeed> inputs;
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const ValueId id = model.graph.inputs[i];
    const Type& type = symbols.input_types()[i];
    if (type.shape && !model.graph.values[id].has_weight())
      inputs.push_back(
          {.id = id, .name = model.graph.name(id), .element = type.element, .shape = *type.shape});
  }
  return inputs;
}

/// Empties the cache, unless the length of a mask says that it holds something.
DimSizes with_empty_cache(const std::vector<InputToFeed>& inputs, const DimSizes& settled) {
  const auto cache = std::ranges::find_if(inputs, &InputToFeed::is_cache);
  if (cache == inputs.end()) return settled;
  DimSizes emptied = settled;
  for (const std::string& symbol : symbols_in(cache->shape[cache->shape.size() - 2]))
    emptied.try_emplace(symbol, 0);
  return guess_sizes(inputs, emptied, kUsualSizes).past_length == 0 ? emptied : settled;
}

/// The usual sizes, changed where the model cannot run at them.
DimSizes search_sizes(const Model& model, const DimSizes& fixed) {
  const Inference shapes = infer_shapes(model, {.dims = fixed});
  const std::vector<InputToFeed> inputs = inputs_with_shapes(model, shapes.symbols);
  DimSizes sizes = fixed;
  sizes.merge(SizeSearch(model, shapes, inputs, fixed).find(kUsualSizes).sizes);
  return sizes;
}

}  // namespace

Workload complete_workload(const ModelAnalysis& analysis, const DimSizes& given) {
  DimSizes settled = analysis.dims;
  for (const auto& [name, size] : given)
    if (settled.try_emplace(name, size).first->second != size)
      fail<UsageError>("{} makes '{}' {} (or a variant does), so {} cannot make it {}; drop one of them",
                       option("dim"), name, settled[name], option("workload"), size);
  const Symbols symbols(analysis.model, settled, false);
  settled.insert(analysis.shapes.implied_sizes.begin(), analysis.shapes.implied_sizes.end());

  const std::vector<InputToFeed> inputs = inputs_with_shapes(analysis.model, symbols);
  const auto workload_at = [&](DimSizes sizes) {
    DimSizes defaults;
    for (const std::string& symbol : symbols.input_symbols()) {
      const int64_t size = sizes.try_emplace(symbol, kUsualSizes.length).first->second;
      if (!settled.contains(symbol)) defaults[symbol] = size;
    }
    return Workload{.sizes = sizes,
                    .defaults = std::move(defaults),
                    .shapes = infer_shapes(analysis.model, {.dims = sizes})};
  };

  const DimSizes fixed = with_empty_cache(inputs, settled);
  Workload usual = workload_at(guess_sizes(inputs, fixed, kUsualSizes).sizes);
  if (usual.shapes.invalid_nodes.empty() || usual.defaults.empty()) return usual;
  Workload found = workload_at(search_sizes(analysis.model, fixed));
  return found.shapes.invalid_nodes.empty() ? std::move(found) : std::move(usual);
}

std::string describe_sizes(const DimSizes& sizes) {
  std::vector<std::string> pairs;
  for (const auto& [name, size] : sizes) pairs.push_back(fmt::format("{}={}", name, size));
  return fmt::format("{}", fmt::join(pairs, ","));
}

}  // namespace onnxsplit
