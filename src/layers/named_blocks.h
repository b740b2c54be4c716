#pragma once

#include "layers/layers.h"
#include "layers/name_tree.h"

namespace onnxsplit {

/// The layers that the names show, in running order, or none. Adds to `notes` what it passes over.
std::vector<Layer> find_named_layers(const NameTree& tree, Numbering numbering,
                                     std::vector<std::string>& notes);

/// The children of blocks that the tree is known to have, in running order.
std::vector<Layer> children_of_blocks(const NameTree& tree, const std::vector<std::string>& blocks);

}  // namespace onnxsplit
