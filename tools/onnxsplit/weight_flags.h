#pragma once

#include <CLI/CLI.hpp>

#include "onnxsplit/manifest.h"

namespace onnxsplit::cli {

/// --weights
void add_weights_mode(CLI::App& command, std::optional<Weights>& weights);

/// All that says how split and extract store weights.
void add_weight_flags(CLI::App& command, Settings& settings);

}  // namespace onnxsplit::cli
