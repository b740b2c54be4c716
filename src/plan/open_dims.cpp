#include "plan/open_dims.h"

#include <algorithm>
#include <set>

#include "analysis/open_causes.h"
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
std::vector<ValueId> open_values(const ModelAnalysis& analysis, std::span<const Model> shards) {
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

}  // namespace

void warn_of_open_dims(const ModelAnalysis& analysis, std::span<const Model> shards, bool wants_static,
                       const std::string& variant, const Observer& observer) {
  const Model& model = analysis.model;
  const auto has_default = [&](ValueId id) {
    return model.is_input(id) && model.graph.values[id].has_weight();
  };
  if (!wants_static && std::ranges::none_of(model.graph.inputs, has_default)) return;
  const std::vector<ValueId> open = open_values(analysis, shards);

  // --dim is also a way to fix just the batch.
  if (const std::vector<std::string> unfixed = open_symbols(analysis, open); !unfixed.empty()) {
    if (!variant.empty())
      warn(observer, fmt::format("{}the shards are not static, as no size is given for {}",
                                 variant_prefix(variant), list_names(unfixed)));
    return;
  }

  const Inference& shapes = analysis.shapes;
  std::set<const onnx::NodeProto*> told;
  for (const ValueId id : open) {
    const onnx::NodeProto* blocker = shapes.blocker(id);
    if (blocker == nullptr || told.size() == kMaxCausesTold || !told.insert(blocker).second) continue;
    const OpenCause cause = explain_open_size(analysis, *blocker);
    if (!wants_static && cause.kind != OpenCause::Kind::kDefaults) continue;

    const std::string name = model.graph.name(id);
    warn(observer,
         fmt::format("{}a dimension of '{}' stays open ({}), because of {}: {}; a device that needs static "
                     "shapes cannot run that part",
                     variant_prefix(variant), name,
                     describe_type(describe_tensor(name, shapes.symbols.spell(shapes.types[id]))),
                     describe_node(*blocker), cause.text));
  }
}

}  // namespace onnxsplit
