#pragma once

#include <CLI/CLI.hpp>

// All but the overview is made from the flags' one definition.
namespace onnxsplit::cli {

/// All flags of one command, or the few that most people need if none was named.
std::string help_text(const CLI::App& app);
std::string version_text();
std::string manual_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

}  // namespace onnxsplit::cli
