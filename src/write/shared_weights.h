#pragma once

#include <string>
#include <vector>

#include "write/model_files.h"

namespace onnxsplit {

/// Lays models out so that each weight is stored once. A shared file is among the files of its first reader.
std::vector<ModelFiles> lay_out_shared(const std::vector<const Model*>& models,
                                       const std::vector<std::string>& file_names, const Storage& storage);

/// The most that a model and the data files that it reads can take, whichever models it shares them with.
uint64_t most_shared_bytes(const Model& model, const std::string& file_name);

/// Warns if these models, each with its own weights, take much more than they would with shared ones.
void warn_of_copies(const std::vector<Model>& models, const Storage& storage, const Observer& observer);

}  // namespace onnxsplit
