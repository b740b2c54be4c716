#pragma once

#include "model/model.h"
#include "rewrite/names.h"

namespace onnxsplit {

/// The nodes, outputs and value_info of the function that `call` calls, with values renamed as given. The
/// call's attributes are filled in, and the inputs that it leaves out are left out.
onnx::GraphProto body_of_call(const Model& model, const Node& call, Renames renames = {});

/// Why a call cannot be replaced by its function's nodes, as in "it takes a graph as an attribute". Empty if
/// it can.
std::string why_not_inlined(const Model& model, const Node& call);

}  // namespace onnxsplit
