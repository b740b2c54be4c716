#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <vector>

#include "plan/cut_points.h"

namespace onnxsplit {

/// When a shard has a buffer in memory.
enum class Lifetime : uint8_t {
  kHeld,    ///< all the time, if it uses it at all: a weight, or an input of the model
  kMade,    ///< from its first use, which makes it, to its last; a later shard holds it as an input
  kCopied,  ///< each shard makes its own, and has it from its own first use on
};

struct Buffer {
  uint64_t bytes = 0;
  Lifetime lifetime = Lifetime::kMade;
  absl::InlinedVector<uint32_t, 2> uses;  ///< positions in the timeline, rising
  bool is_output = false;                 ///< the shard that makes it keeps it to the end
};

/// The memory that each range of the timeline would need as a shard.
class MemoryProfile {
 public:
  MemoryProfile(size_t steps, std::vector<Buffer> buffers);

  /// All that the range holds, and the most that is live in it at once.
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
