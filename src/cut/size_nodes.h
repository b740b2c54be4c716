#pragma once

#include <map>
#include <set>

#include "shapes/dim/polynomial.h"
#include "shapes/inference.h"

namespace onnxsplit {

/// Writes nodes that compute dimension expressions from the shapes of some tensors.
class SizeNodes {
 public:
  /// Of two tensors that show a size, the earlier in `tensors` is measured.
  SizeNodes(const Model& model, const Inference& shapes, const std::vector<ValueId>& tensors);

  /// Whether this is an int64 tensor whose every element follows from the tensors' dimensions.
  [[nodiscard]] bool can_make(const Type& type) const;
  void make(const std::string& name, const Type& type);

  /// The tensors that the nodes read.
  [[nodiscard]] const std::set<ValueId>& measured() const { return measured_; }
  std::vector<onnx::NodeProto> take_nodes() { return std::move(nodes_); }

 private:
  /// An expression is one axis of a tensor, less `excess`.
  struct Source {
    ValueId tensor = kNone;
    int64_t axis = 0;
    Dim excess;
  };

  void solve_for_terms(const std::vector<std::pair<Dim, Source>>& axes);
  [[nodiscard]] bool can_make(const Dim& dim) const;
  [[nodiscard]] bool can_make(const std::shared_ptr<const Atom>& atom) const;

  // Each of these returns the name of a tensor, which for a size has one element.
  std::string make(const Dim& dim);
  std::string make(const Term& term);
  std::string make(const Atom& atom);
  std::string constant(const std::vector<int64_t>& values);
  std::string add_node(const std::string& op, const std::vector<std::string>& inputs,
                       std::string output = "");

  const Graph& graph_;
  int opset_;
  std::map<std::string, Source> sources_;    // by the expression's text
  std::map<std::string, std::string> made_;  // likewise
  std::set<ValueId> measured_;
  std::vector<onnx::NodeProto> nodes_;
};

}  // namespace onnxsplit
