#pragma once

#include "onnxsplit/common.h"

// What transformers.js asks of a model whose weights lie in numbered data files.
namespace onnxsplit {

/// Warns if a model has more data files than transformers.js loads.
void warn_of_many_data_files(const std::string& model, size_t count, const Observer& observer);

/// Gives the setting without which transformers.js does not look for a model's data files.
void tell_data_file_setting(const std::string& model, size_t count, const Observer& observer);

}  // namespace onnxsplit
