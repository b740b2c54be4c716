// Sizes and conditions are followed by the inference that distrusts declarations.
#include "prove/facts.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "prove/dead_branches.h"
#include "prove/node_form.h"
#include "shapes/inference.h"

namespace onnxsplit::proof {
namespace {

std::string_view name_in_file(const FlatModel& flat, const Node& node) {
  return flat.origins.at(first_output(*node.proto)).name;
}

/// Puts branches in the place of Ifs. No name can clash, and a branch has no weights of its own.
class IfOpener {
 public:
  IfOpener(const FlatModel& flat, const Facts& facts, const std::set<std::string_view>& closed) {
    const Model& model = flat.model;
    for (const Node& outer : model.graph.nodes) {
      for_each_nested(outer, [&](const Node& node) {
        if (!node.is("If") || node.inputs.size() != 1 || closed.contains(name_in_file(flat, node))) return;
        const std::string& name = node.proto->input(0);
        Dim condition;
        if (const ValueId id = model.graph.find(name); id != kNone)
          condition = facts.types[id].scalar();
        else if (const auto inner = facts.inner_types.find(name); inner != facts.inner_types.end())
          condition = inner->second.scalar();
        if (!condition.constant()) return;

        const auto* branch = node.attribute(condition == 0 ? "else_branch" : "then_branch");
        if (branch != nullptr && branch->g().input().empty() &&
            branch->g().output_size() == node.proto->output_size())
          taken_[node.proto] = const_cast<onnx::GraphProto*>(&branch->g());  // the model is ours to change
      });
    }
  }

  [[nodiscard]] bool has_work() const { return !taken_.empty(); }

  void open(onnx::GraphProto& graph) {
    Nodes nodes;
    gather(graph, nodes);
    *graph.mutable_node() = std::move(nodes);
  }

 private:
  using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

  void gather(onnx::GraphProto& graph, Nodes& nodes) {
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      if (const auto taken = taken_.find(&node); taken != taken_.end()) {
        gather(*taken->second, nodes);
        hand_on(*taken->second, node, nodes);
        continue;
      }

      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) open(*attribute.mutable_g());
        for (onnx::GraphProto& inner : *attribute.mutable_graphs()) open(inner);
      }
      *nodes.Add() = node;
    }
  }

  static void hand_on(const onnx::GraphProto& branch, const onnx::NodeProto& node, Nodes& nodes) {
    for (int i = 0; i < node.output_size(); ++i) {
      if (node.output(i).empty()) continue;
      onnx::NodeProto& identity = *nodes.Add();
      identity.set_op_type("Identity");
      identity.add_input(branch.output(i).name());
      identity.add_output(node.output(i));
    }
  }

  absl::flat_hash_map<const onnx::NodeProto*, onnx::GraphProto*> taken_;
};

/// The declaration to use for a value whose type inference cannot find, or null.
using FindDeclaration = std::function<const onnx::ValueInfoProto*(const Origin&)>;

bool add_declarations(FlatModel& flat, Facts& facts, const FindDeclaration& find) {
  const size_t before = facts.declared.size();
  for (ValueId id = 0; id < facts.types.size(); ++id) {
    const Value& value = flat.model.graph.values[id];
    if (facts.types[id].is_declarable() || value.producer == kNone) continue;
    const Origin& origin = flat.origins.at(value.name);
    const onnx::ValueInfoProto* declared = origin.function == nullptr ? find(origin) : nullptr;
    if (declared == nullptr || !facts.declared.try_emplace(origin.name, value.name).second) continue;

    onnx::ValueInfoProto& info = *flat.model.proto->mutable_graph()->add_value_info() = *declared;
    info.set_name(value.name);
  }
  return facts.declared.size() > before;
}

Facts learn(FlatModel& flat, const FindDeclaration& find, const std::set<std::string_view>& closed) {
  for (Facts facts{.branches = list_branches(flat)};; index_model(flat.model)) {
    facts.types =
        infer_shapes(flat.model, {.distrust_declarations = true, .trusts_caches = flat.trusts_caches}).types;
    if (add_declarations(flat, facts, find)) continue;

    facts.inner_types = proven_inner_types(flat.model, facts.types);
    IfOpener opener(flat, facts, closed);
    if (!opener.has_work()) return facts;
    opener.open(*flat.model.proto->mutable_graph());
  }
}

}  // namespace

std::set<std::string_view> names_of_ifs(const FlatModel& flat) {
  std::set<std::string_view> names;
  for (const Node& outer : flat.model.graph.nodes) {
    for_each_nested(outer, [&](const Node& node) {
      if (node.is("If")) names.insert(name_in_file(flat, node));
    });
  }
  return names;
}

Facts learn_source(FlatModel& source, const std::set<std::string_view>& closed) {
  return learn(source, [](const Origin& origin) { return origin.declared; }, closed);
}

Facts learn_other(FlatModel& other, const FlatModel& source, const Facts& source_facts,
                  const std::set<std::string_view>& closed) {
  return learn(
      other,
      [&](const Origin& origin) {
        const auto twin = source_facts.declared.find(origin.name);
        return twin == source_facts.declared.end() ? nullptr : source.origins.at(twin->second).declared;
      },
      closed);
}

std::optional<Shape> known_integers(const Type& type) {
  if (!type.contents || type.static_count() != std::ssize(*type.contents)) return std::nullopt;
  if (!is_integer(type.element) && type.element != TensorProto::BOOL) return std::nullopt;

  Shape values;
  for (const Element& element : *type.contents) {
    if (!element.value.is_known() || element.divisor != 1) return std::nullopt;
    values.push_back(element.value);
  }
  return values;
}

}  // namespace onnxsplit::proof
