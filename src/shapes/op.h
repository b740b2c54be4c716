#pragma once

#include <span>

#include "base/messages.h"
#include "model/graph.h"
#include "shapes/type.h"

namespace onnxsplit {

/// A rule needs something that is not known. The outputs keep what the rule has set so far.
struct Undetermined : std::exception {};

/// The node cannot run, whatever the model's inputs are.
class InvalidNode : public Error {
 public:
  using Error::Error;
};

template <class Known>
Known need(std::optional<Known> known) {
  if (!known) throw Undetermined();
  return std::move(*known);
}

class Op;

/// What a rule may ask of the engine.
class Host {
 public:
  virtual ~Host() = default;
  /// The types of a subgraph's outputs, given those of its inputs.
  virtual std::vector<Type> infer_subgraph(const Graph& graph, std::vector<Type> inputs) = 0;
  /// The serial of the newest symbol: those above it are made later.
  [[nodiscard]] virtual uint32_t newest_symbol() const = 0;
  /// The attribute that a function's caller bound to this name, or null.
  [[nodiscard]] virtual const onnx::AttributeProto* bound_attribute(std::string_view name) const = 0;
  /// The model runs only where these two sizes are equal.
  virtual void note_equal(const Dim& a, const Dim& b) = 0;
  /// The node runs only where this size is 1 or more. Returns the size with that bound.
  virtual Dim require_positive(const Dim& size) = 0;
  /// Whether `other` is 0 wherever `size` is; see zero_sizes.cpp. False says nothing.
  virtual bool zero_implies(const Dim& size, const Dim& other) = 0;
  bool is_never_zero(const Dim& size) { return zero_implies(size, 1); }
  /// Whether shards will compute with the results, so that they must hold even where a runtime is more
  /// lenient than ONNX's specification.
  [[nodiscard]] virtual bool is_proving() const = 0;
  /// A true size that ONNX's own inference contradicts. Returns the size to go on with.
  virtual Dim misinferred(const Dim& size) = 0;
};

/// One node, as a rule sees it.
class Op {
 public:
  Op(const Node& node, int opset, std::span<const Type> values, std::vector<Type>& outputs, Host& host)
      : node_(node), opset_(opset), values_(values), outputs_(outputs), host_(host) {}

  [[nodiscard]] const Node& node() const { return node_; }
  [[nodiscard]] int opset() const { return opset_; }
  [[nodiscard]] Host& host() const { return host_; }

  [[nodiscard]] size_t input_count() const { return node_.inputs.size(); }
  [[nodiscard]] bool has_input(size_t index) const { return node_.has_input(index); }
  /// Nothing is known of an input that is left out.
  [[nodiscard]] const Type& input(size_t index) const;
  [[nodiscard]] std::vector<Type> inputs() const;
  /// Throws Undetermined if the rank is unknown, and InvalidNode if it is below `least_rank`.
  [[nodiscard]] const Shape& shape(size_t index, size_t least_rank = 0) const;
  /// An integer input's elements, which may be unknown; nothing if even their number is.
  [[nodiscard]] std::optional<Shape> integers(size_t index) const;
  /// A list that older opsets have as an attribute and newer ones as an input; empty if there is neither.
  [[nodiscard]] std::optional<Shape> list(std::string_view attribute, size_t index) const;

  [[nodiscard]] const onnx::AttributeProto* attribute(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, int64_t otherwise) const;
  /// An attribute that must be there, and be 1 or more.
  [[nodiscard]] int64_t positive(std::string_view name) const;
  [[nodiscard]] std::vector<int64_t> integer_list(std::string_view name) const;
  [[nodiscard]] std::string_view text(std::string_view name, std::string_view otherwise) const;
  [[nodiscard]] const Graph& subgraph(std::string_view name) const;

  [[nodiscard]] size_t output_count() const { return node_.outputs.size(); }
  /// A rule may set outputs that the node leaves out.
  Type& output(size_t index = 0);

  /// The plainer of two sizes that must be equal.
  [[nodiscard]] Dim unify(const Dim& a, const Dim& b) const;

 private:
  const Node& node_;
  int opset_;
  std::span<const Type> values_;
  std::vector<Type>& outputs_;
  Host& host_;
};

/// Counts a negative axis from the end, and checks it.
size_t checked_axis(int64_t axis, size_t rank);
Shape broadcast(const Op& op, const Shape& a, const Shape& b);

/// Whether a formula for a special case may be built from this size. It must follow from the inputs and be
/// short, above all in a proof: where each axis is a symbol of its own, formulas grow in every layer.
bool is_worth_a_formula(const Op& op, const Dim& size);

}  // namespace onnxsplit
