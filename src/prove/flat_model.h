#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "prove/fault.h"

namespace onnxsplit::proof {

/// A type that a file declares, at any depth.
struct Declaration {
  enum class Role : uint8_t { kInput, kOutput, kOther };

  std::string value;  ///< its name in the flat model; that of an Identity, if another graph defines it
  Origin origin;
  Role role = Role::kOther;  ///< in the file's main graph

  [[nodiscard]] const char* role_name() const {
    if (role == Role::kOther) return "value";
    return role == Role::kInput ? "input" : "output";
  }
};

/// One or more files as a single graph, in a form that leaves a proof few cases.
///
/// It calls no function. Each constant is an initializer of the main graph. No two values share a name, at
/// any depth, and only the inputs keep theirs. It declares no types but those of inputs and of a loop's
/// outputs.
struct FlatModel {
  Model model;
  absl::flat_hash_map<std::string, Origin> origins;  ///< by name
  std::vector<Declaration> declarations;
  std::string prefix;          ///< of the names that we make; no input starts with it
  bool trusts_caches = false;  ///< see InferenceOptions
};

/// A model with these inputs and no nodes. Its opsets and its store are those of `source`.
FlatModel start_flat_model(const Model& source, const std::vector<onnx::ValueInfoProto>& inputs);

/// Returns the weight's new name.
std::string add_weight(FlatModel& flat, const TensorProto& tensor, Origin origin);
std::string add_weight(FlatModel& flat, const Model& file, const Value& value);

/// Adds the nodes and the weights of a file. `names` has the new name for each value of its main graph: it
/// comes with those of the inputs and is returned with the rest.
std::vector<std::string> add_file(FlatModel& flat, const Model& file, std::vector<std::string> names);

}  // namespace onnxsplit::proof
