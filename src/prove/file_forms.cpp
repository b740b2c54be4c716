#include "prove/file_forms.h"

#include <absl/container/flat_hash_set.h>

#include <string>

#include "base/messages.h"

namespace onnxsplit::proof {
namespace {

std::string unknown_fields_of(const Model& model) {
  onnx::ModelProto rest;
  rest.mutable_unknown_fields()->MergeFrom(model.proto->unknown_fields());
  rest.mutable_graph()->mutable_unknown_fields()->MergeFrom(model.proto->graph().unknown_fields());
  return rest.SerializeAsString();
}

/// What ONNX Runtime refuses in a graph or in its subgraphs; empty if nothing.
std::string flaw_in(const Graph& graph) {
  for (const ValueId id : graph.outputs)
    if (graph.values[id].is_outer)
      return fmt::format("a subgraph that gives '{}' from outside it, with no node between",
                         graph.values[id].name);

  absl::flat_hash_set<std::string_view> names;
  for (const Node& node : graph.nodes) {
    const std::string& name = node.proto->name();
    if (!name.empty() && !names.insert(name).second) return fmt::format("two nodes named '{}'", name);
    for (const Subgraph& subgraph : node.subgraphs)
      if (std::string flaw = flaw_in(subgraph.graph); !flaw.empty()) return flaw;
  }
  return "";
}

}  // namespace

void require_same_form(const Model& source, const Model& file) {
  if (unknown_fields_of(file) != unknown_fields_of(source))
    throw Fault(Verdict::kUndecided, {.file = &file},
                fmt::format("{} differs from the source in a field that we do not know", file_name(file)));

  if (const std::string flaw = flaw_in(file.graph); !flaw.empty() && flaw_in(source.graph).empty())
    throw Fault(Verdict::kUndecided, {.file = &file},
                fmt::format("{} has {}, which a runtime may refuse", file_name(file), flaw));
}

}  // namespace onnxsplit::proof
