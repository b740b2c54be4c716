// Edmonds and Karp's algorithm, searching from the sink.
#include "analysis/min_cut.h"

#include <algorithm>

namespace onnxsplit {

size_t Network::add_vertex() {
  edges_from_.emplace_back();
  return edges_from_.size() - 1;
}

void Network::add_edge(size_t from, size_t to, int64_t capacity) {
  edges_from_[from].push_back(edges_.size());
  edges_.push_back({.to = to, .room = capacity});
  edges_from_[to].push_back(edges_.size());
  edges_.push_back({.to = from, .room = 0});
}

std::vector<bool> Network::sink_side() {
  std::vector<size_t> towards_sink(edges_from_.size());
  for (;;) {
    std::vector<bool> reaches_sink(edges_from_.size());
    reaches_sink[kSink] = true;
    std::vector<size_t> queue = {kSink};
    for (size_t next = 0; next < queue.size() && !reaches_sink[kSource]; ++next) {
      for (const size_t edge : edges_from_[queue[next]]) {
        const size_t neighbour = edges_[edge].to;
        if (reaches_sink[neighbour] || edges_[edge ^ 1].room == 0) continue;
        reaches_sink[neighbour] = true;
        towards_sink[neighbour] = edge ^ 1;
        queue.push_back(neighbour);
      }
    }
    if (!reaches_sink[kSource]) return reaches_sink;
    int64_t flow = kUncuttable;
    for (size_t at = kSource; at != kSink; at = edges_[towards_sink[at]].to)
      flow = std::min(flow, edges_[towards_sink[at]].room);
    for (size_t at = kSource; at != kSink; at = edges_[towards_sink[at]].to) {
      edges_[towards_sink[at]].room -= flow;
      edges_[towards_sink[at] ^ 1].room += flow;
    }
  }
}

}  // namespace onnxsplit
