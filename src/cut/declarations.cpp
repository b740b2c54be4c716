#include "cut/declarations.h"

#include <algorithm>
#include <functional>

#include "shapes/dim/dim_parser.h"

namespace onnxsplit {
namespace {

onnx::ValueInfoProto with_sizes(const onnx::ValueInfoProto& declared, const Inference& shapes, ValueId id) {
  onnx::ValueInfoProto info = declared;
  if (info.has_type())
    *info.mutable_type() = shapes.symbols.with_sizes(declared.type(), shapes.type_to_declare(id));
  return info;
}

/// Whether inference shows the declared element type and rank to hold, and each size that `makes_claim`.
bool is_confirmed(const onnx::TypeProto& declared, const Type& inferred,
                  const std::function<bool(const Dim&)>& makes_claim) {
  const auto& tensor = declared.tensor_type();
  if (!declared.has_tensor_type() || inferred.element == TensorProto::UNDEFINED) return true;
  if (tensor.elem_type() != inferred.element) return false;
  if (!tensor.has_shape()) return true;
  if (!inferred.shape) return !inferred.rank_varies;
  return std::ranges::equal(tensor.shape().dim(), *inferred.shape, [&](const auto& dim, const Dim& size) {
    if (dim.has_dim_value()) return size == dim.dim_value() || dim.dim_value() < 0;
    if (!dim.has_dim_param() || dim.dim_param() == size.text()) return true;
    if (is_placeholder(dim.dim_param())) return false;  // a runtime may take it for another axis's size
    const Dim claimed = parse_dim(dim.dim_param());
    return claimed == size || !makes_claim(claimed);
  });
}

}  // namespace

onnx::ValueInfoProto declare_input(const Model& model, const Inference& shapes, ValueId id) {
  const Value& value = model.graph.values[id];
  if (value.input != nullptr) return with_sizes(*value.input, shapes, id);
  // A runtime overlooks an output that is not as it was declared, but refuses such an input.
  const onnx::ValueInfoProto given = declare_output(model, shapes, id);
  const bool has_rank = given.type().tensor_type().has_shape() || !given.type().has_tensor_type();
  const auto makes_claim = [&](const Dim& dim) { return shapes.symbols.follows_from_inputs(dim); };
  return has_rank && is_confirmed(given.type(), shapes.type_to_declare(id), makes_claim)
             ? given
             : declare_inferred(model, shapes, id);
}

onnx::ValueInfoProto declare_output(const Model& model, const Inference& shapes, ValueId id) {
  const onnx::ValueInfoProto* declared = model.graph.values[id].output;
  return declared != nullptr && declared->has_type() ? with_sizes(*declared, shapes, id)
                                                     : declare_inferred(model, shapes, id);
}

onnx::ValueInfoProto declare_inferred(const Model& model, const Inference& shapes, ValueId id) {
  const Value& value = model.graph.values[id];
  onnx::ValueInfoProto info = value.stored != nullptr ? *value.stored : onnx::ValueInfoProto();
  info.set_name(value.name);
  *info.mutable_type() = shapes.symbols.spell(shapes.type_to_declare(id));
  return info;
}

onnx::ValueInfoProto completed(onnx::ValueInfoProto declared, const onnx::ValueInfoProto& inferred) {
  const auto& known = inferred.type().tensor_type();
  if (!declared.type().has_tensor_type() || !known.has_shape()) return declared;
  auto& tensor = *declared.mutable_type()->mutable_tensor_type();
  if (!tensor.has_shape()) *tensor.mutable_shape() = known.shape();
  if (tensor.shape().dim_size() != known.shape().dim_size()) return declared;
  for (int axis = 0; axis < known.shape().dim_size(); ++axis) {
    auto& dim = *tensor.mutable_shape()->mutable_dim(axis);
    if (dim.has_dim_value() ? dim.dim_value() < 0 : is_placeholder(dim.dim_param()))
      dim.MergeFrom(known.shape().dim(axis));
  }
  return declared;
}

std::optional<onnx::ValueInfoProto> confirmed_value_info(const Model& model, const Inference& shapes,
                                                         ValueId id) {
  const onnx::ValueInfoProto* stored = model.graph.values[id].stored;
  if (stored == nullptr) return std::nullopt;
  onnx::ValueInfoProto info = with_sizes(*stored, shapes, id);
  return is_confirmed(info.type(), shapes.type_to_declare(id), [](const Dim&) { return true; })
             ? std::optional(std::move(info))
             : std::nullopt;
}

}  // namespace onnxsplit
