// Inference counts the sizes that it cannot express as it meets them, so `unknown_7` of one side says nothing
// of `unknown_7` of the other. We rename each symbol after the place where it first appears: axis 1 of value
// number 52 is the same size on both sides, because it is the same value.
#include "prove/size_keys.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/messages.h"
#include "prove/facts.h"
#include "shapes/dim/polynomial.h"

namespace onnxsplit::proof {
namespace {

/// The sizes and the elements in a type.
Shape dims_in(const Type& type) {
  Shape dims = type.shape.value_or(Shape());
  if (type.contents)
    for (const Element& element : *type.contents) dims.insert(dims.end(), {element.value, element.divisor});
  if (type.items)
    for (const Type& item : *type.items) std::ranges::copy(dims_in(item), std::back_inserter(dims));
  return dims;
}

}  // namespace

void SizeKeys::meet(std::span<const Made> values) {
  for (const auto& [number, type] : values) {
    if (!type->shape || type->container != Container::kTensor) continue;
    for (size_t axis = 0; axis < type->shape->size(); ++axis) {
      const Atom* atom = as_atom((*type->shape)[axis]);
      if (atom != nullptr && atom->kind == Atom::Kind::kSymbol && !symbols_.contains(atom->text))
        symbols_[atom->text] = Dim::symbol(fmt::format("axis{}_of_{}", axis, number));
    }
  }

  std::vector<Dim> hidden;
  const auto note = [&](const Dim& symbol) {
    if (symbols_.try_emplace(symbol.text()).second) hidden.push_back(symbol);
    return Dim();
  };
  for (const Made& value : values)
    for (const Dim& dim : dims_in(*value.type))
      if (dim.polynomial() != nullptr && met_.insert(dim.polynomial()->text).second) substitute(dim, note);
  if (!hidden.empty()) name_hidden_symbols(values, std::move(hidden));
}

/// A symbol from inside a branch may come out as part of an expression only. Later sizes can know it only
/// through the node's outputs, so it is the same on both sides if all that is known of those is.
void SizeKeys::name_hidden_symbols(std::span<const Made> values, std::vector<Dim> hidden) {
  std::ranges::stable_sort(hidden, {}, &Dim::newest_symbol);
  for (size_t i = 0; i < hidden.size(); ++i)
    symbols_[hidden[i].text()] = Dim::symbol(fmt::format("new{}", i));

  std::string signature;
  for (const auto& [number, type] : values) {
    signature += fmt::format("{} of rank {}:", number, type->shape ? std::ssize(*type->shape) : -1);
    for (const Dim& dim : dims_in(*type)) {
      const Dim renamed = respelt(dim);
      if (dim.is_known() && !renamed.is_known()) {
        for (const Dim& symbol : hidden) symbols_[symbol.text()] = Dim();
        return;
      }
      signature += renamed.text() + ";";
    }
  }

  const size_t serial = signatures_.try_emplace(signature, signatures_.size()).first->second;
  for (size_t i = 0; i < hidden.size(); ++i)
    symbols_[hidden[i].text()] = Dim::symbol(fmt::format("hidden{}_of_{}", i, serial));
}

Dim SizeKeys::respelt(const Dim& dim) const {
  return substitute(dim, [&](const Dim& symbol) {
    const auto named = symbols_.find(symbol.text());
    return named == symbols_.end() ? Dim() : named->second;
  });
}

std::optional<std::string> SizeKeys::key_of(const Type& type) const {
  std::optional<Shape> elements = known_integers(type);
  if (!elements) return std::nullopt;
  for (Dim& element : *elements) element = respelt(element);
  if (!std::ranges::all_of(*elements, &Dim::is_known)) return std::nullopt;
  return fmt::format("{} {} {}", type.element, to_text(*type.shape), to_text(*elements));
}

}  // namespace onnxsplit::proof
