// Our networks are long and thin, so augmenting paths would each walk the whole way, and push-relabel would
// wander. We start with all edges at the source and the sink full, which leaves some vertices with a surplus
// and some with a deficit. Then waves run in turn, each in linear time:
//
//   every surplus moves along shortest paths to the nearest deficit, and they join on the way
//   every deficit likewise moves back to the nearest surplus
//
// Moving flow changes no cut's cost against another's. So once no surplus can reach a deficit, the vertices
// that can reach one are the sink's side.
//
// On a long network the waves would undo each other's early choices many times. So we first sweep along it,
// with waves inside a window, and carry what is left of the surplus to the window's end, as high up as it
// goes. On a chain that is the dynamic program for the cut, and the last waves find little to mend.
#include "analysis/min_cut.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace onnxsplit {
namespace {

constexpr uint32_t kUnreached = UINT32_MAX;

/// Few networks take twenty. Waves of one direction alone never shorten a distance, so they must come to an
/// end.
constexpr size_t kMaxWavesBack = 1000;
constexpr size_t kMaxWavesInAWindow = 100;

}  // namespace

class Network::Waves {
 public:
  explicit Waves(Network& network)
      : heads_(network.heads_),
        rooms_(network.rooms_),
        balances_(network.balances_),
        first_(balances_.size() + 1),
        edges_(heads_.size()) {
    for (const uint32_t head : heads_) ++first_[head];
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    for (uint32_t edge = 0; edge < heads_.size(); ++edge) edges_[--first_[heads_[edge ^ 1]]] = edge;
  }

  void sweep(uint32_t stretch, const std::vector<uint32_t>& rows) {
    for (begin_ = 0; (end_ = begin_ + (2 * stretch)) < balances_.size(); begin_ += stretch) {
      exits_.clear();
      for (uint32_t vertex = begin_; vertex < end_; ++vertex)
        if (leads_to_next(vertex, stretch)) exits_.push_back(vertex);
      std::ranges::stable_sort(exits_, std::greater(),
                               [&](uint32_t vertex) { return std::pair(rows[vertex], vertex); });
      for (size_t count = 0; count < kMaxWavesInAWindow && run_wave(false); ++count) run_wave(true);
    }
    exits_.clear();
  }

  std::vector<bool> sink_side() {
    begin_ = 0;
    end_ = balances_.size();
    for (size_t count = 0; run_wave(false); ++count)
      if (count < kMaxWavesBack) run_wave(true);

    std::vector<bool> reaches_sink;
    reaches_sink.reserve(distances_.size());
    for (const uint32_t distance : distances_) reaches_sink.push_back(distance != kUnreached);
    reaches_sink[kSink] = true;
    return reaches_sink;
  }

 private:
  [[nodiscard]] bool leads_to_next(uint32_t vertex, uint32_t stretch) const {
    for (uint32_t at = first_[vertex]; at < first_[vertex + 1]; ++at)
      if (const uint32_t head = heads_[edges_[at]];
          head >= end_ && head < end_ + stretch && rooms_[edges_[at]] > 0)
        return true;
    return false;
  }

  /// A surplus, or on the way back a deficit. Below 0 where the wave ends.
  [[nodiscard]] Capacity load(uint32_t vertex, bool is_back) const {
    return is_back ? -balances_[vertex] : balances_[vertex];
  }

  /// Adds to `order_` all that can reach those in it from `done` on.
  void spread(size_t done, bool is_back) {
    for (; done < order_.size(); ++done) {
      const uint32_t vertex = order_[done];
      for (uint32_t at = first_[vertex]; at < first_[vertex + 1]; ++at) {
        const uint32_t further = heads_[edges_[at]];
        if (further < begin_ || further >= end_ || distances_[further] != kUnreached) continue;
        if (rooms_[edges_[at] ^ (is_back ? 0 : 1)] > 0) reach(further, distances_[vertex] + 1);
      }
    }
  }

  void reach(uint32_t vertex, uint32_t distance) {
    distances_[vertex] = distance;
    order_.push_back(vertex);
  }

  /// To the nearest vertex at which the wave ends, or else to the best exit.
  void measure_distances(bool is_back) {
    for (const uint32_t vertex : order_) distances_[vertex] = kUnreached;
    order_.clear();
    for (uint32_t vertex = begin_; vertex < end_; ++vertex)
      if (load(vertex, is_back) < 0) reach(vertex, 0);
    spread(0, is_back);

    for (const uint32_t exit : exits_) {
      if (is_back || distances_[exit] != kUnreached) continue;
      reach(exit, order_.size());
      spread(order_.size() - 1, false);
    }
  }

  /// Returns whether anything moved.
  bool run_wave(bool is_back) {
    measure_distances(is_back);
    bool has_moved = false;
    for (const uint32_t vertex : std::views::reverse(order_)) {
      for (uint32_t at = first_[vertex]; at < first_[vertex + 1] && load(vertex, is_back) > 0; ++at) {
        const uint32_t edge = edges_[at] ^ (is_back ? 1 : 0);
        if (distances_[heads_[edges_[at]]] >= distances_[vertex] || rooms_[edge] == 0) continue;

        const Capacity flow = std::min(load(vertex, is_back), rooms_[edge]);
        rooms_[edge] -= flow;
        rooms_[edge ^ 1] += flow;
        balances_[heads_[edge]] += flow;
        balances_[heads_[edge ^ 1]] -= flow;
        has_moved = true;
      }
    }
    return has_moved;
  }

  const std::vector<uint32_t>& heads_;
  std::vector<Capacity>& rooms_;
  std::vector<Capacity>& balances_;
  std::vector<uint32_t> first_;  // by vertex: where its edges start
  std::vector<uint32_t> edges_;
  std::vector<uint32_t> distances_ = std::vector<uint32_t>(balances_.size(), kUnreached);
  std::vector<uint32_t> order_;  // the vertices that have a distance, the nearest first

  // The window, and those of its vertices that lead on, the best first.
  uint32_t begin_ = 0;
  uint32_t end_ = 0;
  std::vector<uint32_t> exits_;
};

size_t Network::add_vertex(uint32_t row) {
  rows_.push_back(row);
  balances_.emplace_back(0);
  return balances_.size() - 1;
}

void Network::add_edge(size_t from, size_t to, Capacity capacity) {
  if (from == to || from == kSink || to == kSource || capacity == 0) return;
  if (from == kSource || to == kSink) {
    if (to != kSink) balances_[to] += capacity;
    if (from != kSource) balances_[from] -= capacity;
    return;
  }
  heads_.insert(heads_.end(), {static_cast<uint32_t>(to), static_cast<uint32_t>(from)});
  rooms_.insert(rooms_.end(), {capacity, 0});
}

std::vector<bool> Network::sink_side(uint32_t stretch) {
  Waves waves(*this);
  if (stretch > 0) waves.sweep(stretch, rows_);
  return waves.sink_side();
}

}  // namespace onnxsplit
