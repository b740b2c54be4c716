// Layers without names. We list the ops that read a weight matrix, each with a signature made from its type,
// the matrix's dims and what happens to its result. Other nodes are left out, since optimizers merge and
// move them. The layers are the pattern that repeats in that list:
//
//   embed  q k v bias o up down   q k v o up down   q k v o up down   head
//
// Likely periods are the commonest distances between equal stretches, and each is tried in one pass, so
// the work is near-linear. A run is cut into layers where the fewest tensors cross, and then grows by its
// neighbours that are nearly the same, as the first layer above is.
#include "layers/structure.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/messages.h"
#include "base/sorted.h"
#include "layers/dependence.h"
#include "layers/ratio.h"

namespace onnxsplit {
namespace {

/// Of all listed ops. One op over and over makes layers in an MLP, but not in one stage of a convolutional
/// net.
constexpr Ratio kPlainStackOfModel = {3, 4};
/// Of a layer's ops. An optimizer often leaves one op of a transformer's first or last layer unfused.
constexpr Ratio kOpsOfNearMatch = {4, 5};

struct OpSignature {
  StepId step = 0;
  size_t exact = 0;
  size_t rough = 0;      ///< without the sizes that change from stage to stage
  int64_t crossing = 0;  ///< the fewest tensors that cross a cut between the signature before and this one
};

using OpSequence = std::vector<OpSignature>;

struct Span {
  size_t begin = 0;
  size_t end = 0;
  [[nodiscard]] size_t size() const { return end - begin; }
};

struct Run : Span {
  size_t period = 0;
};

/// Numbers that stand for lists of numbers, so that signatures compare exactly and the same on every run.
class Interner {
 public:
  size_t of(std::string_view text) { return texts_.try_emplace(text, texts_.size()).first->second; }
  size_t of(size_t a, size_t b) { return pairs_.try_emplace({a, b}, pairs_.size() + 1).first->second; }

 private:
  absl::flat_hash_map<std::string_view, size_t> texts_;
  absl::flat_hash_map<std::pair<size_t, size_t>, size_t> pairs_;
};

/// The op that takes a step's result, past its bias or batch norm: a residual Add or an activation, say.
std::string_view consumer_of(const Model& model, const Flow& flow, const Step* step) {
  constexpr int kMaxHops = 4;
  for (int hops = 0; hops < kMaxHops && step->after.size() == 1; ++hops) {
    step = &flow.steps[step->after.front()];
    if (step->reads_matrix) break;
    if (step->weights.empty() || step->sources.size() > 1) return model.graph.nodes[step->node].op;
  }
  return "";
}

/// By step: how many tensors cross a cut just before it, sizes apart.
std::vector<int64_t> tensors_crossing(const Model& model, const Flow& flow) {
  std::vector<bool> is_data(flow.steps.size());
  std::vector<int64_t> crossing(flow.steps.size() + 1);
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const Step& step = flow.steps[id];
    const bool reads_data = step.before.size() < step.sources.size() ||
                            std::ranges::any_of(step.before, [&](StepId s) { return is_data[s]; });
    is_data[id] = reads_data && !model.graph.nodes[step.node].is("Shape");
    if (!is_data[id] || step.after.empty()) continue;
    ++crossing[id + 1];
    --crossing[step.after.back() + 1];
  }
  std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());
  return crossing;
}

OpSequence list_ops(const Model& model, const Flow& flow, Interner& interner) {
  const bool has_matrices = std::ranges::count_if(flow.steps, &Step::reads_matrix) > 1;
  const std::vector<int64_t> crossing = tensors_crossing(model, flow);
  OpSequence ops;
  int64_t least = INT64_MAX;
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const Step& step = flow.steps[id];
    least = std::min(least, crossing[id]);
    if (has_matrices && !step.reads_matrix) continue;

    const size_t op = interner.of(model.graph.nodes[step.node].op);
    OpSignature signature{
        .step = id, .rough = interner.of(op, 0), .crossing = std::exchange(least, INT64_MAX)};
    signature.exact = interner.of(op, has_matrices ? interner.of(consumer_of(model, flow, &step)) : 0);
    if (has_matrices) {
      const auto bytes = [&](WeightId weight) {
        return flow.weights[weight].is_matrix() ? flow.weights[weight].bytes : 0;
      };
      const auto& dims = flow.weights[std::ranges::max(step.weights, {}, bytes)].tensor->dims();
      for (const int64_t dim : dims) signature.exact = interner.of(signature.exact, dim);
      if (dims.size() > 3)
        signature.rough = interner.of(signature.rough, dims[dims.size() - 1]);  // a kernel's width
    }
    ops.push_back(signature);
  }
  return ops;
}

