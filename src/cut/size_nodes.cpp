// Inference gives a size as an expression, and each axis of each tensor as another. To compute the size we
// look for its parts among the axes: `2*a + b` is a Gather from the Shape of a tensor that has an axis of
// `a`, a Mul, and so on. An axis of `a + b` also gives `b`, once another gives `a`.
//
// The expressions must come from an inference that distrusts declarations, so that equal expressions are
// equal sizes on every input. We write only integer ops that the same inference follows, so it finds the
// original expression again in what we write. And as these nodes run on every input, none may fail: nothing
// is divided by what could be 0.
#include "cut/size_nodes.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

// The first opsets whose Constant, and whose Min and Max, take int64.
constexpr int kIntegerConstants = 9;
constexpr int kIntegerExtremes = 12;

Dim dim_of(const std::shared_ptr<const Atom>& atom) {
  return sum_of({{.coefficient = 1, .factors = {atom}}});
}

}  // namespace

SizeNodes::SizeNodes(const Model& model, const Inference& shapes, const std::vector<ValueId>& tensors)
    : graph_(model.graph), opset_(opset_version(model.proto->opset_import(), "")) {
  std::vector<std::pair<Dim, Source>> axes;
  for (const ValueId id : tensors) {
    const Type& type = shapes.types[id];
    if (!type.shape || type.container != Container::kTensor) continue;
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      const Dim& dim = (*type.shape)[axis];
      const Source source{.tensor = id, .axis = static_cast<int64_t>(axis), .excess = 0};
      if (dim.polynomial() != nullptr && sources_.try_emplace(dim.text(), source).second)
        axes.emplace_back(dim, source);
    }
  }
  solve_for_terms(axes);
}

/// An axis of `past + seq` gives `past` once `seq` is to be had.
void SizeNodes::solve_for_terms(const std::vector<std::pair<Dim, Source>>& axes) {
  for (const auto& [dim, source] : axes) {
    for (const Term& term : terms_of(dim)) {
      const Dim wanted = sum_of({term});
      if (term.coefficient == 1 && !can_make(wanted) && wanted != dim && can_make(dim - wanted))
        sources_[wanted.text()] = {.tensor = source.tensor, .axis = source.axis, .excess = dim - wanted};
    }
  }
}

bool SizeNodes::can_make(const Type& type) const {
  return opset_ >= kIntegerConstants && type.element == TensorProto::INT64 && type.contents &&
         !type.contents->empty() &&
         std::ranges::all_of(*type.contents, [&](const Element& element) { return can_make(element.value); });
}

bool SizeNodes::can_make(const Dim& dim) const {
  if (dim.polynomial() == nullptr) return dim.is_known();
  return sources_.contains(dim.text()) || std::ranges::all_of(dim.polynomial()->terms, [&](const Term& term) {
           return std::ranges::all_of(term.factors, [&](const auto& atom) { return can_make(atom); });
         });
}

bool SizeNodes::can_make(const std::shared_ptr<const Atom>& atom) const {
  if (sources_.contains(atom->text)) return true;
  if (atom->kind == Atom::Kind::kSymbol) return false;
  // Div rounds towards zero, so it floors only what is not negative; and it must never see a zero.
  const bool has_op = atom->kind == Atom::Kind::kFloorDiv
                          ? surely_at_most(0, atom->operands[0]) && surely_at_most(1, atom->operands[1])
                          : opset_ >= kIntegerExtremes;
  return has_op && std::ranges::all_of(atom->operands, [&](const Dim& operand) { return can_make(operand); });
}

void SizeNodes::make(const std::string& name, const Type& type) {
  std::vector<std::string> parts;
  for (const Element& element : *type.contents) parts.push_back(make(element.value));
  const std::vector<int64_t> dims =
      constants_of(type.shape.value_or(Shape())).value_or(std::vector<int64_t>());

  const std::string list = add_node("Concat", parts, dims.size() == 1 ? name : "");
  *nodes_.back().add_attribute() = onnx::MakeAttribute("axis", int64_t{0});
  if (dims.size() != 1) add_node("Reshape", {list, constant(dims)}, name);
}

std::string SizeNodes::make(const Dim& dim) {
  if (const auto known = made_.find(dim.text()); known != made_.end()) return known->second;
  std::string name;
  if (const auto value = dim.constant()) {
    name = constant({*value});
  } else if (const auto source = sources_.find(dim.text()); source != sources_.end()) {
    measured_.insert(source->second.tensor);
    name = add_node(
        "Gather", {add_node("Shape", {graph_.name(source->second.tensor)}), make(Dim(source->second.axis))});
    if (source->second.excess != 0) name = add_node("Sub", {name, make(source->second.excess)});
  } else if (const Atom* atom = as_atom(dim)) {
    name = make(*atom);
  } else {
    for (const Term& term : terms_of(dim))
      name = name.empty() ? make(term) : add_node("Add", {name, make(term)});
  }
  return made_[dim.text()] = name;
}

std::string SizeNodes::make(const Term& term) {
  std::string name = term.coefficient != 1 || term.factors.empty() ? make(Dim(term.coefficient)) : "";
  for (const auto& atom : term.factors)
    name = name.empty() ? make(dim_of(atom)) : add_node("Mul", {name, make(dim_of(atom))});
  return name;
}

std::string SizeNodes::make(const Atom& atom) {
  std::vector<std::string> operands;
  operands.reserve(atom.operands.size());
  for (const Dim& operand : atom.operands) operands.push_back(make(operand));
  if (atom.kind == Atom::Kind::kFloorDiv) return add_node("Div", operands);
  return add_node(atom.kind == Atom::Kind::kMin ? "Min" : "Max", operands);
}

std::string SizeNodes::constant(const std::vector<int64_t>& values) {
  std::string name = add_node("Constant", {});
  *nodes_.back().add_attribute() =
      onnx::MakeAttribute("value", integer_tensor(TensorProto::INT64, {std::ssize(values)}, values));
  return name;
}

std::string SizeNodes::add_node(const std::string& op, const std::vector<std::string>& inputs,
                                std::string output) {
  if (output.empty()) {
    output = fmt::format("onnxsplit_size_{}", nodes_.size());
    while (graph_.find(output) != kNone) output += '_';  // a shard may be split again
  }
  onnx::NodeProto& node = nodes_.emplace_back();
  node.set_op_type(op);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  node.add_output(output);
  return output;
}

}  // namespace onnxsplit
