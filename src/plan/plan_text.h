#pragma once

#include "onnxsplit/manifest.h"

namespace onnxsplit {

inline constexpr int kFormatVersion = 1;
inline constexpr uint64_t kMaxPlanBytes = uint64_t{64} << 20;

/// A plan as users hand it in, and as a manifest records it.
struct Assignments {
  ShardIndexes names;   ///< modules, layers among them
  ShardIndexes starts;  ///< tensors: from the node that makes one to the end of its layer
  Settings settings;
  std::vector<Variant> variants;  ///< without their shards
  Limits limits;
  std::vector<bool> on_device;           ///< by shard, if the plan says
  std::vector<NamedWorkload> workloads;  ///< one with no name, if the plan had just that
};

/// Reads a manifest, a JSON object of name to shard, or Olive's `a=0;b=1`.
Assignments parse_plan(std::string_view text);

/// Like parse_plan, for text that may instead be the path of a file.
Assignments read_plan(const std::string& text_or_path);

}  // namespace onnxsplit
