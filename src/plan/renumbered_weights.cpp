// A weight is divided because it is among the largest. So where the plan has k weights of one name but for
// their numbers, and they no longer suit it, we take the model's k largest of that name, in order. A shard
// that starts at a piece tells more: the node of that piece reads one of them.
#include "plan/renumbered_weights.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/messages.h"

namespace onnxsplit {
namespace {

using Sizes = std::map<std::string, uint64_t>;
using Names = std::vector<std::string>;

std::string stem_of(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

void sort_by_number(Names& names) {
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(name.size(), name); });
}

/// Of the weights at any depth.
Sizes weight_sizes(const Graph& graph) {
  Sizes sizes;
  for (const Value& value : graph.values)
    if (value.initializer != nullptr) sizes.emplace(value.name, tensor_bytes(*value.initializer));
  for (const Node& node : graph.nodes) {
    if (const onnx::AttributeProto* value = node.attribute("value"); node.is("Constant") && value != nullptr)
      sizes.emplace(node.proto->output(0), tensor_bytes(value->t()));
    for (const Subgraph& subgraph : node.subgraphs) sizes.merge(weight_sizes(subgraph.graph));
  }
  return sizes;
}

/// What the nodes read whose pieces start a shard.
std::set<std::string> read_by_pieces(const Graph& graph, const ShardIndexes& starts) {
  std::set<std::string> names;
  for (const auto& [start, shard] : starts) {
    const ValueId whole =
        graph.find(start) == kNone ? graph.find(start.substr(0, start.rfind("_piece"))) : kNone;
    if (whole == kNone || graph.values[whole].producer == kNone) continue;
    for (const ValueId id : graph.nodes[graph.values[whole].producer].reads) names.insert(graph.name(id));
  }
  return names;
}

/// Empty unless `count` weights of this stem are larger than all its others.
Names largest_of(const Sizes& sizes, const std::string& stem, size_t count) {
  Names names;
  for (auto next = sizes.lower_bound(stem); next != sizes.end() && next->first.starts_with(stem); ++next)
    if (stem_of(next->first) == stem) names.push_back(next->first);
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return sizes.at(name); });

  if (names.size() < count || (names.size() > count && sizes.at(names[count - 1]) == sizes.at(names[count])))
    return {};
  names.resize(count);
  sort_by_number(names);
  return names;
}

void renumber(const Sizes& sizes, const std::set<std::string>& needed, Sizes& divided,
              const Observer& observer) {
  std::map<std::string, Names> by_stem;
  for (const auto& [name, piece] : divided)
    if (stem_of(name) != name) by_stem[stem_of(name)].push_back(name);

  for (auto& [stem, former] : by_stem) {
    const auto holds = [&](const std::string& name) {
      return sizes.contains(name) && sizes.at(name) > divided.at(name);
    };
    Sizes ranks = sizes;
    bool lacks_one = false;
    for (const std::string& name : needed) {
      if (!sizes.contains(name) || stem_of(name) != stem || sizes.at(name) <= divided.at(former.front()))
        continue;
      ranks[name] = UINT64_MAX;
      lacks_one |= !divided.contains(name);
    }
    if (!lacks_one && std::ranges::all_of(former, holds)) continue;

    sort_by_number(former);
    const Names present = largest_of(ranks, stem, former.size());

    Sizes renamed;
    for (size_t i = 0; i < present.size(); ++i)
      if (sizes.at(present[i]) > divided.at(former[i])) renamed[present[i]] = divided.at(former[i]);
    if (renamed.size() < former.size()) continue;

    for (const std::string& name : former) divided.erase(name);
    divided.merge(renamed);
    warn(observer, fmt::format("the plan divides {}, which this model numbers {}", list_names(former, 3),
                               list_names(present, 3)));
  }
}

}  // namespace

void follow_renumbering(const Model& model, Assignments& plan, const Observer& observer) {
  if (plan.settings.divided.empty() && plan.variants.empty()) return;
  const Sizes sizes = weight_sizes(model.graph);
  const std::set<std::string> needed = read_by_pieces(model.graph, plan.starts);
  renumber(sizes, needed, plan.settings.divided, observer);
  for (Variant& variant : plan.variants) renumber(sizes, needed, variant.settings.divided, observer);
}

}  // namespace onnxsplit
