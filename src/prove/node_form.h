#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "prove/fault.h"
#include "prove/number_table.h"

// What counts of a node or a subgraph, apart from the values that it reads. Names and notes do not.
namespace onnxsplit::proof {

Operation form_of(const onnx::NodeProto& node, const Origin& origin);
Operation form_of(const Graph& subgraph);

/// An attribute as Operation holds it.
std::string encode_attribute(const onnx::AttributeProto& attribute);
std::optional<onnx::AttributeProto> decode_attribute(const Operation& operation, const std::string& name);

/// A declared type without the names of its sizes.
std::string plain_type(const onnx::ValueInfoProto* declared);

bool is_identity(const Node& node);

/// The first that is not left out.
std::string_view first_output(const onnx::NodeProto& node);

}  // namespace onnxsplit::proof
