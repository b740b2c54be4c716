#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <vector>

#include "plan/cut_points.h"

namespace onnxsplit {

/// When a shard has a buffer in memory.
enum class Lifetime : uint8_t {
  kHeld,     ///< throughout a run, if it uses it at all: an input or an output of the model
  kMade,     ///< from its first use, which makes it, to its last; a later shard holds it as an input
  kCopied,   ///< each shard makes its own, and has it from its own first use on
  kWeight,   ///< from loading on
  kLoading,  ///< only while the shard loads, and one at a time; it has one use
};

struct Buffer {
  uint64_t bytes = 0;
  Lifetime lifetime = Lifetime::kMade;
  absl::InlinedVector<uint32_t, 2> uses;  ///< positions in the timeline, rising
  uint64_t made_bytes = bytes;            ///< what it takes in the shard that makes it
  bool is_overwritten = false;            ///< its last use takes its place
};

/// The memory that each range of the timeline would need as a shard.
class MemoryProfile {
 public:
  MemoryProfile(size_t steps, std::vector<Buffer> buffers);

  /// Its weights, and the more of what it needs beside those to load and to run.
  [[nodiscard]] uint64_t peak(const StepRange& range) const;
  /// No range needs more.
  [[nodiscard]] uint64_t total() const { return total_; }

  /// For the segments that start at `places` and run to `end`: how far a shard reaches within `limit`.
  [[nodiscard]] Ends latest_ends(const Positions& places, size_t end, uint64_t limit) const;

 private:
  struct Use {
    uint32_t buffer;
    uint32_t index;  ///< among the buffer's uses
  };

  std::vector<Buffer> buffers_;
  std::vector<absl::InlinedVector<Use, 4>> uses_at_;  // by position
  uint64_t total_ = 0;
};

}  // namespace onnxsplit
