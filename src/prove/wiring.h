#pragma once

#include <string>
#include <utility>
#include <vector>

#include "prove/conditions.h"
#include "prove/flat_model.h"

namespace onnxsplit::proof {

/// An input or an output of a file.
struct Port {
  const Model* file = nullptr;
  const onnx::ValueInfoProto* declared = nullptr;
  std::string value;  ///< its name in the flat model
};

/// The source, or the files that are held against it.
struct Side {
  FlatModel flat;
  std::vector<Port> outputs;

  std::vector<Port> defaults;  ///< of the model's inputs; the value is the weight
  /// Outputs whose name was already in use, each with the value that it had.
  std::vector<std::pair<Port, std::string>> redefined;
};

Side wire_source(const Model& source, const Conditions& conditions);

/// Joins files by the names of their inputs and outputs, as a runner does. Throws a Fault unless they take
/// nothing but the source's inputs and give just its outputs.
Side wire_files(const Model& source, const Conditions& conditions, const std::vector<Model>& files);

}  // namespace onnxsplit::proof
