// Each task gets a level that never falls along a link. Even levels are the host's, and odd ones the
// device's:
//
//   Resize -> Conv -> Erf -> Conv -> NMS        0  1  2  3  4      all flops on the device
//                                               0  0  0  1  2      in three shards, if the second Conv is
//                                               larger
//
// Giving each task the earliest level that suits it shows how few shards can hold all flops. The rest is a
// minimum cut. A task has a vertex for each cut, which is on the source's side if the task runs after that
// cut. Each rule is then one vertex that implies another, and each cost a difference of two. Only the cuts
// between a task's earliest and latest level need a vertex.
#include "offload/alternation.h"

#include <algorithm>
#include <tuple>

#include "analysis/min_cut.h"
#include "base/messages.h"
#include "offload/loose_ends.h"

namespace onnxsplit {
namespace {

using Task = OffloadProblem::Task;
using Link = OffloadProblem::Link;
using Levels = std::vector<int64_t>;  // by task

/// About a gigabyte of memory.
constexpr size_t kMaxVertices = 4'000'000;
/// Once all flops are on the device, more shards can only save on what crosses. We try this many more.
constexpr size_t kMaxSpareShards = 8;

/// About two layers of a network.
constexpr size_t kTasksInAStretch = 32;

bool is_devices(int64_t level) { return level % 2 != 0; }

/// The levels that a plan may use.
struct Frame {
  int64_t first = 0;
  int64_t last = 0;
  bool wants_all_flops = false;

  [[nodiscard]] bool allows(const Task& task, int64_t level) const {
    return is_devices(level) ? task.fits_device : !wants_all_flops || !task.fits_device || task.flops == 0;
  }
};

class LevelSearch {
 public:
  explicit LevelSearch(const OffloadProblem& problem)
      : problem_(problem),
        loose_ends_(find_loose_ends(problem)),
        after_(problem.tasks.size()),
        ending_at_(after_.size()) {
    for (const Link& link : problem.links) {
      after_[link.maker].insert(after_[link.maker].end(), link.readers.begin(), link.readers.end());
      ending_at_[std::ranges::max(link.readers)].push_back(&link);
    }
  }

  [[nodiscard]] Levels earliest(const Frame& frame) const {
    Levels levels(after_.size(), frame.first);
    for (size_t task = 0; task < levels.size(); ++task) {
      if (!frame.allows(problem_.tasks[task], levels[task])) ++levels[task];
      for (const uint32_t reader : after_[task]) levels[reader] = std::max(levels[reader], levels[task]);
    }
    return levels;
  }

  /// Nothing if the frame has too few levels.
  std::optional<Levels> best(const Frame& frame) {
    low_ = earliest(frame);
    high_ = latest(frame);
    if (std::ranges::max(low_) > frame.last) return std::nullopt;

    narrow_loose_ends(frame);

    network_ = {};
    first_vertex_.assign(low_.size(), 0);
    const auto [byte_cost, flop_cost] = unit_costs(frame);
    for (uint32_t task = 0; task < low_.size(); ++task) {
      add_vertices(task);
      for (const Link* link : ending_at_[task]) add_link(*link, byte_cost * link->bytes);
    }
    for (uint32_t task = 0; task < low_.size(); ++task) add_task(task, frame, flop_cost);

    const std::vector<bool> is_before =
        network_.sink_side(kTasksInAStretch * (1 + (network_.vertices() / low_.size())));
    Levels levels = low_;
    for (uint32_t task = 0; task < levels.size(); ++task)
      while (!is_before[vertex(task, levels[task])]) ++levels[task];
    return levels;
  }

 private:
  using Capacity = Network::Capacity;

  [[nodiscard]] Levels latest(const Frame& frame) const {
    Levels levels(after_.size(), frame.last);
    for (size_t task = levels.size(); task-- > 0;) {
      for (const uint32_t reader : after_[task]) levels[task] = std::min(levels[task], levels[reader]);
      if (!frame.allows(problem_.tasks[task], levels[task])) --levels[task];
    }
    return levels;
  }

