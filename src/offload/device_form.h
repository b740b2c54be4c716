#pragma once

#include "offload/op_list.h"

// A model as a device with a list of ops needs it.
namespace onnxsplit {

/// Whether the device could not run the model's calls of functions, but might run their nodes.
bool needs_inlining(const Model& model, const OpList& ops);

/// Makes weights of the Constant nodes, and of the Identity nodes on weights. No vendor lists those.
void store_constants(Model& model);

/// Declares the outputs that are static as such, where the model has only names for their sizes.
void declare_known_outputs(Model& model);

/// By node: the host must run it, even if it computes a constant.
std::vector<bool> host_nodes(const Model& model, const OpList& ops);

/// What in the list keeps a node off the device: an op type, or its own name. Empty if nothing does.
std::string refusal_of(const Model& model, const Node& node, const OpList& ops);

}  // namespace onnxsplit
