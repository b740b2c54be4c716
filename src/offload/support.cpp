// A device can run a step if the list has its op and those of the nodes that are copied with it, if all that
// they read and make is static, and if the same holds for the rest of its group.
#include "offload/support.h"

#include <algorithm>

#include "analysis/module_steps.h"
#include "analysis/open_causes.h"
#include "base/messages.h"
#include "offload/device_form.h"
#include "offload/known_ops.h"
#include "offload/step_groups.h"
#include "rewrite/body_model.h"

namespace onnxsplit {
namespace {

/// Whether all that a node's subgraphs compute is static.
bool is_static_inside(const Model& model, const Inference& shapes, const Node& node) {
  return std::ranges::all_of(node.subgraphs, [&](const Subgraph& subgraph) {
    std::vector<Type> inputs;
    inputs.reserve(subgraph.graph.inputs.size());
    for (const ValueId id : subgraph.graph.inputs)
      inputs.push_back(
          from_proto(subgraph.graph.values[id].input->type(), [](const std::string&) { return Dim(); }));
    const Model body = subgraph_model(model, shapes.types, node, subgraph, inputs);
    const Inference inner = infer_shapes(body);
    return std::ranges::all_of(inner.types,
                               [](const Type& type) { return type.static_count().has_value(); }) &&
           std::ranges::all_of(body.graph.nodes,
                               [&](const Node& held) { return is_static_inside(body, inner, held); });
  });
}

class SupportFinder {
 public:
  SupportFinder(const ModelAnalysis& analysis, const OpList& ops)
      : analysis_(analysis),
        graph_(analysis.model.graph),
        ops_(ops),
        is_used_(graph_.values.size()),
        cause_of_node_(graph_.nodes.size(), kNone),
        opened_by_(graph_.nodes.size(), kNone) {
    for (const ValueId id : graph_.outputs) is_used_[id] = true;
    for (const Node& node : graph_.nodes)
      for (const ValueId id : node.reads) is_used_[id] = true;
  }

  Support find(const Observer& observer) {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) cause_of_node_[id] = judge(id);
    for (const Step& step : analysis_.flow.steps) support_.cause_of.push_back(cause_of_node_[step.node]);
    for (const std::string& name : ops_.names) exclude_module(name, observer);

    support_.group_of = group_steps(analysis_);
    support_.groups = support_.group_of.empty() ? 0 : std::ranges::max(support_.group_of) + 1;
    std::vector<uint32_t> of_group(support_.groups, kNone);
    for (StepId step = 0; step < support_.cause_of.size(); ++step)
      of_group[support_.group_of[step]] =
          std::min(of_group[support_.group_of[step]], support_.cause_of[step]);
    for (StepId step = 0; step < support_.cause_of.size(); ++step)
      if (support_.cause_of[step] == kNone) support_.cause_of[step] = of_group[support_.group_of[step]];
    return std::move(support_);
  }

 private:
  uint32_t cause_named(const std::string& name, const auto& advise) {
    const auto [known, is_new] = numbers_.try_emplace(name, support_.causes.size());
    if (is_new) support_.causes.push_back({.name = name, .advice = advise()});
    return known->second;
  }

  uint32_t refused(const std::string& name) {
    return cause_named(name, [&] {
      const bool is_listed = ops_.unsupported.contains(name) || ops_.names.contains(name);
      return fmt::format("{} {} it", option(is_listed ? "unsupported-ops" : "supported-ops"),
                         is_listed ? "lists" : "lacks");
    });
  }

  uint32_t open_in_inputs() {
    return cause_named("open sizes of the inputs", [&] {
      return fmt::format("give {} a size with {}", list_names(open_symbols(analysis_, graph_.inputs)),
                         option("dim"));
    });
  }

  uint32_t open_after(const Node& node) {
    return cause_named("open sizes after " + op_type_of(node), [&] {
      return fmt::format("the first is of {}, and {}", describe_node(*node.proto),
                         explain_open_size(analysis_, *node.proto).text);
    });
  }

