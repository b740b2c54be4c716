#include "plan/memory_profile.h"

#include <algorithm>
#include <random>

#include "support/models.h"

namespace onnxsplit::test {
namespace {

/// Straight from the meaning of each lifetime.
uint64_t plain_peak(const std::vector<Buffer>& buffers, const StepRange& range) {
  uint64_t weights = 0;
  uint64_t held = 0;
  std::vector<uint64_t> loading(range.end + 1);
  std::vector<uint64_t> live(range.end + 1);
  for (const Buffer& buffer : buffers) {
    const auto* const first = std::ranges::lower_bound(buffer.uses, range.begin);
    if (first == buffer.uses.end() || *first >= range.end) continue;
    const bool is_input = buffer.lifetime == Lifetime::kMade && first != buffer.uses.begin();
    if (buffer.lifetime == Lifetime::kWeight)
      weights += buffer.bytes;
    else if (buffer.lifetime == Lifetime::kLoading)
      loading[*first] += buffer.bytes;
    else if (buffer.lifetime == Lifetime::kHeld || is_input)
      held += buffer.bytes;
    else
      for (size_t at = *first; at < range.end && at < buffer.uses.back() + (buffer.is_overwritten ? 0 : 1);
           ++at)
        live[at] += buffer.made_bytes;
  }
  return weights + std::max(std::ranges::max(loading), held + std::ranges::max(live));
}

TEST(MemoryProfile, EqualsACountOfEachRange) {
  std::mt19937 random(3);
  const auto pick = [&](uint32_t count) { return static_cast<uint32_t>(random() % count); };
  for (int round = 0; round < 200; ++round) {
    const uint32_t steps = 1 + pick(12);
    std::vector<Buffer> buffers(pick(14));
    for (Buffer& buffer : buffers) {
      buffer = {.bytes = pick(20),
                .lifetime = static_cast<Lifetime>(pick(5)),
                .made_bytes = pick(30),
                .is_overwritten = pick(4) == 0};
      for (uint32_t at = pick(steps); at < steps; at += 1 + pick(steps)) buffer.uses.push_back(at);
      if (buffer.lifetime == Lifetime::kLoading) buffer.uses.resize(1);
    }
    Positions places;
    for (size_t at = pick(steps); at < steps; at += 1 + pick(2)) places.push_back(at);

    const MemoryProfile profile(steps, buffers);
    const uint64_t limit = pick(80);
    const Ends ends = profile.latest_ends(places, steps, limit);
    for (size_t start = 0; start < places.size(); ++start) {
      for (size_t end = start + 1; end <= places.size(); ++end) {
        const StepRange range{.begin = places[start], .end = end < places.size() ? places[end] : steps};
        ASSERT_EQ(profile.peak(range), plain_peak(buffers, range)) << round;
        ASSERT_EQ(end <= ends[start], plain_peak(buffers, range) <= limit) << round;
      }
    }
  }
}

}  // namespace
}  // namespace onnxsplit::test
