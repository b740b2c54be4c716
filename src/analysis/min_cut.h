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

  size_t add_vertex() { return vertices_++; }
  /// It costs `capacity` to have `from` on the source's side and `to` on the sink's.
  void add_edge(size_t from, size_t to, Capacity capacity);

  /// By vertex: whether it is on the sink's side of the minimum cut that keeps the most with the source. This
  /// uses the network up.
  std::vector<bool> sink_side();

 private:
  class Preflow;

  size_t vertices_ = 2;
  // By edge. An edge and its reverse are neighbours.
  std::vector<uint32_t> heads_;
  std::vector<Capacity> rooms_;
};

}  // namespace onnxsplit
