#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "prove/weight_classes.h"

namespace onnxsplit::proof {

/// Two values that have one number are equal on every input.
using Number = uint32_t;

/// All that decides what a node computes, but for its operands.
struct Operation {
  enum class Kind : uint8_t {
    kNode,    ///< operands: the inputs, `index` of them, and then the tensors and graphs in the attributes
    kOutput,  ///< output `index` of a node
    kInput,   ///< of the model, or of the subgraph at the depth `index`
    kWeight,  ///< `index` is the view that leads its class
    kSparse,  ///< operands: the values and the indices
    kGraph,   ///< operands: the outputs
    kGuard,   ///< when a subgraph runs; the operand is the condition of an If, or any other node itself
    kDraw,    ///< the run of a random node that is number `index` among those that are alike
  };

  Kind kind = Kind::kNode;
  std::string name;  ///< the op, or whatever else tells two of a kind apart
  std::string domain;
  int opset = 0;
  std::string outputs;                            ///< "1" for each that a node gives, "0" for one left out
  std::map<std::string, std::string> attributes;  ///< each serialized, without its tensors and graphs
  std::string other_fields;                       ///< the overload, and fields of a later ONNX

  [[nodiscard]] bool is(std::string_view op) const {
    return kind == Kind::kNode && domain.empty() && name == op;
  }

  bool operator==(const Operation&) const = default;

  template <class State>
  friend State AbslHashValue(State state, const Operation& of) {  // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), of.kind, of.name, of.domain, of.opset, of.outputs, of.attributes,
                          of.other_fields);
  }
};

struct Definition {
  const Operation* operation = nullptr;
  Ids operands;  ///< kNone for an input that is left out
  uint32_t index = 0;

  bool operator==(const Definition&) const = default;

  template <class State>
  friend State AbslHashValue(State state, const Definition& of) {  // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), of.operation, of.operands, of.index);
  }
};

/// Gives each definition a number. Definitions are compared in full: no hash stands for one.
class NumberTable {
 public:
  NumberTable(WeightViews& views, WeightClasses& classes) : views_(views), classes_(classes) {}

  [[nodiscard]] const Definition& operator[](Number number) const { return definitions_[number]; }
  [[nodiscard]] size_t size() const { return definitions_.size(); }

  Definition define(Operation operation, Ids operands = {}, uint32_t index = 0);
  Definition output_of(Number node, size_t index);

  /// kNone if it has none yet.
  [[nodiscard]] Number find(const Definition& definition) const;
  Number number(Definition definition);
  /// Gives a new definition the number of an older one, which is known to have the same value.
  void equate(const Definition& definition, Number number);

  Number weight(ViewId view);
  Number weight(const TensorProto& tensor) { return weight(views_.of(tensor)); }
  Number weight(const onnx::SparseTensorProto& tensor);
  /// kNone unless the number is a dense weight's.
  [[nodiscard]] ViewId view_of(Number number) const;

  [[nodiscard]] WeightViews& views() const { return views_; }

 private:
  WeightViews& views_;
  WeightClasses& classes_;
  absl::node_hash_set<Operation> operations_;
  absl::flat_hash_map<Definition, Number> numbers_;
  std::deque<Definition> definitions_;  // by number: the first that got it
};

}  // namespace onnxsplit::proof
