#include "analysis/closed_body.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "rewrite/calls.h"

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

uint64_t count_expanded(const Model& model, const Node& outer) {
  uint64_t count = 0;
  for_each_nested(outer, [&](const Node& node) {
    count += node.callee == kNone ? 1 : model.functions[node.callee].expanded_nodes;
  });
  return count;
}

void require_no_closed_call(const Model& model, const Node& only) {
  const std::string obstacle = only.callee == kNone ? "" : why_not_inlined(model, only);
  if (!obstacle.empty())
    fail<PlanError>(
        "the model's body is inside the function '{}', where no cut can fall, and that cannot be inlined: "
        "{}; "
        "export the model without functions",
        only.op, obstacle);
}

}  // namespace

bool has_body_in_functions(const Model& model) {
  if (model.functions.empty()) return false;
  const Flow flow = trace_flow(model);
  const bool has_matrices = std::ranges::any_of(flow.steps, &Step::reads_matrix);

  uint64_t total = 0;
  uint64_t in_calls = 0;
  uint64_t in_largest_call = 0;
  for (const Step& step : flow.steps) {
    const Node& node = model.graph.nodes[step.node];
    const uint64_t count = count_expanded(model, node);
    total += count;

    // An activation is no body, however many nodes spell it out.
    const bool is_helper = count < 2 || (has_matrices && !step.reads_matrix);
    if (node.callee == kNone || is_helper || !why_not_inlined(model, node).empty()) continue;
    in_calls += count;
    in_largest_call = std::max(in_largest_call, count);
  }

  if (2 * in_largest_call > total) return true;
  return 2 * in_calls > total && find_layers(model, flow, {}).list.empty();
}

void require_open_body(const ModelAnalysis& analysis) {
  if (!analysis.layers.list.empty() || analysis.flow.steps.empty()) return;
  const Model& model = analysis.model;
  if (analysis.flow.steps.size() == 1) require_no_closed_call(model, analysis.node_of(0));

  const Node& largest = model.graph.nodes[std::ranges::max(analysis.flow.steps, {}, [&](const Step& step) {
                                            return count_nested(model.graph.nodes[step.node]);
                                          }).node];
  const size_t others = analysis.flow.steps.size() - 1;
  if (!largest.is("If") || !largest.has_input(0) || count_nested(largest) <= (kBodyRatio * others) + 1)
    return;

  std::vector<std::string> flags;
  std::string both;
  for (const ValueId id : inputs_behind(model, largest.inputs[0])) {
    const Type& type = analysis.shapes.types[id];
    if (type.static_count() != 1) return;  // no flag opens it, so we cut what lies around it
    const std::string name = model.graph.name(id);
    if (type.element == TensorProto::BOOL)
      both = fmt::format(", or keep both with {} {}",
                         spell({.name = "variant", .value = "false", .keys = {"first", name}}),
                         spell({.name = "variant", .value = "true", .keys = {"next", name}}));
    flags.push_back(spell({.name = "fix-input",
                           .value = type.element == TensorProto::BOOL ? "true|false" : "VALUE",
                           .keys = {name}}));
  }
  if (!flags.empty())
    fail<PlanError>("the model's body is inside {}, where no cut can fall; choose a branch with {}{}",
                    describe_node(*largest.proto), fmt::join(flags, " "), flags.size() == 1 ? both : "");
}

}  // namespace onnxsplit