/// The commonest distances between equal stretches of 1, 2, 4... ops.
std::vector<size_t> likely_periods(const OpSequence& ops) {
  constexpr size_t kKeptForEachLength = 6;
  std::vector<size_t> stretches(ops.size());
  std::ranges::transform(ops, stretches.begin(), &OpSignature::exact);
  std::vector<size_t> periods;
  for (size_t length = 1; length <= stretches.size(); length *= 2) {
    absl::flat_hash_map<size_t, size_t> last_seen;
    std::map<size_t, size_t> votes;
    for (size_t i = 0; i < stretches.size(); ++i)
      if (auto [seen, is_new] = last_seen.try_emplace(stretches[i], i); !is_new)
        ++votes[i - std::exchange(seen->second, i)];

    std::vector<std::pair<size_t, size_t>> ranked(votes.begin(), votes.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<size_t, size_t>::second);
    for (size_t i = 0; i < std::min(ranked.size(), kKeptForEachLength); ++i)
      periods.push_back(ranked[i].first);

    Interner doubled;
    for (size_t i = 0; i + length < stretches.size(); ++i)
      stretches[i] = doubled.of(stretches[i], stretches[i + length]);
    stretches.resize(stretches.size() - length);
  }
  sort_unique(periods);
  return periods;
}

/// Each stretch that repeats twice or more, longest first.
std::vector<Run> find_runs(const OpSequence& ops) {
  std::vector<Run> runs;
  for (const size_t period : likely_periods(ops)) {
    size_t begin = 0;
    for (size_t i = 0; i + period <= ops.size(); ++i) {
      if (i + period < ops.size() && ops[i].exact == ops[i + period].exact) continue;
      if (i - begin >= period) runs.push_back({{.begin = begin, .end = i + period}, period});
      begin = i + 1;
    }
  }
  std::ranges::stable_sort(runs, std::greater(), &Run::size);
  return runs;
}

class RepeatFinder {
 public:
  RepeatFinder(const Flow& flow, OpSequence ops) : flow_(flow), ops_(std::move(ops)), taken_(ops_.size()) {}

  /// The layers of each run, in running order.
  std::vector<std::vector<Span>> find() {
    std::vector<std::vector<Span>> blocks;
    for (const Run& run : find_runs(ops_)) {
      std::vector<Span> layers = cut_into_layers(untaken_part(run));
      if (!are_layers(run, layers)) continue;
      for (const Span& layer : layers) take(layer);
      blocks.push_back(std::move(layers));
    }
    std::ranges::stable_sort(blocks, {}, [](const auto& layers) { return layers.front().begin; });

    for (const bool before : {true, false})
      for (std::vector<Span>& layers : blocks) grow(layers, before);

    // A few chance repeats are no layers.
    if (!kHalf.is_reached(std::ranges::count(taken_, true), ops_.size())) blocks.clear();
    return blocks;
  }

  [[nodiscard]] std::vector<StepId> steps_of(const Span& span) const {
    std::vector<StepId> steps;
    for (size_t i = span.begin; i < span.end; ++i) steps.push_back(ops_[i].step);
    return steps;
  }

 private:
  [[nodiscard]] bool are_layers(const Run& run, const std::vector<Span>& layers) const {
    constexpr size_t kStemAndHead = 2;
    const bool fills_model =
        kPlainStackOfModel.is_reached(run.size(), ops_.size()) || run.size() + kStemAndHead >= ops_.size();
    if (layers.size() < 2 || (run.period == 1 && !fills_model)) return false;
    return !repeats_within(layers[0]) && depends_on(flow_, steps_of(layers[1]), steps_of(layers[0]));
  }

