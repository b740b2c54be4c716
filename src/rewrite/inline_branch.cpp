#include "rewrite/inline_branch.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace onnxsplit {
namespace {

using Renames = std::unordered_map<std::string, std::string>;
using NameCounts = std::unordered_map<std::string, int>;

std::vector<std::string> defined_in(const onnx::GraphProto& graph) {
  std::vector<std::string> names;
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) names.push_back(sparse.values().name());
  for (const auto& node : graph.node())
    std::ranges::remove_copy(node.output(), std::back_inserter(names), "");
  return names;
}

void count_names(const onnx::GraphProto& graph, int change, NameCounts& counts) {
  for (const std::string& name : defined_in(graph)) counts[name] += change;
  for (const auto& node : graph.node())
    for (const auto& attribute : node.attribute())
      if (attribute.has_g()) count_names(attribute.g(), change, counts);
}

void rename_values(onnx::GraphProto& graph, const Renames& renames) {
  const auto rename = [&](std::string& name) {
    if (const auto found = renames.find(name); found != renames.end()) name = found->second;
  };
  for (auto* infos : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()})
    for (auto& info : *infos) rename(*info.mutable_name());
  for (auto& tensor : *graph.mutable_initializer()) rename(*tensor.mutable_name());
  for (auto& sparse : *graph.mutable_sparse_initializer()) rename(*sparse.mutable_values()->mutable_name());
  for (auto& node : *graph.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    std::ranges::for_each(*node.mutable_output(), rename);
    for (auto& attribute : *node.mutable_attribute())
      if (attribute.has_g()) rename_values(*attribute.mutable_g(), renames);
  }
}

/// A copy of the branch that gives the If's own outputs, and defines no name that is defined elsewhere.
onnx::GraphProto fitted_branch(const TakenBranch& taken, NameCounts& counts) {
  for (const auto& attribute : taken.node->attribute()) count_names(attribute.g(), -1, counts);
  onnx::GraphProto branch = *taken.branch;
  NameCounts inside;
  count_names(branch, 1, inside);
  std::unordered_set<std::string> computed;
  for (const auto& node : branch.node()) computed.insert(node.output().begin(), node.output().end());
  Renames renames;
  for (int i = 0; i < branch.output_size(); ++i)
    if (computed.contains(branch.output(i).name()) && !taken.node->output(i).empty())
      renames.try_emplace(branch.output(i).name(), taken.node->output(i));
  // The If's outputs were not in scope inside it, so a graph at any depth may have used their names.
  std::vector<std::string> may_clash = defined_in(branch);
  std::ranges::copy_if(taken.node->output(), std::back_inserter(may_clash),
                       [&](const std::string& name) { return inside[name] > 0; });
  for (const std::string& name : may_clash) {
    if (counts[name] == 0) continue;
    std::string unique = name;
    while (counts[unique] > 0 || inside[unique] > 0) unique += '_';
    ++inside[unique];
    renames.try_emplace(name, unique);
  }
  rename_values(branch, renames);
  for (int i = 0; i < branch.output_size(); ++i) {
    if (branch.output(i).name() == taken.node->output(i) || taken.node->output(i).empty()) continue;
    onnx::NodeProto& identity = *branch.add_node();
    identity.set_op_type("Identity");
    identity.add_input(branch.output(i).name());
    identity.add_output(taken.node->output(i));
  }
  count_names(branch, 1, counts);
  return branch;
}

}  // namespace

void inline_branches(onnx::GraphProto& graph, const std::vector<TakenBranch>& taken) {
  NameCounts counts;
  count_names(graph, 1, counts);
  std::unordered_set<std::string> node_names;
  for (const auto& node : graph.node()) node_names.insert(node.name());
  google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
  for (const onnx::NodeProto& node : graph.node()) {
    const auto found = std::ranges::find(taken, &node, &TakenBranch::node);
    if (found == taken.end()) {
      *nodes.Add() = node;
      continue;
    }
    onnx::GraphProto branch = fitted_branch(*found, counts);
    // ONNX Runtime refuses two nodes of one name in a graph.
    for (auto& inner : *branch.mutable_node())
      while (!inner.name().empty() && !node_names.insert(inner.name()).second) *inner.mutable_name() += '_';
    nodes.MergeFrom(branch.node());
    graph.mutable_initializer()->MergeFrom(branch.initializer());
    graph.mutable_sparse_initializer()->MergeFrom(branch.sparse_initializer());
    graph.mutable_value_info()->MergeFrom(branch.value_info());
  }
  *graph.mutable_node() = std::move(nodes);
}

}  // namespace onnxsplit
