// A declaration makes up to three kinds of claim: an element type, a rank and static sizes. The names of
// sizes claim nothing, as no runtime checks them. We look for a witness to each claim, the cheapest first:
//
//   1. what is proven of the value;
//   2. what ordinary inference finds, which takes the source's inputs at their word: that two axes which
//      are both named `batch` are equal, say;
//   3. the same on the source, which also falls back on the types that the source stores.
#include "prove/declared_types.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/messages.h"
#include "shapes/inference.h"

namespace onnxsplit::proof {
namespace {

Type claims_of(const onnx::ValueInfoProto& declared) {
  return from_proto(declared.type(), [](const std::string&) { return Dim(); });
}

std::string kind_of(const Type& type) {
  const Type bare{.element = type.element, .container = type.container, .other = type.other};
  return describe_tensor("", to_proto(bare, {})).type;
}

/// Strikes out the claims that a witness bears out, and returns whether none is left.
bool bear_out(Type& claims, const Type& witness) {
  if (!kind_of(claims).empty() && kind_of(claims) != kind_of(witness)) return false;
  if (!claims.shape) return true;
  if (!witness.shape || witness.shape->size() != claims.shape->size()) return false;

  for (size_t axis = 0; axis < claims.shape->size(); ++axis)
    if ((*claims.shape)[axis] == (*witness.shape)[axis]) (*claims.shape)[axis] = Dim();
  return std::ranges::none_of(*claims.shape, &Dim::is_known);
}

/// Whether what is proven of a value is enough to say that a claim is false on some input.
bool refutes(const Type& proven, const Type& claims) {
  const bool has_both_kinds = !kind_of(proven).empty() && !kind_of(claims).empty();
  if (has_both_kinds && kind_of(proven) != kind_of(claims)) return true;
  if (!proven.shape || !claims.shape) return false;
  return !std::ranges::equal(*claims.shape, *proven.shape, [](const Dim& claimed, const Dim& size) {
    return !claimed.is_known() || !size.is_known() || claimed == size || size.newest_symbol() > 0;
  });
}

void store_declarations(onnx::GraphProto& graph, const FlatModel& flat, const DimSizes& dims) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (const std::string& name : node.output()) {
      if (name.empty() || flat.origins.at(name).declared == nullptr) continue;
      onnx::ValueInfoProto& info = *graph.add_value_info() = with_dims(*flat.origins.at(name).declared, dims);
      info.set_name(name);
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.has_g()) store_declarations(*attribute.mutable_g(), flat, dims);
  }
}

class Witnesses {
 public:
  Witnesses(const Numbering& numbering, const Conditions& conditions)
      : source_(numbering.source), other_(numbering.other), dims_(conditions.dims) {
    const Graph& graph = source_.side.flat.model.graph;
    for (ValueId id = 0; id < graph.values.size(); ++id)
      if (const auto value = source_.values.find(graph.values[id].name); value != source_.values.end())
        twins_[value->second.number].push_back(id);
    for (const Port& port : source_.side.outputs) source_outputs_[port.declared->name()] = port.declared;
  }

  /// A runtime checks an input, so nothing is excused.
  void check_input(const Port& port) {
    Type claims = claims_of(*port.declared);
    if (is_borne_out(claims, port.value)) return;

    const Type& proven = *other_.type(port.value);
    const bool is_false = refutes(proven, claims) || (claims.shape && proven.shape);
    fail_on(is_false, {.file = port.file}, "input", *port.declared, port.value);
  }