  [[nodiscard]] bool is_open(ValueId id) const {
    const Type& type = analysis_.shapes.type_to_declare(id);
    return !type.is_declarable() || !type.static_count();
  }

  /// A shape may be known to us, and yet rest on a size that the shard would be given only as it runs.
  [[nodiscard]] bool is_late_size(const Node& node, ValueId id) const {
    const bool is_shape =
        (node.is("Reshape") || node.is("Expand")) && node.has_input(1) && node.inputs[1] == id;
    const std::optional<TensorProto> known = known_tensor(analysis_.shapes.types[id]);
    return analysis_.flow.varies[id] && (is_shape || (known && known->dims_size() <= 1));
  }

  /// The first cause of the open sizes that a node reads, or that what it reads was measured on.
  uint32_t open_before(const Node& node, bool counts_measures) {
    for (const ValueId id : node.reads) {
      const NodeId maker = graph_.values[id].producer;
      const StepId step = producer_step(analysis_.model, analysis_.flow, id);
      const bool is_measure = counts_measures && step != kNone && analysis_.traffic.is_shape_operand[step];
      if (maker == kNone && is_open(id)) return open_in_inputs();
      if (maker != kNone && opened_by_[maker] != kNone && (is_measure || is_open(id)))
        return opened_by_[maker];
    }
    return kNone;
  }

  uint32_t judge(NodeId id) {
    const Node& node = graph_.nodes[id];
    const bool makes_open = std::ranges::any_of(
        node.outputs, [&](ValueId made) { return made != kNone && is_used_[made] && is_open(made); });
    const bool needs_sizes =
        makes_open || !is_static_inside(analysis_.model, analysis_.shapes, node) ||
        std::ranges::any_of(node.reads, [&](ValueId read) { return is_late_size(node, read); });
    opened_by_[id] = open_before(node, true);
    if (opened_by_[id] == kNone && needs_sizes) opened_by_[id] = open_after(node);

    // A longer list would not help a node that reads open sizes.
    if (const uint32_t cause = open_before(node, false); cause != kNone) return cause;
    if (const std::string name = refusal_of(analysis_.model, node, ops_); !name.empty()) return refused(name);
    if (needs_sizes) return opened_by_[id];

    uint32_t of_copies = kNone;
    for (const ValueId read : node.reads)
      if (const NodeId maker = graph_.values[read].producer;
          maker != kNone && is_copied(analysis_.flow, graph_.nodes[maker]))
        of_copies = std::min(of_copies, cause_of_node_[maker]);
    return of_copies;
  }

  void exclude_module(const std::string& name, const Observer& observer) {
    if (std::ranges::any_of(graph_.nodes, [&](const Node& node) { return node.proto->name() == name; }))
      return;
    const std::vector<StepId> steps = steps_of_module(analysis_, name);
    for (const StepId step : steps) support_.cause_of[step] = refused(name);
    if (!steps.empty()) return;

    std::vector<std::string> names = analysis_.layers.names();
    for (const Node& node : graph_.nodes) names.push_back(node.proto->name());
    const std::string hint = KnownOps(analysis_.model).suggestion(name);
    warn(observer,
         fmt::format(
             "'{}' in {} is no known op type, and no node or module that is left once sizes are folded{}",
             name, option("unsupported-ops"), hint.empty() ? suggest(name, names) : hint));
  }

  const ModelAnalysis& analysis_;
  const Graph& graph_;
  const OpList& ops_;
  std::vector<bool> is_used_;  // by value
  std::vector<uint32_t> cause_of_node_;
  std::vector<uint32_t> opened_by_;  // by node: the cause of the open sizes in it, or behind it
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  Support support_;
};

}  // namespace

Support find_support(const ModelAnalysis& analysis, const OpList& ops, const Observer& observer) {
  return SupportFinder(analysis, ops).find(observer);
}

}  // namespace onnxsplit
