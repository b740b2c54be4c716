#include "rewrite/divide_bounds.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace onnxsplit {
namespace {

/// Vector units and GPUs are fastest on lengths that are a multiple of this.
constexpr int64_t kPreferredMultiple = 16;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

std::vector<int64_t> even_bounds(const Spacing& spacing, int64_t unit, int64_t longest) {
  if (longest < unit) return {};
  const int64_t units = divide_up(spacing.length, unit);
  const int64_t count = divide_up(units, longest / unit);
  if (count > kMaxPieces) return {};

  // The last unit may be short, so the last pieces get the spare ones.
  std::vector<int64_t> bounds = {0};
  for (int64_t piece = 0; piece < count; ++piece) {
    const int64_t own_units = (units / count) + (piece >= count - (units % count) ? 1 : 0);
    const int64_t end = std::min(spacing.length, bounds.back() + (own_units * unit));
    if (end - bounds.back() < spacing.shortest) return {};
    bounds.push_back(end);
  }
  return bounds;
}

}  // namespace

std::vector<int64_t> piece_bounds(const Spacing& spacing, int64_t longest) {
  if (longest >= spacing.length) return {0, spacing.length};

  const std::vector<int64_t> fewest = even_bounds(spacing, spacing.multiple, longest);
  const std::vector<int64_t> aligned =
      even_bounds(spacing, std::lcm(spacing.multiple, kPreferredMultiple), longest);
  return aligned.size() == fewest.size() ? aligned : fewest;
}

int64_t finest_piece(const Spacing& spacing) {
  return *std::ranges::partition_point(
      std::views::iota(int64_t{1}, spacing.length + 1),
      [&](int64_t longest) { return piece_bounds(spacing, longest).empty(); });
}

}  // namespace onnxsplit
