#pragma once

#include "shapes/inference.h"

// How values are declared in the models that we write.
namespace onnxsplit {

onnx::ValueInfoProto declare_input(const Model& model, const Inference& shapes, ValueId id);
onnx::ValueInfoProto declare_output(const Model& model, const Inference& shapes, ValueId id);

/// The inferred type, in the value's stored entry if it has one.
onnx::ValueInfoProto declare_inferred(const Model& model, const Inference& shapes, ValueId id);

/// Fills in what a declaration leaves open. An input's dimension gets the name that other shapes use.
onnx::ValueInfoProto completed(onnx::ValueInfoProto declared, const onnx::ValueInfoProto& inferred);

/// The value's stored value_info, if inference confirms it. A stale one would mislead a runtime.
std::optional<onnx::ValueInfoProto> confirmed_value_info(const Model& model, const Inference& shapes,
                                                         ValueId id);

}  // namespace onnxsplit
