// A size is open because some values that decide it are unknown. We walk back from those, through all that is
// unknown too, and look at where that ends: at data, at a few inputs, or at an op that we do not work out.
#include "analysis/open_causes.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "rewrite/fixed_value.h"

namespace onnxsplit {
namespace {

bool is_short_list(const Type& type) {
  return type.shape && type.shape->size() <= 2 &&
         type.static_count().value_or(INT64_MAX) <= kMaxTrackedElements;
}

/// What a node reads whose values, and not only sizes, may decide its own sizes.
Ids deciding_reads(const ModelAnalysis& analysis, const Node& node) {
  const bool counts_its_data = node.is("NonZero") || node.is("Unique") || node.is("NonMaxSuppression");
  if (counts_its_data || !node.is_standard || !node.subgraphs.empty()) return node.reads;

  const bool takes_only_sizes = node.is("Range") || node.is("ConstantOfShape");
  Ids reads;
  std::copy_if(node.reads.begin() + (takes_only_sizes || node.reads.empty() ? 0 : 1), node.reads.end(),
               std::back_inserter(reads), [&](ValueId id) {
                 return node.is("Compress") || analysis.shapes.types[id].shape.value_or(Shape()).size() <= 1;
               });
  return reads;
}

struct Roots {
  std::set<ValueId> inputs;
  bool has_data = false;
  NodeId first_unknown = kNone;
};

Roots find_roots(const ModelAnalysis& analysis, Ids pending) {
  const Graph& graph = analysis.model.graph;
  Roots roots;
  for (std::set<ValueId> seen; !pending.empty() && !roots.has_data;) {
    const ValueId id = pending.back();
    pending.pop_back();
    const Value& value = graph.values[id];
    if (!seen.insert(id).second || known_tensor(analysis.shapes.types[id])) continue;

    if (analysis.model.is_input(id)) {
      const Type& type = analysis.shapes.types[id];
      roots.inputs.insert(id);
      roots.has_data = !value.has_weight() && !(is_short_list(type) && can_be_fixed(type.element));
    }
    if (value.producer == kNone || graph.nodes[value.producer].is("Constant")) continue;

    // A size that is measured is unknown only if it is open itself.
    const Node& node = graph.nodes[value.producer];
    const StepId step = analysis.flow.step_of[value.producer];
    roots.has_data = only_measures(node) || (step != kNone && analysis.flow.steps[step].is_random);
    roots.first_unknown = std::min(roots.first_unknown, value.producer);
    pending.insert(pending.end(), node.reads.begin(), node.reads.end());
  }
  return roots;
}

}  // namespace

OpenCause explain_open_size(const ModelAnalysis& analysis, const onnx::NodeProto& blocker) {
  using Kind = OpenCause::Kind;
  const Graph& graph = analysis.model.graph;
  if (const auto reason = analysis.shapes.reasons.find(&blocker); reason != analysis.shapes.reasons.end())
    return {.kind = Kind::kGap, .text = reason->second};

  const auto holds_blocker = [&](const Node& outer) {
    bool found = false;
    for_each_nested(outer, [&](const Node& node) { found |= node.proto == &blocker; });
    return found;
  };
  const auto node = std::ranges::find_if(graph.nodes, holds_blocker);
  if (node == graph.nodes.end()) return {.kind = Kind::kGap, .text = "inference cannot work it out"};

  const Roots roots = find_roots(analysis, deciding_reads(analysis, *node));
  if (roots.has_data) return {.kind = Kind::kData, .text = "it depends on the data"};

  std::vector<std::string> fed;
  std::vector<std::string> defaulted;
  for (const ValueId id : roots.inputs)
    (graph.values[id].has_weight() ? defaulted : fed).push_back(graph.name(id));
  if (!fed.empty())
    return {.kind = Kind::kInputs,
            .text = fmt::format("it depends on the values of {} ({} fixes those)", list_names(fed, 3),
                                spell({.name = "fix-input", .value = "VALUE", .keys = {fed.front()}}))};
  if (!defaulted.empty())
    return {.kind = Kind::kDefaults,
            .text = fmt::format(
                "it depends on {}, which callers may feed in place of the default ({} rules that out)",
                list_names(defaulted, 3), option("fix-defaults", "true"))};

  const Node& gap = roots.first_unknown == kNone ? *node : graph.nodes[roots.first_unknown];
  return {.kind = Kind::kGap,
          .text = fmt::format("it does not depend on the data, but inference does not work out {}",
                              describe_node(*gap.proto))};
}

std::vector<std::string> open_symbols(const ModelAnalysis& analysis, const std::vector<ValueId>& inputs) {
  std::set<std::string> symbols;
  for (const ValueId id : inputs)
    if (analysis.model.is_input(id))
      for (const Dim& dim : analysis.shapes.types[id].shape.value_or(Shape())) symbols.merge(symbols_in(dim));
  return {symbols.begin(), symbols.end()};
}

}  // namespace onnxsplit