  /// Adds the neighbours on one side that are nearly the same.
  void grow(std::vector<Span>& layers, bool before) {
    const Span pattern = layers[layers.size() / 2];
    while (const auto next = near_match(pattern, before ? layers.front().begin : layers.back().end, before))
      layers.insert(before ? layers.begin() : layers.end(), *next);
  }

  /// Whether a span is itself a run, so that a shorter period fits.
  [[nodiscard]] bool repeats_within(const Span& span) const {
    for (size_t period = 1; 2 * period <= span.size(); ++period) {
      size_t i = span.begin + period;
      while (span.size() % period == 0 && i < span.end && ops_[i].exact == ops_[i - period].exact) ++i;
      if (i == span.end) return true;
    }
    return false;
  }

  void take(const Span& span) {
    for (size_t i = span.begin; i < span.end; ++i) taken_[i] = true;
  }

  [[nodiscard]] Run untaken_part(Run run) const {
    while (run.begin < run.end && taken_[run.begin]) ++run.begin;
    size_t end = run.begin;
    while (end < run.end && !taken_[end]) ++end;
    run.end = end;
    return run;
  }

  [[nodiscard]] std::vector<Span> cut_into_layers(const Run& run) const {
    if (run.size() < 2 * run.period) return {};
    // First layers differ more often than last ones, so on a tie we trust the run's end.
    const auto cost = [&](size_t offset) {
      return std::tuple(ops_[run.begin + run.period + offset].crossing, offset != run.size() % run.period,
                        offset);
    };
    size_t best = 0;
    for (size_t offset = 1; offset < run.period; ++offset)
      if (cost(offset) < cost(best)) best = offset;

    std::vector<Span> layers;
    for (size_t begin = run.begin + best; begin + run.period <= run.end; begin += run.period)
      layers.push_back({.begin = begin, .end = begin + run.period});
    return layers;
  }

  /// The free stretch just before or after `from` that has nearly all of a layer's ops, and few more.
  std::optional<Span> near_match(const Span& layer, size_t from, bool before) {
    if (layer.size() < 2) return std::nullopt;
    std::map<size_t, int> wanted;
    for (size_t i = layer.begin; i < layer.end; ++i) ++wanted[ops_[i].rough];

    std::optional<Span> best;
    size_t fewest_differences = SIZE_MAX;
    size_t matched = 0;
    const size_t room = before ? from : ops_.size() - from;
    const size_t half_as_long_again = layer.size() + ((layer.size() + 1) / 2);
    for (size_t length = 1; length <= std::min(room, half_as_long_again); ++length) {
      const size_t added = before ? from - length : from + length - 1;
      if (taken_[added]) break;
      if (wanted[ops_[added].rough]-- > 0) ++matched;

      const size_t edge = before ? added : added + 1;
      const bool is_clean_cut = edge == ops_.size() || ops_[edge].crossing <= ops_[layer.begin].crossing;
      const size_t differences = layer.size() + length - (2 * matched);
      const bool is_near = kOpsOfNearMatch.is_reached(matched, layer.size());
      if (!is_near || !is_clean_cut || differences >= fewest_differences) continue;
      best = before ? Span{.begin = edge, .end = from} : Span{.begin = from, .end = edge};
      fewest_differences = differences;
    }
    if (best) take(*best);
    return best;
  }

  const Flow& flow_;
  OpSequence ops_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<Layer> find_repeats(const Model& model, const Flow& flow) {
  Interner interner;
  RepeatFinder finder(flow, list_ops(model, flow, interner));
  const std::vector<std::vector<Span>> blocks = finder.find();
  std::vector<Layer> layers;
  for (size_t block = 0; block < blocks.size(); ++block) {
    const std::string name = blocks.size() == 1 ? "repeat" : fmt::format("repeat{}", block);
    for (size_t i = 0; i < blocks[block].size(); ++i)
      layers.push_back(
          {.name = fmt::format("{}.{}", name, i), .block = name, .steps = finder.steps_of(blocks[block][i])});
  }
  return layers;
}

}  // namespace onnxsplit
