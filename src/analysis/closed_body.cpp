#include "analysis/closed_body.h"

#include <algorithm>
#include <set>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// An If is the model's body once it holds this many times the nodes that are outside it.
constexpr size_t kBodyRatio = 4;

size_t count_nested(const Node& node) {
  size_t count = 0;
  for_each_nested(node, [&](const Node&) { ++count; });
  return count;
}

/// The inputs that a value is computed from.
std::vector<ValueId> inputs_behind(const Model& model, ValueId value) {
  std::set<ValueId> seen = {value};
  for (std::vector<ValueId> pending = {value}; !pending.empty();) {
    const NodeId producer = model.graph.values[pending.back()].producer;
    pending.pop_back();
    if (producer != kNone)
      std::ranges::copy_if(model.graph.nodes[producer].reads, std::back_inserter(pending),
                           [&](ValueId id) { return seen.insert(id).second; });
  }
  std::vector<ValueId> inputs;
  std::ranges::copy_if(seen, std::back_inserter(inputs), [&](ValueId id) { return model.is_input(id); });
  return inputs;
}

}  // namespace

void require_open_body(const ModelAnalysis& analysis) {
  if (!analysis.layers.list.empty() || analysis.flow.steps.empty()) return;
  const Model& model = analysis.model;
  const Node& largest = model.graph.nodes[std::ranges::max(analysis.flow.steps, {}, [&](const Step& step) {
                                            return count_nested(model.graph.nodes[step.node]);
                                          }).node];
  const size_t others = analysis.flow.steps.size() - 1;
  if (!largest.is("If") || largest.inputs.empty() || largest.inputs[0] == kNone ||
      count_nested(largest) <= (kBodyRatio * others) + 1)
    return;

  std::vector<std::string> flags;
  for (const ValueId id : inputs_behind(model, largest.inputs[0])) {
    const Type& type = analysis.shapes.types[id];
    if (type.static_count() != 1) return;  // no flag opens it, so we cut what lies around it
    flags.push_back(fmt::format("--fix-input {}={}", model.graph.values[id].name,
                                type.element == TensorProto::BOOL ? "true|false" : "VALUE"));
  }
  if (!flags.empty())
    fail<PlanError>("the model's body is inside {}, where no cut can fall; choose a branch with {}",
                    describe_node(*largest.proto), fmt::join(flags, " "));
}

}  // namespace onnxsplit
