#pragma once

#include <optional>
#include <string_view>

#include "model/model.h"

// Values that nodes store in other forms than a tensor.
namespace onnxsplit::proof {

/// The dense tensor that a Constant gives, from its one attribute and the name that this has there.
std::optional<TensorProto> constant_value(std::string_view name, const onnx::AttributeProto& attribute);

/// An EPContext node may name a file beside its model. Puts the file's bytes in the place of that name.
void attach_context_file(const Model& model, onnx::NodeProto& node);

}  // namespace onnxsplit::proof
