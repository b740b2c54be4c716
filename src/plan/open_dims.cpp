#include "plan/open_dims.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "plan/variant_list.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxCausesTold = 3;

bool is_declared_static(const Value& value) {
  const onnx::ValueInfoProto* declared = value.input != nullptr ? value.input : value.output;
  if (declared == nullptr || !declared->type().tensor_type().has_shape()) return false;
  return std::ranges::all_of(declared->type().tensor_type().shape().dim(),
                             [](const auto& dim) { return dim.has_dim_value(); });
}

/// The source's values that these shards have with no static shape. Inputs and outputs come first.
std::vector<ValueId> open_values(const ModelAnalysis& analysis, const std::vector<Model>& shards) {
  std::vector<ValueId> edges;
  std::vector<ValueId> inner;
  for (const Model& shard : shards) {
    for (const Value& value : shard.graph.values) {
      const ValueId id = analysis.model.graph.find(value.name);
      if (id == kNone || is_declared_static(value)) continue;
      const std::optional<Shape>& shape = analysis.shapes.types[id].shape;
      if (shape && constants_of(*shape)) continue;
      (value.input != nullptr || value.output != nullptr ? edges : inner).push_back(id);
    }
  }
  edges.insert(edges.end(), inner.begin(), inner.end());
  return edges;
}

std::set<std::string> unfixed_symbols(const ModelAnalysis& analysis, const std::vector<ValueId>& open) {
  std::set<std::string> symbols;
  for (const ValueId id : open)
    if (analysis.model.is_input(id))
      for (const Dim& dim : analysis.shapes.types[id].shape.value_or(Shape())) symbols.merge(symbols_in(dim));
  return symbols;
}

}  // namespace

void warn_of_open_dims(const ModelAnalysis& analysis, const std::vector<Model>& shards,
                       const std::string& variant, const Observer& observer) {
  if (analysis.dims.empty()) return;
  const std::vector<ValueId> open = open_values(analysis, shards);

  // --dim is also a way to fix just the batch.
  if (const std::set<std::string> unfixed = unfixed_symbols(analysis, open); !unfixed.empty()) {
    if (!variant.empty())
      warn(observer, fmt::format("{}the shards are not static, as no size is given for {}",
                                 variant_prefix(variant), list_names({unfixed.begin(), unfixed.end()})));
    return;
  }

  const Inference& shapes = analysis.shapes;
  std::set<const onnx::NodeProto*> told;
  for (const ValueId id : open) {
    const onnx::NodeProto* cause = shapes.blocker(id);
    if (cause == nullptr || told.size() == kMaxCausesTold || !told.insert(cause).second) continue;
    const auto reason = shapes.reasons.find(cause);
    const std::string name = analysis.model.graph.name(id);
    warn(observer,
         fmt::format(
             "{}a dimension of '{}' stays open ({}), because of {}: {}; a device that needs static "
             "shapes cannot run that part",
             variant_prefix(variant), name,
             describe_type(describe_tensor(name, shapes.symbols.spell(shapes.types[id]))),
             describe_node(*cause),
             reason != shapes.reasons.end() ? reason->second : "the sizes of the inputs do not decide it"));
  }
}

}  // namespace onnxsplit
