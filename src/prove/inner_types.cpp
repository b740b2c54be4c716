// Inference gives types only for a main graph. So each subgraph is inferred as a model of its own, whose
// inputs are its own and what it captures.
#include "prove/inner_types.h"

#include <utility>

#include "base/messages.h"
#include "prove/facts.h"

namespace onnxsplit::proof {
namespace {

class DeepInference {
 public:
  /// With no tag, nothing that is declared is trusted.
  explicit DeepInference(std::string tag) : tag_(std::move(tag)) {}

  void add(const Model& model) {
    std::vector<Type> types = infer_shapes(model, {.distrust_declarations = tag_.empty()}).types;
    if (!tag_.empty()) tag_unknowns(types);

    for (ValueId id = 0; id < types.size(); ++id) {
      // These point into a model that may not last.
      Type& kept = found_.try_emplace(model.graph.name(id), types[id]).first->second;
      kept.constant = nullptr;
      kept.blocked_by = nullptr;
    }
    add_subgraphs(model, types);
  }

  void add_subgraphs(const Model& model, const std::vector<Type>& types) {
    for (const Node& node : model.graph.nodes) {
      for (const Subgraph& subgraph : node.subgraphs) {
        const onnx::AttributeProto& attribute = *node.attribute(subgraph.attribute);
        if (attribute.graphs().empty()) add(stand_alone(model, types, attribute.g(), subgraph.graph));
      }
    }
  }

  TypesByName take() { return std::move(found_); }

 private:
  /// Each run of inference counts its unknowns from 1.
  void tag_unknowns(std::vector<Type>& types) {
    ++runs_;
    const auto tagged = [&](const Dim& symbol) {
      if (symbol.newest_symbol() == 0) return symbol;
      return Dim::symbol(fmt::format("{}{}_{}", tag_, runs_, symbol.newest_symbol()));
    };
    for (Type& type : types)
      for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis)
        if (Dim& dim = (*type.shape)[axis]; dim.newest_symbol() > 0) dim = substitute(dim, tagged);
  }

  [[nodiscard]] Model stand_alone(const Model& outer, const std::vector<Type>& types,
                                  const onnx::GraphProto& subgraph, const Graph& index) const {
    Model model = empty_like(outer);
    onnx::GraphProto& graph = *model.proto->mutable_graph() = subgraph;
    if (tag_.empty())
      for (onnx::ValueInfoProto& input : *graph.mutable_input())
        input.clear_type();  // no runtime checks these

    for (const ValueId id : index.outer) {
      const Type& type = types[outer.graph.find(index.values[id].name)];
      std::optional<TensorProto> constant = type.constant != nullptr ? *type.constant : known_tensor(type);
      if (constant) {
        constant->set_name(index.name(id));
        *graph.add_initializer() = std::move(*constant);
      } else {
        onnx::ValueInfoProto& input = *graph.add_input();
        input.set_name(index.name(id));
        *input.mutable_type() =
            to_proto(type, [&](const Dim& dim) { return tag_.empty() ? "?" : dim.text(); });
      }
    }
    index_model(model);
    return model;
  }

  std::string tag_;
  size_t runs_ = 0;
  TypesByName found_;
};

}  // namespace

TypesByName proven_inner_types(const Model& model, const std::vector<Type>& types) {
  DeepInference inference("");
  inference.add_subgraphs(model, types);
  return inference.take();
}

TypesByName trusted_types(const Model& model, const std::string& tag) {
  DeepInference inference(tag);
  inference.add(model);
  return inference.take();
}

}  // namespace onnxsplit::proof
