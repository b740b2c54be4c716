#pragma once

#include "analysis/traffic.h"

namespace onnxsplit {

/// Gives each step one of `count` slots that run in order. `slots` has those that are already decided, and
/// kNone for the others; no decided step may read from a later one. The others go where the least has to
/// cross.
std::vector<uint32_t> place_steps(const Model& model, const Flow& flow, const Traffic& traffic,
                                  std::vector<uint32_t> slots, uint32_t count);

/// By step: the latest slot that is decided for it or for anything that it reads, or 0.
std::vector<uint32_t> earliest_slots(const Flow& flow, const std::vector<uint32_t>& slots);
/// By step: the earliest slot that is decided for it or for anything that reads it, or `last`.
std::vector<uint32_t> latest_slots(const Flow& flow, const std::vector<uint32_t>& slots, uint32_t last);

}  // namespace onnxsplit
