// Tools that change a model keep most of its names, but not always their meaning. ONNX Runtime's quantizer
// turns the first line into the second:
//
//   Conv -> c -> Relu -> r -> next layer
//   Conv -> r -> QuantizeLinear -> DequantizeLinear -> d -> next layer
//
// Its `r` still has the negative values, which the zero point then cuts off. So the twin of `r` is read at
// `d`.
#include "verify/twins.h"

#include <algorithm>

#include "analysis/traffic.h"

namespace onnxsplit {

TwinFinder::TwinFinder(const Graph& source, const Graph& copy)
    : source_(source), copy_(copy), readers_(copy.values.size()) {
  for (NodeId id = 0; id < copy.nodes.size(); ++id) {
    const Node& node = copy.nodes[id];
    for (const ValueId read : node.reads) readers_[read].push_back(id);
    if (node.proto->name().empty()) continue;
    if (const auto [entry, is_new] = nodes_.try_emplace(node.proto->name(), id); !is_new)
      entry->second = kNone;
  }
}

std::optional<Twin> TwinFinder::find(ValueId in_source) const {
  if (const ValueId id = namesake(in_source); id != kNone) return through_quantizing(id);

  // The copy may lack the node that makes it.
  const NodeId producer = source_.values[in_source].producer;
  if (producer == kNone || !source_.nodes[producer].has_input(0)) return std::nullopt;
  const Node& node = source_.nodes[producer];
  const bool is_activation = node.is("Relu") || node.is("Clip");
  const bool keeps_values =
      node.is("Identity") || node.op == "QuantizeLinear" || node.op == "DequantizeLinear";
  if (!is_activation && !keeps_values) return std::nullopt;

  std::optional<Twin> before = find(node.inputs.front());
  if (!before || keeps_values) return before;
  const bool was_folded = before->read.front() != before->computed && !is_read_by(before->read, node.op);
  return was_folded ? before : std::nullopt;
}

/// By the tensor's name, or else by that of its node.
ValueId TwinFinder::namesake(ValueId in_source) const {
  const Value& value = source_.values[in_source];
  if (const ValueId id = copy_.find(value.name); id != kNone || value.producer == kNone) return id;

  const Node& theirs = source_.nodes[value.producer];
  const auto found = nodes_.find(theirs.proto->name());
  if (found == nodes_.end() || found->second == kNone) return kNone;
  const Node& ours = copy_.nodes[found->second];
  const auto index =
      static_cast<size_t>(std::ranges::find(theirs.outputs, in_source) - theirs.outputs.begin());
  if (ours.op != theirs.op || index >= ours.outputs.size() || ours.outputs[index] == kNone) return kNone;
  // A node that has taken in its reader, as a Conv does a BatchNormalization, gives that one's tensor.
  return source_.find(copy_.values[ours.outputs[index]].name) == kNone ? ours.outputs[index] : kNone;
}

Twin TwinFinder::through_quantizing(ValueId id) const {
  const auto made_by = [&](ValueId value, std::string_view op) -> const Node* {
    const NodeId producer = copy_.values[value].producer;
    return producer != kNone && copy_.nodes[producer].op == op && copy_.nodes[producer].has_input(0)
               ? &copy_.nodes[producer]
               : nullptr;
  };
  const auto results_of = [&](const Ids& values, std::string_view op) {
    Ids results;
    for (const ValueId value : values)
      for (const NodeId reader : readers_[value])
        if (const Node& node = copy_.nodes[reader]; node.op == op && node.inputs.front() == value &&
                                                    !node.outputs.empty() && node.outputs.front() != kNone)
          results.push_back(node.outputs.front());
    return results;
  };

  // The name may stand before the pair, inside it or behind it.
  const Node* dequantize = made_by(id, "DequantizeLinear");
  const Node* quantize = made_by(dequantize != nullptr ? dequantize->inputs.front() : id, "QuantizeLinear");
  Twin twin{.computed = quantize != nullptr ? quantize->inputs.front() : id};
  if (dequantize != nullptr) {
    twin.read = {id};
    return twin;
  }
  const auto takes_floats = [&](NodeId reader) {
    return copy_.nodes[reader].op != "QuantizeLinear" && !only_measures(copy_.nodes[reader]);
  };
  if (quantize != nullptr || std::ranges::none_of(readers_[id], takes_floats))
    twin.read =
        results_of(quantize != nullptr ? Ids{id} : results_of({id}, "QuantizeLinear"), "DequantizeLinear");
  return twin.read.empty() ? Twin{.computed = id, .read = {id}} : twin;
}

bool TwinFinder::is_read_by(const Ids& values, std::string_view op) const {
  return std::ranges::any_of(values, [&](ValueId value) {
    return std::ranges::any_of(readers_[value], [&](NodeId reader) { return copy_.nodes[reader].op == op; });
  });
}

}  // namespace onnxsplit
