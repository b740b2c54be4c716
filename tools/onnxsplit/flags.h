#pragma once

#include <CLI/CLI.hpp>

#include "onnxsplit/manifest.h"
#include "onnxsplit/verify.h"

// Flags that several commands have.
namespace onnxsplit::cli {

void add_model(CLI::App& command, std::string& model);
CLI::Option* add_count(CLI::App& command, const std::string& names,
                       const std::function<void(unsigned)>& store, const std::string& help);
/// A repeatable flag that takes NAME=SIZE, or several of those between commas.
CLI::Option* add_dims(CLI::App& command, DimSizes& dims, const std::string& help,
                      const std::string& names = "--dim");
void add_tolerance(CLI::App& command, const std::string& flag, double& tolerance, const std::string& help);
/// --block and --fix-input
void add_layer_flags(CLI::App& command, Settings& settings);
/// --inputs and --save-inputs
std::vector<CLI::Option*> add_feed_flags(CLI::App& command, VerifyOptions& options);

}  // namespace onnxsplit::cli