  /// A loose end gains nothing by running further from its neighbours than the host's next shard.
  void narrow_loose_ends(const Frame& frame) {
    for (const LooseEnd& end : loose_ends_) {
      int64_t bound = end.is_after ? frame.first : frame.last;
      for (const uint32_t task : end.neighbours)
        bound = end.is_after ? std::max(bound, high_[task]) : std::min(bound, low_[task]);
      if (is_devices(bound)) bound += end.is_after ? 1 : -1;

      for (const uint32_t task : end.tasks)
        (end.is_after ? high_ : low_)[task] = std::clamp(bound, low_[task], high_[task]);
    }
  }

  void add_vertices(uint32_t task) {
    for (int64_t cut = high_[task]; cut-- > low_[task];) first_vertex_[task] = network_.add_vertex(cut);
    if (first_vertex_[task] > kMaxVertices)
      fail<PlanError>("there are too many ways to deal {} nodes among so many shards; give a small {}",
                      low_.size(), option("num-splits"));
  }

  /// For "the task runs after the cut that ends this level".
  [[nodiscard]] size_t vertex(uint32_t task, int64_t level) const {
    if (level < low_[task]) return Network::kSource;
    return level >= high_[task] ? Network::kSink : first_vertex_[task] - (level - low_[task]);
  }

  /// A flop on the host outweighs all bytes that may cross, and a byte outweighs the tie-break: a task with
  /// no flops, such as an activation, would rather be on the device.
  [[nodiscard]] std::pair<Capacity, Capacity> unit_costs(const Frame& frame) const {
    Capacity bytes = 1;
    for (const Link& link : problem_.links) bytes += Capacity(link.bytes) * (frame.last - frame.first);
    double flops = 1;
    for (const Task& task : problem_.tasks)
      flops += frame.wants_all_flops ? 0 : static_cast<double>(task.flops);

    const Capacity byte_cost = low_.size() + 1;
    if (flops * static_cast<double>(bytes) * static_cast<double>(byte_cost) >=
        static_cast<double>(Network::kUncuttable))
      fail<PlanError>("at these sizes the model's costs are too large to count; give smaller ones with {}",
                      option("dim"));
    return {byte_cost, byte_cost * bytes};
  }

  /// Wherever the first holds, so must the second.
  void add_rule(size_t if_true, size_t then_true) {
    network_.add_edge(if_true, then_true, Network::kUncuttable);
  }

  /// A cost if `holds` does and `fails` does not. As `fails` implies `holds`, that is a sum of two terms.
  void add_cost(size_t holds, size_t fails, Capacity cost) {
    network_.add_edge(holds, Network::kSink, cost);
    network_.add_edge(Network::kSource, fails, cost);
  }

  void add_task(uint32_t id, const Frame& frame, Capacity flop_cost) {
    const Task& task = problem_.tasks[id];
    for (int64_t level = low_[id]; level <= high_[id]; ++level) {
      const size_t reaches = vertex(id, level - 1);
      const size_t passes = vertex(id, level);
      add_rule(passes, reaches);
      for (const uint32_t reader : after_[id]) add_rule(passes, vertex(reader, level));

      if (!frame.allows(task, level))
        add_rule(reaches, passes);
      else if (task.fits_device && !is_devices(level))
        add_cost(reaches, passes, (flop_cost * task.flops) + 1);
    }
  }

