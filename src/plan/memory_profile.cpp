// A shard's peak grows with its end, but not always with an earlier start: cut inside an attention, and the
// scores become an input that is held throughout. So two pointers will not do, and we ask each start how far
// it reaches.
//
// For one start, the peak up to an end follows from sums and maxima over lists by position:
//
//   weights   the bytes of those that the shard first uses there
//   loading   what it takes to pack them
//   held      the other bytes that the shard must hold because it first uses them there
//   change    what becomes live there, less what is freed
//
//   peak = sum of weights + max(the largest loading, sum of held + the largest running sum of change)
//
// When the start moves on by one, only the buffers that are used there change their entries. A segment tree
// keeps all terms under such changes, so all starts together take O(uses log steps).
#include "plan/memory_profile.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace onnxsplit {
namespace {

/// The terms of the peak, for a run of positions.
struct Run {
  int64_t weights = 0;
  int64_t loading = 0;
  int64_t held = 0;
  int64_t change = 0;
  int64_t highest = 0;  ///< of the running sums of the changes

  [[nodiscard]] Run then(const Run& next) const {
    return {.weights = weights + next.weights,
            .loading = std::max(loading, next.loading),
            .held = held + next.held,
            .change = change + next.change,
            .highest = std::max(highest, change + next.highest)};
  }
  [[nodiscard]] uint64_t peak() const {
    return static_cast<uint64_t>(weights + std::max(loading, held + highest));
  }
};

class PeakTree {
 public:
  explicit PeakTree(size_t steps) : steps_(steps), leaves_(std::bit_ceil(steps + 1)), runs_(2 * leaves_) {}

  /// Enters a buffer for the shards in which this is its first use. A `sign` of -1 takes that back.
  void enter(const Buffer& buffer, size_t use, int64_t sign) {
    const int64_t bytes = sign * static_cast<int64_t>(buffer.bytes);
    const size_t position = buffer.uses[use];
    if (buffer.lifetime == Lifetime::kWeight) return add(position, &Run::weights, bytes);
    if (buffer.lifetime == Lifetime::kLoading) return add(position, &Run::loading, bytes);
    if (buffer.lifetime == Lifetime::kHeld || (buffer.lifetime == Lifetime::kMade && use > 0))
      return add(position, &Run::held, bytes);

    const int64_t made = sign * static_cast<int64_t>(buffer.made_bytes);
    add(position, &Run::change, made);
    add(buffer.uses.back() + (buffer.is_overwritten ? 0 : 1), &Run::change, -made);
  }

  /// The first position that would take the peak past `limit`, or the number of steps.
  [[nodiscard]] size_t first_over(uint64_t limit) const {
    Run before;
    size_t node = 1;
    while (node < leaves_) {
      node *= 2;
      if (const Run longer = before.then(runs_[node]); longer.peak() <= limit) {
        before = longer;
        ++node;
      }
    }
    return std::min(node - leaves_, steps_);
  }

  /// The peak of all that comes before `end`.
  [[nodiscard]] uint64_t peak_before(size_t end) const {
    Run before;
    for (size_t node = leaves_ + end; node > 1; node /= 2)
      if (node % 2 == 1) before = runs_[node - 1].then(before);
    return before.peak();
  }

 private:
  void add(size_t position, int64_t Run::* term, int64_t bytes) {
    Run& leaf = runs_[leaves_ + position];
    leaf.*term += bytes;
    leaf.highest = leaf.change;
    for (size_t node = (leaves_ + position) / 2; node > 0; node /= 2)
      runs_[node] = runs_[2 * node].then(runs_[(2 * node) + 1]);
  }

  size_t steps_;
  size_t leaves_;
  std::vector<Run> runs_;
};

}  // namespace

MemoryProfile::MemoryProfile(size_t steps, std::vector<Buffer> buffers)
    : buffers_(std::move(buffers)), uses_at_(steps) {
  std::erase_if(buffers_, [](const Buffer& buffer) {
    return buffer.bytes + buffer.made_bytes == 0 || buffer.uses.empty();
  });
  for (uint32_t id = 0; id < buffers_.size(); ++id) {
    const Buffer& buffer = buffers_[id];
    total_ += std::max(buffer.bytes, buffer.made_bytes);
    for (uint32_t index = 0; index < buffer.uses.size(); ++index)
      uses_at_[buffer.uses[index]].push_back({.buffer = id, .index = index});
  }
}

uint64_t MemoryProfile::peak(const StepRange& range) const {
  PeakTree tree(uses_at_.size());
  for (size_t position = range.begin; position < range.end; ++position) {
    for (const auto [id, index] : uses_at_[position]) {
      const bool is_first = index == 0 || buffers_[id].uses[index - 1] < range.begin;
      if (is_first) tree.enter(buffers_[id], index, 1);
    }
  }
  return tree.peak_before(range.end);
}

Ends MemoryProfile::latest_ends(const Positions& places, size_t end, uint64_t limit) const {
  PeakTree tree(uses_at_.size());
  for (const Buffer& buffer : buffers_) tree.enter(buffer, 0, 1);

  Ends ends;
  size_t start = 0;
  for (const size_t place : places) {
    for (; start < place; ++start) {
      for (const auto [id, index] : uses_at_[start]) {
        tree.enter(buffers_[id], index, -1);
        if (index + 1 < buffers_[id].uses.size()) tree.enter(buffers_[id], index + 1, 1);
      }
    }

    const size_t reached = tree.first_over(limit);
    ends.push_back(reached >= end ? places.size()
                                  : std::ranges::upper_bound(places, reached) - places.begin() - 1);
  }
  return ends;
}

}  // namespace onnxsplit
