#pragma once

#include <absl/numeric/int128.h>

#include <cstdint>
#include <vector>

namespace onnxsplit {

/// A flow network, for finding the cheapest way to part its source from its sink.
class Network {
 public:
  /// Wide enough for one cost to outweigh all those of a lesser kind.
  using Capacity = absl::int128;

  static constexpr size_t kSource = 0;
  static constexpr size_t kSink = 1;
  static constexpr Capacity kUncuttable = absl::MakeInt128(int64_t{1} << 50, 0);

  /// `row` is only a hint; see `sink_side`.
  size_t add_vertex(uint32_t row = 0);
  [[nodiscard]] size_t vertices() const { return balances_.size(); }
  /// It costs `capacity` to have `from` on the source's side and `to` on the sink's.
  void add_edge(size_t from, size_t to, Capacity capacity);

  /// By vertex: whether it is on the sink's side of the minimum cut that keeps the most with the source. This
  /// uses the network up. A long one is solved in near-linear time if its vertices were added from one end to
  /// the other, most edges stay within a `stretch` of them, and flow is worth the most in the highest row.
  std::vector<bool> sink_side(uint32_t stretch = 0);

 private:
  class Waves;

  // By vertex.
  std::vector<Capacity> balances_ = {0, 0};  // what the source gives it, less what the sink takes
  std::vector<uint32_t> rows_ = {0, 0};
  // By edge. An edge and its reverse are neighbours.
  std::vector<uint32_t> heads_;
  std::vector<Capacity> rooms_;
};

}  // namespace onnxsplit
