// Goldberg and Tarjan's push-relabel, from the highest vertex down. Our networks are long and thin, and this
// carries all flow along them in one wave, where augmenting paths would each walk the whole way.
#include "analysis/min_cut.h"

#include <algorithm>
#include <numeric>

namespace onnxsplit {

class Network::Preflow {
 public:
  explicit Preflow(Network& network)
      : heads_(network.heads_),
        rooms_(network.rooms_),
        cut_off_(static_cast<uint32_t>(network.vertices_)),
        first_(cut_off_ + 1),
        edges_(heads_.size()),
        excess_(cut_off_) {
    for (const uint32_t head : heads_) ++first_[head];
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    for (uint32_t edge = 0; edge < heads_.size(); ++edge) edges_[--first_[heads_[edge ^ 1]]] = edge;
  }

  std::vector<bool> sink_side() {
    for (uint32_t at = first_[kSource]; at < first_[kSource + 1]; ++at) push(edges_[at], rooms_[edges_[at]]);

    measure_heights();
    while (highest_ > 0) {
      std::vector<uint32_t>& active = levels_[highest_].active;
      if (active.empty()) {
        --highest_;
        continue;
      }
      const uint32_t vertex = active.back();
      active.pop_back();
      discharge(vertex);
      if (relabels_ > cut_off_) measure_heights();
    }

    measure_heights();
    std::vector<bool> reaches_sink;
    for (const uint32_t height : height_) reaches_sink.push_back(height < cut_off_);
    return reaches_sink;
  }

 private:
  struct Level {
    std::vector<uint32_t> entered;  ///< some may have risen since
    std::vector<uint32_t> active;   ///< those that have an excess
    uint32_t count = 0;
  };

  void push(uint32_t edge, Capacity flow) {
    rooms_[edge] -= flow;
    rooms_[edge ^ 1] += flow;
    excess_[heads_[edge]] += flow;
    excess_[heads_[edge ^ 1]] -= flow;
  }

  void enter(uint32_t vertex, uint32_t height) {
    height_[vertex] = height;
    if (height >= cut_off_) return;
    if (height == levels_.size()) levels_.emplace_back();
    levels_[height].entered.push_back(vertex);
    ++levels_[height].count;
  }

  void activate(uint32_t vertex) {
    levels_[height_[vertex]].active.push_back(vertex);
    highest_ = std::max(highest_, height_[vertex]);
  }

  /// Makes each height the distance to the sink.
  void measure_heights() {
    height_.assign(cut_off_, cut_off_);
    next_ = first_;
    levels_.clear();
    highest_ = relabels_ = 0;

    enter(kSink, 0);
    std::vector<uint32_t> queue = {kSink};
    for (size_t done = 0; done < queue.size(); ++done) {
      const uint32_t vertex = queue[done];
      if (excess_[vertex] > 0) activate(vertex);
      for (uint32_t at = first_[vertex]; at < first_[vertex + 1]; ++at) {
        const uint32_t neighbour = heads_[edges_[at]];
        if (height_[neighbour] < cut_off_ || rooms_[edges_[at] ^ 1] == 0) continue;
        enter(neighbour, height_[vertex] + 1);
        queue.push_back(neighbour);
      }
    }
  }

  void discharge(uint32_t vertex) {
    while (excess_[vertex] > 0 && height_[vertex] < cut_off_) {
      if (next_[vertex] == first_[vertex + 1]) {
        relabel(vertex);
        continue;
      }

      const uint32_t edge = edges_[next_[vertex]];
      const uint32_t lower = heads_[edge];
      if (rooms_[edge] == 0 || height_[lower] + 1 != height_[vertex]) {
        ++next_[vertex];
        continue;
      }
      if (excess_[lower] == 0) activate(lower);
      push(edge, std::min(excess_[vertex], rooms_[edge]));
    }
  }

  void relabel(uint32_t vertex) {
    ++relabels_;
    next_[vertex] = first_[vertex];
    const uint32_t old_height = height_[vertex];

    // No path leads down across an empty level.
    if (--levels_[old_height].count == 0) {
      for (; levels_.size() > old_height; levels_.pop_back())
        for (const uint32_t above : levels_.back().entered) height_[above] = cut_off_;
      highest_ = old_height - 1;
      return;
    }

    uint32_t height = cut_off_;
    for (uint32_t at = first_[vertex]; at < first_[vertex + 1]; ++at)
      if (rooms_[edges_[at]] > 0) height = std::min(height, height_[heads_[edges_[at]]] + 1);
    enter(vertex, height);
  }

  const std::vector<uint32_t>& heads_;
  std::vector<Capacity>& rooms_;
  uint32_t cut_off_;  // the number of vertices, and the height of those that cannot reach the sink

  std::vector<uint32_t> first_;  // by vertex: where its edges start
  std::vector<uint32_t> next_;   // by vertex: the next of them to try
  std::vector<uint32_t> edges_;
  std::vector<Capacity> excess_;
  std::vector<uint32_t> height_;
  std::vector<Level> levels_;  // by height
  uint32_t highest_ = 0;
  uint32_t relabels_ = 0;
};

void Network::add_edge(size_t from, size_t to, Capacity capacity) {
  if (from == to || from == kSink || to == kSource || capacity == 0) return;
  heads_.insert(heads_.end(), {static_cast<uint32_t>(to), static_cast<uint32_t>(from)});
  rooms_.insert(rooms_.end(), {capacity, 0});
}

std::vector<bool> Network::sink_side() { return Preflow(*this).sink_side(); }

}  // namespace onnxsplit
