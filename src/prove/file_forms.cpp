#include "prove/file_forms.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/messages.h"

namespace onnxsplit::proof {
namespace {

std::string unknown_fields_of(const Model& model) {
  onnx::ModelProto rest;
  rest.mutable_unknown_fields()->MergeFrom(model.proto->unknown_fields());
  rest.mutable_graph()->mutable_unknown_fields()->MergeFrom(model.proto->graph().unknown_fields());
  return rest.SerializeAsString();
}

/// The forms in a file that ONNX Runtime may refuse, or fail on, although they change no value.
class Flaws {
 public:
  explicit Flaws(const Model& model) {
    add_graph(model.graph);
    for (const Function& function : model.functions) {
      add_graph(function.body);
      add_outputs_without_node(function.body, "a function");
    }
  }

  [[nodiscard]] const std::set<std::string>& list() const { return found_; }

 private:
  void add_graph(const Graph& graph) {
    for (const Value& value : graph.values) {
      const auto has_it = [&](const Graph* outer) { return outer->find(value.name) != kNone; };
      if (value.is_outer && value.output != nullptr)
        add("a subgraph that gives '{}' from outside it, with no node between", value.name);
      if (value.producer != kNone && std::ranges::any_of(around_, has_it))
        add("a subgraph that computes '{}', which a graph around it has too", value.name);
    }

    around_.push_back(&graph);
    absl::flat_hash_set<std::string_view> names;
    for (const Node& node : graph.nodes) add_node(node, names);
    around_.pop_back();
  }

  void add_node(const Node& node, absl::flat_hash_set<std::string_view>& names) {
    const std::string& name = node.proto->name();
    if (!name.empty() && !names.insert(name).second) add("two nodes named '{}'", name);
    if (std::ranges::count(node.outputs, kNone) == std::ssize(node.outputs))
      add("{} with no output", describe_node(*node.proto));

    for (const Subgraph& subgraph : node.subgraphs) {
      add_graph(subgraph.graph);
      if (node.is("If")) add_outputs_without_node(subgraph.graph, "a branch");
    }
  }

  void add_outputs_without_node(const Graph& graph, std::string_view kind) {
    absl::flat_hash_set<ValueId> ports(graph.inputs.begin(), graph.inputs.end());
    for (const ValueId id : graph.outputs)
      if (!ports.insert(id).second)
        add("{} that gives '{}' again, with no node between", kind, graph.values[id].name);
  }

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    found_.insert(fmt::format(format, std::forward<Args>(args)...));
  }

  std::vector<const Graph*> around_;
  std::set<std::string> found_;
};

}  // namespace

void require_same_form(const Model& source, const std::vector<Model>& files) {
  const Flaws excused(source);
  for (const Model& file : files) {
    if (unknown_fields_of(file) != unknown_fields_of(source))
      throw Fault(Verdict::kUndecided, {.file = &file},
                  fmt::format("{} differs from the source in a field that we do not know", file_name(file)));

    const Flaws flaws(file);
    for (const std::string& flaw : flaws.list())
      if (!excused.list().contains(flaw))
        throw Fault(Verdict::kUndecided, {.file = &file},
                    fmt::format("{} has {}, which a runtime may refuse", file_name(file), flaw));
  }
}

}  // namespace onnxsplit::proof