  /// A tensor passes a cut if its maker is before that, and any reader after.
  void add_link(const Link& link, Capacity cost) {
    const int64_t surely_read =
        low_[std::ranges::max(link.readers, {}, [&](uint32_t id) { return low_[id]; })];
    const int64_t last_read =
        high_[std::ranges::max(link.readers, {}, [&](uint32_t id) { return high_[id]; })];

    for (int64_t level = low_[link.maker]; level < std::min(high_[link.maker], surely_read); ++level)
      add_cost(Network::kSource, vertex(link.maker, level), cost);
    for (int64_t level = surely_read; level < last_read; ++level) {
      const size_t any_reader =
          link.readers.size() == 1 ? vertex(link.readers.front(), level) : network_.add_vertex(level);
      for (const uint32_t reader : link.readers) add_rule(vertex(reader, level), any_reader);
      add_cost(any_reader, vertex(link.maker, level), cost);
    }
  }

  const OffloadProblem& problem_;
  std::vector<LooseEnd> loose_ends_;
  // By task.
  std::vector<Ids> after_;
  std::vector<std::vector<const Link*>> ending_at_;  // those that it is the last to read
  Levels low_;
  Levels high_;
  std::vector<size_t> first_vertex_;  // that of its lowest level; the others are numbered down from it
  Network network_;
};

/// A level with no flops joins the host, and an empty one is left out.
Alternation shards_at(const OffloadProblem& problem, const Levels& levels) {
  const size_t count = std::ranges::max(levels) + 1;
  std::vector<bool> is_used(count);
  std::vector<bool> is_on_device(count);
  for (size_t task = 0; task < levels.size(); ++task) {
    is_used[levels[task]] = true;
    if (is_devices(levels[task]) && problem.tasks[task].flops > 0) is_on_device[levels[task]] = true;
  }

  Alternation plan;
  std::vector<uint32_t> shard_at(count);
  for (size_t level = 0; level < count; ++level) {
    if (!is_used[level]) continue;
    if (plan.on_device.empty() || plan.on_device.back() != is_on_device[level])
      plan.on_device.push_back(is_on_device[level]);
    shard_at[level] = plan.on_device.size() - 1;
  }
  for (const int64_t level : levels) plan.shard_of.push_back(shard_at[level]);
  return plan;
}

/// The less, the better.
auto rank_of(const OffloadProblem& problem, const Alternation& plan) {
  uint64_t host_flops = 0;
  size_t host_tasks = 0;
  for (size_t task = 0; task < problem.tasks.size(); ++task) {
    if (plan.on_device[plan.shard_of[task]]) continue;
    host_flops += problem.tasks[task].flops;
    ++host_tasks;
  }

  Network::Capacity crossing = 0;
  for (const Link& link : problem.links) {
    const uint32_t last = std::ranges::max(link.readers, {}, [&](uint32_t id) { return plan.shard_of[id]; });
    crossing += Network::Capacity(link.bytes) * (plan.shard_of[last] - plan.shard_of[link.maker]);
  }
  return std::tuple(host_flops, crossing, plan.on_device.size(), host_tasks);
}

}  // namespace

Alternation alternate(const OffloadProblem& problem, std::optional<size_t> most_shards) {
  if (problem.tasks.empty()) return {.on_device = {false}};
  LevelSearch search(problem);
  const auto shards_from = [&](int64_t first) {
    return static_cast<size_t>(std::ranges::max(search.earliest({.first = first, .wants_all_flops = true})) -
                               first + 1);
  };
  const size_t fewest = std::min(shards_from(0), shards_from(1));
  const size_t allowed = std::min(most_shards.value_or(fewest), fewest + kMaxSpareShards);

  std::vector<Alternation> plans;
  for (size_t count = std::min(fewest, allowed); count <= allowed; ++count) {
    for (const int64_t first : {0, 1}) {
      const Frame frame{.first = first,
                        .last = first + static_cast<int64_t>(count) - 1,
                        .wants_all_flops = count >= fewest};
      if (const std::optional<Levels> levels = search.best(frame))
        plans.push_back(shards_at(problem, *levels));
    }
  }
  return std::ranges::min(plans, {}, [&](const Alternation& plan) { return rank_of(problem, plan); });
}

}  // namespace onnxsplit
