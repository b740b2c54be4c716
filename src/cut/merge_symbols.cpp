// A runtime takes two axes of one name for one size, and reuses buffers on that basis. But a name means
// something only in its own model:
//
//   upscale   image[height] -> x[h2]        net   x[height] -> y[height]
//
// So each symbol that an earlier part has used gets a number, as in `height_1`. That alone makes the merged
// model claim no more than its parts did. It also hides what the joins tell, so we then solve those: `x` is
// 2*height, and so is `y`.
//
// Exporters declare false names, as when an upscaler calls its output's axis `height` too. So the joins use
// inferred sizes, and what they tell is written only where inference confirms the name that it replaces.
#include "cut/merge_symbols.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "base/messages.h"
#include "cut/declared_dims.h"
#include "shapes/dim/dim_parser.h"

namespace onnxsplit {
namespace {

using SymbolSizes = std::map<std::string, Dim>;
using Axes = absl::flat_hash_set<const DeclaredDim*>;

/// A placeholder such as `dynamic` counts, since a runtime takes it for a name like any other.
std::set<std::string> symbols_named_by(const std::set<std::string>& params) {
  std::set<std::string> symbols;
  for (const std::string& param : params)
    symbols.merge(is_placeholder(param) ? std::set{param} : symbols_in(parse_dim(param)));
  return symbols;
}

/// An axis of a joined input: what its own model calls it, and the size that it is given.
struct JoinedAxis {
  Dim own;
  Dim given;
};

std::vector<JoinedAxis> joined_axes(const Inference& shapes, const JoinedShapes& joined) {
  std::vector<JoinedAxis> axes;
  for (const auto& [input, given] : joined) {
    const std::optional<Shape>& own = shapes.types[input].shape;
    if (!own || !given || own->size() != given->size()) continue;
    for (size_t axis = 0; axis < own->size(); ++axis)
      if ((*given)[axis].is_known()) axes.push_back({.own = (*own)[axis], .given = (*given)[axis]});
  }
  return axes;
}

/// Unknown if `sizes` lacks one of its symbols.
Dim evaluate(const Dim& expression, const SymbolSizes& sizes) {
  return substitute(expression, [&](const Dim& symbol) {
    const auto found = sizes.find(symbol.text());
    return found == sizes.end() ? Dim() : found->second;
  });
}

/// Finds the symbols that an axis decides, as `past + seq` decides `past` once `seq` is known.
SymbolSizes solve_joins(const std::vector<JoinedAxis>& axes, const std::set<std::string>& left_open) {
  SymbolSizes sizes;
  for (size_t known = SIZE_MAX; std::exchange(known, sizes.size()) != sizes.size();) {
    for (const JoinedAxis& axis : axes) {
      std::set<std::string> open = symbols_in(axis.own);
      std::erase_if(open, [&](const std::string& symbol) { return sizes.contains(symbol); });
      if (open.size() != 1 || left_open.contains(*open.begin())) continue;

      const Dim rest = evaluate(axis.own - Dim::symbol(*open.begin()), sizes);
      if (const Dim size = axis.given - rest; size.is_known() && !surely_at_most(size, -1))
        sizes[*open.begin()] = size;
    }
  }
  return sizes;
}

/// Leaves a symbol open if two joins disagree on it, or if the caller feeds an axis of that name: its model
/// may well run with two sizes there.
SymbolSizes sizes_from_joins(const Model& model, const Inference& shapes, const JoinedShapes& joined) {
  std::set<std::string> fed;
  for (const ValueId id : model.graph.inputs)
    if (!joined.contains(id))
      for (const Dim& size : shapes.types[id].shape.value_or(Shape())) fed.merge(symbols_in(size));

  const std::vector<JoinedAxis> axes = joined_axes(shapes, joined);
  std::set<std::string> left_open;
  for (;;) {
    SymbolSizes sizes = solve_joins(axes, left_open);
    const size_t before = left_open.size();
    for (const JoinedAxis& axis : axes)
      if (const Dim size = evaluate(axis.own, sizes); size.is_known() && size != axis.given)
        left_open.merge(symbols_in(axis.own));
    for (const auto& [symbol, size] : sizes)
      if (fed.contains(symbol)) left_open.insert(symbol);
    if (left_open.size() == before) return sizes;
  }
}

/// The axes of the main graph whose names say just what inference finds.
Axes confirmed_axes(const Graph& graph, const Inference& shapes) {
  Axes confirmed;
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    const Value& value = graph.values[id];
    const std::optional<Shape>& shape = shapes.types[id].shape;
    for (const onnx::ValueInfoProto* info : {value.input, value.output, value.stored}) {
      if (info == nullptr || !shape) continue;
      const auto& dims = info->type().tensor_type().shape().dim();
      for (int axis = 0; axis < dims.size() && std::ssize(*shape) == dims.size(); ++axis)
        if (parse_dim(dims[axis].dim_param()) == (*shape)[axis]) confirmed.insert(&dims[axis]);
    }
  }
  return confirmed;
}

Axes axes_of_ports(onnx::GraphProto& graph) {
  Axes axes;
  for (auto* infos : {graph.mutable_input(), graph.mutable_output()})
    for (onnx::ValueInfoProto& info : *infos)
      if (info.has_type()) edit_dims(*info.mutable_type(), [&](DeclaredDim& dim) { axes.insert(&dim); });
  return axes;
}

}  // namespace

