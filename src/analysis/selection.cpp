#include "analysis/selection.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "analysis/module_steps.h"
#include "base/messages.h"
#include "base/sorted.h"
#include "layers/paths.h"

namespace onnxsplit {
namespace {

/// The paths that each kind of evidence gives a step.
std::vector<std::string> paths_of_step(const ModelAnalysis& analysis, StepId step) {
  std::vector<std::string> paths = {dotted(analysis.node_of(step).proto->name())};
  for (const Evidence evidence : kNamedEvidence)
    paths.push_back(dotted(path_of(analysis.model, analysis.flow, analysis.flow.steps[step], evidence)));
  return paths;
}

}  // namespace

Selector::Selector(const ModelAnalysis& analysis) : analysis_(analysis) {
  const std::vector<Node>& nodes = analysis.model.graph.nodes;
  for (NodeId id = 0; id < nodes.size(); ++id)
    if (!nodes[id].proto->name().empty()) nodes_[nodes[id].proto->name()].push_back(id);
}

std::vector<std::string> Selector::split_list(const std::string& text) const {
  if (is_name(text)) return {text};

  std::vector<std::string> names(1);
  int depth = 0;
  for (const char letter : text) {
    depth += (letter == '[' ? 1 : 0) - (letter == ']' ? 1 : 0);
    if (letter == ',' && depth <= 0)
      names.emplace_back();
    else
      names.back() += letter;
  }
  for (std::string& name : names) absl::StripAsciiWhitespace(&name);
  std::erase(names, "");
  if (names.empty())
    fail<UsageError>("'{}' holds no name; give a tensor, a node or a module, or several as a,b,c", text);
  return names;
}

bool Selector::is_name(const std::string& name) const {
  return analysis_.model.graph.find(name) != kNone || nodes_.contains(name) || is_module(name);
}

bool Selector::is_module(const std::string& name) const {
  return analysis_.model.graph.find(name) == kNone && !nodes_.contains(name) &&
         !steps_of_module(analysis_, name).empty();
}

std::vector<ValueId> Selector::find(const std::string& name, Side side) const {
  const Graph& graph = analysis_.model.graph;
  if (const ValueId id = graph.find(name); id != kNone) return {id};

  if (const auto named = nodes_.find(name); named != nodes_.end()) {
    if (named->second.size() > 1)
      fail<PlanError>("{} nodes are named '{}'; name the tensor that you mean instead", named->second.size(),
                      name);
    std::vector<ValueId> outputs;
    std::ranges::remove_copy(graph.nodes[named->second.front()].outputs, std::back_inserter(outputs), kNone);
    return outputs;
  }

  const std::vector<StepId> steps = steps_of_module(analysis_, name);
  if (steps.empty()) fail_unknown(name);
  return side == Side::kEntering ? entering(steps) : leaving(steps);
}

/// Sizes are left out, since they can be worked out again.
std::vector<ValueId> Selector::entering(const std::vector<StepId>& steps) const {
  std::vector<ValueId> values;
  for (const StepId step : steps) {
    if (analysis_.traffic.is_shape_operand[step]) continue;
    for (const ValueId source : analysis_.flow.steps[step].sources) {
      const StepId maker = producer_step(analysis_.model, analysis_.flow, source);
      if (maker != kNone && !analysis_.traffic.is_shape_operand[maker] &&
          !std::ranges::binary_search(steps, maker))
        values.push_back(source);
    }
  }
  sort_unique(values);
  return values;
}

/// Sizes are left out, unless nothing else leaves.
std::vector<ValueId> Selector::leaving(const std::vector<StepId>& steps) const {
  std::vector<ValueId> data;
  std::vector<ValueId> sizes;
  const auto is_outside = [&](StepId reader) { return !std::ranges::binary_search(steps, reader); };
  const auto reads_outside = [&](StepId reader) {
    return is_outside(reader) && !analysis_.traffic.is_shape_operand[reader];
  };

  for (const StepId step : steps) {
    for (const ValueId id : analysis_.node_of(step).outputs) {
      if (id == kNone) continue;
      const Ids& readers = analysis_.flow.readers[id];
      if (analysis_.model.graph.values[id].output != nullptr ||
          (!analysis_.traffic.is_shape_operand[step] && std::ranges::any_of(readers, reads_outside)))
        data.push_back(id);
      else if (std::ranges::any_of(readers, is_outside))
        sizes.push_back(id);
    }
  }
  return data.empty() ? sizes : data;
}

void Selector::fail_unknown(const std::string& name) const {
  std::vector<std::string> names = analysis_.layers.names();
  for (const Value& value : analysis_.model.graph.values) names.emplace_back(value.name);
  for (const auto& [node_name, nodes] : nodes_) names.emplace_back(node_name);
  for (StepId step = 0; step < analysis_.flow.steps.size(); ++step)
    for (const std::string& path : paths_of_step(analysis_, step))
      if (const size_t dot = path.rfind('.'); dot != std::string::npos) names.push_back(path.substr(0, dot));
  sort_unique(names);

  fail<PlanError>("the model has no tensor '{}'{}, and no node or module of that name; {} lists the tensors",
                  name, suggest_several(name, names), command("shapes"));
}

}  // namespace onnxsplit
