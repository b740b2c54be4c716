#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.h"

namespace onnxsplit {

/// One of ONNX Runtime's execution providers, as a user names it.
struct Provider {
  std::string name;
  std::map<std::string, std::string> options;

  /// Whether the runtime's name, such as "QNNExecutionProvider", means this one.
  [[nodiscard]] bool is(std::string_view other) const;
};

/// Reads "QNN" or "QNN:backend_type=htp,soc_model=60". Throws a UsageError for any other form.
Provider parse_provider(std::string_view text);

/// "QNN" for "QNNExecutionProvider".
std::string_view short_provider_name(std::string_view name);

/// The libraries of providers, by name, that lie beside the runtime's library or in the Python packages next
/// to the runtime's.
std::map<std::string, fs::path> find_plugins(const fs::path& runtime_library);

}  // namespace onnxsplit
