#include "analysis/workload.h"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/size_guess.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

/// We take the first at which the model can run. It may have few positions, halve an image many times, or
/// work on pairs.
constexpr auto kUsualSizes = std::to_array<AxisSizes>({{.batch = 1, .length = kNominalSize, .side = 224},
                                                       {.batch = 1, .length = 32, .side = 256},
                                                       {.batch = 1, .length = 8, .side = 64},
                                                       {.batch = 2, .length = 8, .side = 64}});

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

/// With an empty cache, unless the length of a mask says that it holds something.
DimSizes usual_sizes(const std::vector<InputToFeed>& inputs, const DimSizes& settled,
                     const AxisSizes& usual) {
  const auto cache = std::ranges::find_if(inputs, &InputToFeed::is_cache);
  if (cache != inputs.end()) {
    DimSizes emptied = settled;
    for (const std::string& symbol : symbols_in(cache->shape[cache->shape.size() - 2]))
      emptied.try_emplace(symbol, 0);
    if (SizeGuess guess = guess_sizes(inputs, emptied, usual); guess.past_length == 0)
      return std::move(guess.sizes);
  }
  return guess_sizes(inputs, settled, usual).sizes;
}

}  // namespace

Workload complete_workload(const ModelAnalysis& analysis, const DimSizes& given) {
  DimSizes settled = analysis.dims;
  for (const auto& [name, size] : given)
    if (settled.try_emplace(name, size).first->second != size)
      fail<UsageError>("{} makes '{}' {}, so {} cannot make it {}; drop one of them", option("dim"), name,
                       settled[name], option("workload"), size);
  const Symbols symbols(analysis.model, settled, false);
  settled.insert(analysis.shapes.implied_sizes.begin(), analysis.shapes.implied_sizes.end());

  const std::vector<InputToFeed> inputs = inputs_with_shapes(analysis.model, symbols);
  const auto workload_at = [&](const AxisSizes& usual) {
    DimSizes sizes = usual_sizes(inputs, settled, usual);
    DimSizes defaults;
    for (const std::string& symbol : symbols.input_symbols()) {
      const int64_t size = sizes.try_emplace(symbol, usual.length).first->second;
      if (!settled.contains(symbol)) defaults[symbol] = size;
    }
    return Workload{.sizes = sizes,
                    .defaults = std::move(defaults),
                    .shapes = infer_shapes(analysis.model, {.dims = sizes})};
  };

  Workload first = workload_at(kUsualSizes.front());
  if (first.shapes.invalid_nodes.empty() || first.defaults.empty()) return first;
  for (size_t i = 1; i < kUsualSizes.size(); ++i)
    if (Workload other = workload_at(kUsualSizes[i]); other.shapes.invalid_nodes.empty()) return other;
  return first;
}

std::string describe_sizes(const DimSizes& sizes) {
  std::vector<std::string> pairs;
  for (const auto& [name, size] : sizes) pairs.push_back(fmt::format("{}={}", name, size));
  return fmt::format("{}", fmt::join(pairs, ","));
}

}  // namespace onnxsplit