  /// Other declarations may be as stale as the source's own, and need no witness where nothing is known.
  void check_stored(const Origin& origin, const onnx::ValueInfoProto& declared, std::string_view name) {
    Type claims = claims_of(declared);
    if (!refutes(*other_.type(name), claims)) return;

    const auto output = source_outputs_.find(declared.name());
    if (output != source_outputs_.end() && bear_out(claims, claims_of(with_dims(*output->second, dims_))))
      return;
    for (const ValueId twin : twins_of(name)) {
      const FlatModel& flat = source_.side.flat;
      const onnx::ValueInfoProto* theirs = flat.origins.at(flat.model.graph.values[twin].name).declared;
      if (theirs != nullptr && bear_out(claims, claims_of(with_dims(*theirs, dims_)))) return;
    }
    if (!is_borne_out(claims, name)) fail_on(true, origin, "value", declared, name);
  }

  /// The source's word on an output's element type counts even where inference has none.
  void check_output(const Port& port) {
    check_stored({.file = port.file}, *port.declared, port.value);

    const auto output = source_outputs_.find(port.declared->name());
    if (output == source_outputs_.end()) return;
    const std::string theirs = kind_of(claims_of(*output->second));
    const std::string ours = kind_of(claims_of(*port.declared));
    if (!theirs.empty() && !ours.empty() && ours != theirs && ours != kind_of(*other_.type(port.value)))
      throw Fault(Verdict::kDifferent, {.file = port.file},
                  fmt::format("{} declares the output '{}' as {}, and the source as {}",
                              file_name(*port.file), port.declared->name(), ours, theirs));
  }

 private:
  const std::vector<ValueId>& twins_of(std::string_view name) {
    return twins_[other_.values.at(name).number];
  }

  bool is_borne_out(Type& claims, std::string_view name) {
    if (bear_out(claims, *other_.type(name))) return true;

    const Model& other = other_.side.flat.model;
    if (!other_types_) other_types_ = infer_shapes(other).types;
    if (bear_out(claims, (*other_types_)[other.graph.find(name)])) return true;

    if (!source_types_) infer_source();
    return std::ranges::any_of(twins_of(name),
                               [&](ValueId twin) { return bear_out(claims, (*source_types_)[twin]); });
  }

  void infer_source() {
    const FlatModel& flat = source_.side.flat;
    declared_source_ = empty_like(flat.model);
    store_declarations(*declared_source_.proto->mutable_graph() = flat.model.proto->graph(), flat, dims_);
    index_model(declared_source_);  // the values keep their ids
    source_types_ = infer_shapes(declared_source_).types;
  }

  [[noreturn]] void fail_on(bool is_false, const Origin& place, std::string_view role,
                            const onnx::ValueInfoProto& declared, std::string_view name) const {
    const std::string claim =
        fmt::format("{} declares the {} '{}' as {}", file_name(*place.file), role, declared.name(),
                    describe_type(describe_tensor("", declared.type())));
    if (!is_false) throw Fault(Verdict::kUndecided, place, claim + ", and nothing shows that it always is");

    const Type& actual = (*other_types_)[other_.side.flat.model.graph.find(name)];
    throw Fault(Verdict::kDifferent, place,
                fmt::format("{}, but it is {}", claim,
                            describe_type(describe_tensor("", to_proto(actual, &Dim::text)))));
  }

  const Numbers& source_;
  const Numbers& other_;
  const DimSizes& dims_;
  absl::flat_hash_map<Number, std::vector<ValueId>> twins_;  // the source's values
  absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*> source_outputs_;
  Model declared_source_;
  std::optional<std::vector<Type>> source_types_;
  std::optional<std::vector<Type>> other_types_;
};

}  // namespace

void require_true_declarations(const Numbering& numbering, const Conditions& conditions) {
  Witnesses witnesses(numbering, conditions);
  const Side& other = numbering.other.side;
  for (const Port& port : other.inputs) witnesses.check_input(port);
  for (const Port& port : other.outputs) witnesses.check_output(port);

  for (const Value& value : other.flat.model.graph.values) {
    const Origin& origin = other.flat.origins.at(value.name);
    if (origin.declared != nullptr && numbering.other.values.contains(value.name))
      witnesses.check_stored(origin, *origin.declared, value.name);
  }
}

}  // namespace onnxsplit::proof
