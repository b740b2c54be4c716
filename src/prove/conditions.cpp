#include "prove/conditions.h"

#include <algorithm>
#include <utility>

#include "base/messages.h"
#include "rewrite/fixed_value.h"
#include "shapes/dim/dim_parser.h"
#include "shapes/symbols.h"

namespace onnxsplit::proof {
namespace {

/// An axis that has no name can be fixed by the one that inference gives it.
void name_axes(onnx::ValueInfoProto& input, const Type& inferred, const DimSizes& dims) {
  if (!input.type().tensor_type().has_shape() || !inferred.shape) return;
  auto& axes = *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
  for (int axis = 0; axis < axes.size(); ++axis)
    if (const std::string name = (*inferred.shape)[axis].text();
        dims.contains(name) && !(*inferred.shape)[axis].constant() && !dims.contains(axes[axis].dim_param()))
      axes[axis].set_dim_param(name);
}

void fill_dims(onnx::TypeProto& type, const DimSizes& dims) {
  if (type.has_sequence_type()) fill_dims(*type.mutable_sequence_type()->mutable_elem_type(), dims);
  if (type.has_optional_type()) fill_dims(*type.mutable_optional_type()->mutable_elem_type(), dims);
  if (!type.tensor_type().has_shape()) return;

  const auto size_of = [&](const Dim& symbol) {
    const auto fixed = dims.find(symbol.text());
    return fixed == dims.end() ? symbol : Dim(fixed->second);
  };
  for (auto& axis : *type.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (!axis.has_dim_param()) continue;
    const auto fixed = dims.find(axis.dim_param());
    const Dim declared = parse_dim(axis.dim_param());
    const Dim size = fixed != dims.end() ? Dim(fixed->second) : substitute(declared, size_of);
    if (!size.is_known() || (size == declared && fixed == dims.end())) continue;
    if (size.constant().value_or(0) < 0)
      fail<ModelError>("the manifest's sizes make the dimension '{}' {}; split the model again",
                       axis.dim_param(), size.text());

    if (const auto value = size.constant())
      axis.set_dim_value(*value);
    else
      axis.set_dim_param(size.text());
  }
}

bool is_open_cache(const onnx::ValueInfoProto& input) {
  const auto& axes = input.type().tensor_type().shape().dim();
  return is_cache(input.name(), axes.size()) &&
         std::ranges::any_of(axes, [](const auto& axis) { return axis.has_dim_param(); });
}

}  // namespace

void assume_defaults(Model& source, const Settings& settings) {
  if (!settings.fix_defaults) return;
  google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> kept;
  for (const ValueId id : source.graph.inputs) {
    const Value& input = source.graph.values[id];
    if (!input.has_weight() || !source.is_input(id) || settings.fixed_inputs.contains(source.graph.name(id)))
      *kept.Add() = *input.input;
  }
  *source.proto->mutable_graph()->mutable_input() = kept;
  index_model(source);
}

Conditions conditions_for(const Model& source, const Settings& settings) {
  const Graph& graph = source.graph;
  Conditions conditions{.dims = settings.dims};
  for (const auto& [name, text] : settings.fixed_inputs) {
    if (const ValueId id = graph.find(name); id == kNone || !source.is_input(id)) continue;
    conditions.fixed[name] = fixed_value(source, name, text);
    conditions.stated.push_back(fmt::format("{}={}", name, text));
  }
  for (const auto& [name, size] : settings.dims)
    conditions.stated.push_back(fmt::format("{}={}", name, size));
  if (settings.fix_defaults) conditions.stated.emplace_back("inputs at their defaults");
  if (settings.length_inputs) conditions.stated.emplace_back("lengths that match the mask");

  std::vector<Type> named(graph.inputs.size());
  if (!settings.dims.empty()) named = Symbols(source, {}, false).input_types();
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    onnx::ValueInfoProto input = *graph.values[graph.inputs[i]].input;
    if (!source.is_input(graph.inputs[i]) || conditions.fixed.contains(input.name())) continue;
    name_axes(input, named[i], settings.dims);
    conditions.inputs.push_back(with_dims(std::move(input), settings.dims));
  }

  conditions.trusts_caches =
      settings.recompute && std::ranges::count_if(conditions.inputs, is_open_cache) > 1;
  if (conditions.trusts_caches) conditions.stated.emplace_back("caches of equal length");
  return conditions;
}

onnx::ValueInfoProto with_dims(onnx::ValueInfoProto declared, const DimSizes& dims) {
  if (!dims.empty() && declared.has_type()) fill_dims(*declared.mutable_type(), dims);
  return declared;
}

}  // namespace onnxsplit::proof
