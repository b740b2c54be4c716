#pragma once

#include <memory>

#include "model/graph.h"
#include "model/payload.h"

namespace onnxsplit {

struct Function {
  const onnx::FunctionProto* proto = nullptr;
  Graph body;
};

/// A model's protos, with an index over them. Large tensors stay on disk, as payloads.
struct Model {
  std::unique_ptr<google::protobuf::Arena> arena;
  onnx::ModelProto* proto = nullptr;
  std::vector<SourceFile> files;  ///< the model's own file, then its data files
  std::vector<Payload> payloads;
  bool has_external_data = false;
  Graph graph;
  std::vector<Function> functions;

  [[nodiscard]] const fs::path& path() const { return files.front().path; }
  /// Whether callers feed this value. Up to IR 3, weights are listed as inputs and cannot be fed.
  [[nodiscard]] bool is_input(ValueId id) const;
  /// Whether `file` is the model's own file or one of its data files.
  [[nodiscard]] bool is_stored_in(const fs::path& file) const;
};

Model load_model(const fs::path& path);

/// Builds the index anew, after a change to the protos.
void index_model(Model& model);

/// The version at which `imports` has a domain, or 0.
int opset_version(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  std::string_view domain);

/// The functions that these nodes call, directly or through others, in the model's order.
std::vector<uint32_t> called_functions(const Model& model, const std::vector<NodeId>& nodes);

}  // namespace onnxsplit
