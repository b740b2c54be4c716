#include "model/compiled_contexts.h"

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"

namespace onnxsplit {
namespace {

std::vector<const Node*> context_nodes(const Model& model) {
  std::vector<const Node*> nodes;
  const auto note = [&](const Node& node) {
    if (node.op == "EPContext" && node.proto->domain() == "com.microsoft") nodes.push_back(&node);
  };
  for (const Node& node : model.graph.nodes) for_each_nested(node, note);
  for (const Function& function : model.functions) for_each_node(function, note);
  return nodes;
}

/// For the flags of EPContext, which are on by default.
bool is_on(const Node& node, std::string_view flag) { return node.integer(flag, 1) != 0; }

std::string_view text_attribute(const Node& node, std::string_view name) {
  const onnx::AttributeProto* attribute = node.attribute(name);
  return attribute == nullptr ? std::string_view() : attribute->s();
}

}  // namespace

std::vector<std::string> side_file_locations(const Model& model) {
  std::vector<std::string> locations;
  for (const Node* node : context_nodes(model)) {
    const std::string_view location = text_attribute(*node, "ep_cache_context");
    if (!is_on(*node, "embed_mode") && !location.empty()) locations.emplace_back(location);
  }
  sort_unique(locations);
  return locations;
}

void require_whole_contexts(const Model& whole, const Model& part, std::string_view part_name) {
  const std::vector<const Node*> held = context_nodes(part);
  for (const Node* node : held) {
    if (is_on(*node, "main_context")) continue;

    // Only the compiled code tells which main node serves this one, so it needs all from its compiler.
    const auto may_serve = [&](const Node* other) {
      return is_on(*other, "main_context") &&
             text_attribute(*other, "source") == text_attribute(*node, "source");
    };
    if (std::ranges::count_if(held, may_serve) < std::ranges::count_if(context_nodes(whole), may_serve))
      fail<PlanError>(
          "{} would hold {}, whose compiled context is shared with an EPContext node outside it; keep those "
          "nodes "
          "together, or split the model before you compile it",
          part_name, describe_node(*node->proto));
  }
}

}  // namespace onnxsplit
