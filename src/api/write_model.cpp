#include "api/write_model.h"

#include "base/messages.h"
#include "manifest/json.h"
#include "shapes/type.h"
#include "verify/hard_links.h"
#include "write/publish_model.h"
#include "write/transformers_js.h"

namespace onnxsplit {

void require_file_name(const fs::path& output) {
  if (!output.has_filename() || fs::is_directory(output))
    fail<UsageError>("'{}' is a folder; give {} the name of a file", output.string(), option("output"));
}

WrittenModel write_model(const Model& model, const fs::path& output, const Settings& settings,
                         const Observer& observer) {
  const Storage storage = storage_from(settings, folder_of(output));
  require_possible(storage, model);
  if (storage.mode == Weights::kReference) warn_of_references(model, observer);
  ModelFiles files = lay_out_model(model, output.filename().string(), storage);
  require_within_protobuf(files);

  WrittenModel written{.file = output.filename().string(),
                       .data_files = files.data_files,
                       .nodes = model.graph.nodes.size(),
                       .file_bytes = files.file_bytes};
  for_each_tensor(*model.proto,
                  [&](const TensorProto& tensor) { written.weight_bytes += tensor_bytes(tensor); });
  for (const ValueId id : model.graph.inputs)
    if (model.is_input(id))
      written.inputs.push_back(describe_tensor(model.graph.name(id), model.graph.values[id].input->type()));
  for (const onnx::ValueInfoProto& info : model.proto->graph().output())
    written.outputs.push_back(describe_tensor(info.name(), info.type()));

  const size_t numbered_files = storage.max_file_size ? files.files.size() - 1 : 0;
  publish_model(*model.weights, std::move(files), storage.folder, observer);
  warn_of_many_data_files(written.file, numbered_files, observer);
  tell_data_file_setting(written.file, numbered_files, observer);
  return written;
}

std::string to_json(const WrittenModel& model) {
  return dump({{"file", model.file},
               {"data_files", model.data_files},
               {"nodes", model.nodes},
               {"weight_bytes", model.weight_bytes},
               {"file_bytes", model.file_bytes},
               {"inputs", json_array(model.inputs, json_of)},
               {"outputs", json_array(model.outputs, json_of)}});
}

}  // namespace onnxsplit
