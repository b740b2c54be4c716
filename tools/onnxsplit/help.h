#pragma once

#include <CLI/CLI.hpp>

// All that describes the command line is made from the flags' one definition.
namespace onnxsplit::cli {

/// For one command, or for all if none was named.
std::string help_text(const CLI::App& app);
std::string version_text();
std::string manual_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

}  // namespace onnxsplit::cli
