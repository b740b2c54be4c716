// A branch that never runs gives no value, but a runtime checks its types and shapes as it loads the model.
// We cannot tell what it would refuse, so such a branch must be one that the source loads with.
#include "prove/dead_branches.h"

#include <set>

#include "base/messages.h"
#include "prove/node_form.h"

namespace onnxsplit::proof {
namespace {

using DeclaredTypes = absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*>;

class BranchWriter {
 public:
  BranchWriter(const DeclaredTypes& declared, Branch& branch) : declared_(declared), branch_(branch) {}

  void write(const Graph& graph) {
    for (const ValueId id : graph.inputs) define(graph.values[id].name);
    for (const Node& node : graph.nodes) {
      append(node.proto->domain() + " " + node.op);
      for (const std::string& name : node.proto->input()) refer_to(name);
      for (const onnx::AttributeProto& attribute : node.proto->attribute())
        append(attribute.name() + encode_attribute(attribute) + std::to_string(attribute.t().data_type()));
      for (const Subgraph& subgraph : node.subgraphs) write(subgraph.graph);
      for (const std::string& name : node.proto->output()) define(name);
    }
    append("outputs");
    for (const ValueId id : graph.outputs) refer_to(graph.values[id].name);
  }

 private:
  void append(std::string_view text) { branch_.form += fmt::format("{}:{}", text.size(), text); }

  void define(std::string_view name) {
    if (name.empty()) return append("none");
    numbers_.try_emplace(name, numbers_.size());
    const auto declared = declared_.find(name);
    append(declared == declared_.end() ? "new" : plain_type(declared->second));
  }

  void refer_to(std::string_view name) {
    if (name.empty()) return append("");
    const auto [known, is_captured] = numbers_.try_emplace(name, numbers_.size());
    if (is_captured) branch_.captured.emplace_back(name);
    append(std::to_string(known->second));
  }

  const DeclaredTypes& declared_;
  Branch& branch_;
  absl::flat_hash_map<std::string_view, size_t> numbers_;
};

/// kNone for a value of a branch that is gone.
Number number_in(NumberTable& table, const Numbers& numbers, const std::string& name) {
  if (const auto found = numbers.values.find(name); found != numbers.values.end())
    return found->second.number;
  const Graph& graph = numbers.side.flat.model.graph;
  const ValueId id = graph.find(name);
  if (id == kNone || !graph.values[id].has_weight()) return kNone;
  const Value& weight = graph.values[id];
  return weight.sparse != nullptr ? table.weight(*weight.sparse) : table.weight(*weight.initializer);
}

std::pair<std::string_view, Ids> key_of(NumberTable& table, const Numbers& numbers, const Branch& branch) {
  Ids captured;
  for (const std::string& name : branch.captured) captured.push_back(number_in(table, numbers, name));
  return {branch.form, captured};
}

}  // namespace

std::vector<Branch> list_branches(const FlatModel& flat) {
  DeclaredTypes declared;
  for (const Declaration& declaration : flat.declarations)
    declared[declaration.value] = declaration.origin.declared;

  std::vector<Branch> branches;
  const auto add_branches = [&](const Node& node) {
    if (!node.is("If") || node.inputs.empty()) return;
    for (const Subgraph& subgraph : node.subgraphs) {
      if (subgraph.graph.nodes.empty()) continue;
      branches.push_back({.place = flat.origins.at(first_output(*node.proto)),
                          .condition = node.proto->input(0),
                          .first_value = std::string(first_output(*subgraph.graph.nodes.front().proto))});
      BranchWriter(declared, branches.back()).write(subgraph.graph);
    }
  };
  for (const Node& outer : flat.model.graph.nodes) for_each_nested(outer, add_branches);
  return branches;
}

void require_same_dead_branches(NumberTable& table, const Numbering& numbering,
                                const std::vector<Branch>& of_source, const std::vector<Branch>& of_other) {
  std::set<std::pair<std::string_view, Ids>> loaded;
  for (const Branch& branch : of_other) {
    // One inside another that is dead is compared with that.
    if (numbering.other.values.contains(branch.first_value) ||
        number_in(table, numbering.other, branch.condition) == kNone)
      continue;

    if (loaded.empty())
      for (const Branch& theirs : of_source) loaded.insert(key_of(table, numbering.source, theirs));
    if (!loaded.contains(key_of(table, numbering.other, branch)))
      throw Fault(
          Verdict::kUndecided, branch.place,
          fmt::format("{} has a branch that never runs and is not the source's, and a runtime may refuse it",
                      describe(branch.place)));
  }
}

}  // namespace onnxsplit::proof
