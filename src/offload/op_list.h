#pragma once

#include <set>

#include "model/model.h"
#include "model/op_types.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// What a device runs.
struct OpList {
  /// From the lists in `limits`, as `read_op_list` gave them.
  OpList(const Model& model, const Limits& limits);

  [[nodiscard]] bool admits(const std::string& op_type) const {
    return (supported.empty() || supported.contains(op_type)) && !unsupported.contains(op_type);
  }

  std::set<std::string> supported;  ///< empty for all
  std::set<std::string> unsupported;
  std::set<std::string, std::less<>> names;  ///< of the nodes and modules that stay on the host
};

enum class Listed : uint8_t { kSupported, kUnsupported };

/// The entries of lists as people paste them, each inline or in a file. Op types come out as the model
/// spells them.
std::vector<std::string> read_op_list(const Model& model, const std::vector<std::string>& texts_or_paths,
                                      Listed listed, const Observer& observer);

}  // namespace onnxsplit