SymbolPool::SymbolPool(const std::vector<MergePart>& parts) {
  for (const MergePart& part : parts) {
    reserved_.merge(symbols_named_by(dim_params_in(*part.model.proto)));
    if (part.source_dims) used_.merge(symbols_named_by(*part.source_dims));
  }
}

void SymbolPool::add(MergePart& part, const Inference& shapes, const JoinedShapes& joined) {
  choose_names(part);
  sizes_ = part.source_dims ? SymbolSizes() : sizes_from_joins(part.model, shapes, joined);

  const Axes confirmed = part.source_dims ? Axes() : confirmed_axes(part.model.graph, shapes);
  const Axes of_ports = axes_of_ports(*part.model.proto->mutable_graph());
  for (const auto& [symbol, name] : names_) sizes_.try_emplace(symbol, Dim::symbol(name));

  edit_dims(*part.model.proto, [&](DeclaredDim& dim) {
    if (!dim.has_dim_param()) return;
    // A runtime would carry a false name across a join, to where it does harm.
    const bool may_be_false =
        is_placeholder(dim.dim_param()) || (!confirmed.contains(&dim) && !of_ports.contains(&dim));
    if (may_be_false && !part.source_dims)
      dim.clear_dim_param();
    else
      rename(dim, confirmed.contains(&dim));
  });
}

std::optional<Shape> SymbolPool::translate(std::optional<Shape> shape) const {
  if (shape)
    for (Dim& size : *shape) size = size.newest_symbol() == 0 ? evaluate(size, sizes_) : Dim();
  return shape;
}

void SymbolPool::choose_names(MergePart& part) {
  const std::set<std::string> common = symbols_named_by(part.source_dims.value_or(std::set<std::string>()));
  names_.clear();
  for (const std::string& symbol : symbols_named_by(dim_params_in(*part.model.proto))) {
    std::string& name = names_[symbol] = symbol;
    if (used_.insert(symbol).second || common.contains(symbol)) continue;
    for (int number = 1; !reserved_.insert(name).second; ++number)
      name = fmt::format("{}_{}", symbol, number);
  }
}

void SymbolPool::rename(DeclaredDim& dim, bool is_confirmed) const {
  if (is_placeholder(dim.dim_param())) {
    if (names_.at(dim.dim_param()) != dim.dim_param()) dim.clear_dim_param();
    return;
  }

  const Dim own = parse_dim(dim.dim_param());
  const auto numbered = [&](const Dim& symbol) { return Dim::symbol(names_.at(symbol.text())); };
  const Dim size = is_confirmed ? evaluate(own, sizes_) : substitute(own, numbered);
  if (size == own) return;  // it keeps its spelling

  if (size.constant())
    dim.set_dim_value(*size.constant());
  else if (size.is_known())
    dim.set_dim_param(size.text());
  else
    dim.clear_dim_param();
}

}  // namespace onnxsplit
