#pragma once

#include <cstdint>
#include <vector>

namespace onnxsplit {

/// A flow network, for finding the cheapest way to part its source from its sink.
class Network {
 public:
  static constexpr size_t kSource = 0;
  static constexpr size_t kSink = 1;
  static constexpr int64_t kUncuttable = int64_t{1} << 62;

  size_t add_vertex();
  /// It costs `capacity` to have `from` on the source's side and `to` on the sink's.
  void add_edge(size_t from, size_t to, int64_t capacity);

  /// By vertex: whether it is on the sink's side of the minimum cut that keeps the most with the source.
  std::vector<bool> sink_side();

 private:
  struct Edge {
    size_t to;
    int64_t room;
  };

  std::vector<Edge> edges_;  // an edge and its reverse are neighbours
  std::vector<std::vector<size_t>> edges_from_ = std::vector<std::vector<size_t>>(2);
};

}  // namespace onnxsplit
