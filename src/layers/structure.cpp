// Layers without names. We spell the model as a word with a letter for each step that reads a matrix, made
// from its op, the matrix's dims and what happens to its result. Other nodes are left out, since optimizers
// merge and move them. Layers are then a run of one syllable:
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

namespace onnxsplit {
namespace {

struct Letter {
  StepId step = 0;
  size_t exact = 0;
  size_t rough = 0;      ///< without the sizes that change from stage to stage
  int64_t crossing = 0;  ///< the fewest tensors that cross a cut between the letter before and this one
};

using Word = std::vector<Letter>;

struct Span {
  size_t begin = 0;
  size_t end = 0;
  [[nodiscard]] size_t size() const { return end - begin; }
};

struct Run : Span {
  size_t period = 0;
};

/// Numbers that stand for lists of numbers, so that letters compare exactly and the same on every run.
class Alphabet {
 public:
  size_t of(std::string_view text) { return texts_.try_emplace(text, texts_.size()).first->second; }
  size_t of(size_t a, size_t b) { return pairs_.try_emplace({a, b}, pairs_.size() + 1).first->second; }

 private:
  absl::flat_hash_map<std::string_view, size_t> texts_;
  absl::flat_hash_map<std::pair<size_t, size_t>, size_t> pairs_;
};

/// The op that takes a step's result, past its bias or batch norm: a residual Add or an activation, say.
std::string_view consumer_of(const Model& model, const Flow& flow, const Step* step) {
  for (int hops = 0; hops < 4 && step->after.size() == 1; ++hops) {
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
    is_data[id] = !model.graph.nodes[step.node].is("Shape") &&
                  (step.before.size() < step.sources.size() ||
                   std::ranges::any_of(step.before, [&](StepId s) { return is_data[s]; }));
    if (!is_data[id] || step.after.empty()) continue;
    ++crossing[id + 1];
    --crossing[step.after.back() + 1];
  }
  std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());
  return crossing;
}

Word spell(const Model& model, const Flow& flow, Alphabet& alphabet) {
  const bool has_matrices = std::ranges::count_if(flow.steps, &Step::reads_matrix) > 1;
  const std::vector<int64_t> crossing = tensors_crossing(model, flow);
  Word word;
  int64_t least = INT64_MAX;
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const Step& step = flow.steps[id];
    least = std::min(least, crossing[id]);
    if (has_matrices && !step.reads_matrix) continue;
    const size_t op = alphabet.of(model.graph.nodes[step.node].op);
    Letter letter{.step = id, .rough = alphabet.of(op, 0), .crossing = std::exchange(least, INT64_MAX)};
    letter.exact = alphabet.of(op, has_matrices ? alphabet.of(consumer_of(model, flow, &step)) : 0);
    if (has_matrices) {
      const auto bytes = [&](WeightId weight) {
        return flow.weights[weight].is_matrix() ? flow.weights[weight].bytes : 0;
      };
      const auto& dims = flow.weights[std::ranges::max(step.weights, {}, bytes)].tensor->dims();
      for (const int64_t dim : dims) letter.exact = alphabet.of(letter.exact, dim);
      if (dims.size() > 3)
        letter.rough = alphabet.of(letter.rough, dims[dims.size() - 1]);  // a kernel's width
    }
    word.push_back(letter);
  }
  return word;
}

/// The commonest distances between equal stretches of 1, 2, 4... letters.
std::vector<size_t> likely_periods(const Word& word) {
  constexpr size_t kKeptForEachLength = 6;
  std::vector<size_t> stretches(word.size());
  std::ranges::transform(word, stretches.begin(), &Letter::exact);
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
    Alphabet doubled;
    for (size_t i = 0; i + length < stretches.size(); ++i)
      stretches[i] = doubled.of(stretches[i], stretches[i + length]);
    stretches.resize(stretches.size() - length);
  }
  sort_unique(periods);
  return periods;
}

/// Each stretch that repeats twice or more, longest first.
std::vector<Run> find_runs(const Word& word) {
  std::vector<Run> runs;
  for (const size_t period : likely_periods(word)) {
    size_t begin = 0;
    for (size_t i = 0; i + period <= word.size(); ++i) {
      if (i + period < word.size() && word[i].exact == word[i + period].exact) continue;
      if (i - begin >= period) runs.push_back({{.begin = begin, .end = i + period}, period});
      begin = i + 1;
    }
  }
  std::ranges::stable_sort(runs, std::greater(), &Run::size);
  return runs;
}

class RepeatFinder {
 public:
  RepeatFinder(const Flow& flow, Word word) : flow_(flow), word_(std::move(word)), taken_(word_.size()) {}

  /// The layers of each run, in running order.
  std::vector<std::vector<Span>> find() {
    std::vector<std::vector<Span>> blocks;
    for (const Run& run : find_runs(word_)) {
      std::vector<Span> layers = cut_into_layers(untaken_part(run));
      // One op over and over, as in a stack of convolutions, makes layers only if there is little else.
      const bool is_plain_stack =
          run.period == 1 && 4 * run.size() < 3 * word_.size() && run.size() + 2 < word_.size();
      if (layers.size() < 2 || is_plain_stack || repeats_within(layers[0]) ||
          !depends_on(flow_, steps_of(layers[1]), steps_of(layers[0])))
        continue;
      for (const Span& layer : layers) take(layer);
      blocks.push_back(std::move(layers));
    }
    std::ranges::sort(blocks, {}, [](const auto& layers) { return layers.front().begin; });
    for (const bool before : {true, false}) {
      for (std::vector<Span>& layers : blocks) {
        const Span pattern = layers[layers.size() / 2];
        while (const auto next =
                   near_match(pattern, before ? layers.front().begin : layers.back().end, before))
          layers.insert(before ? layers.begin() : layers.end(), *next);
      }
    }
    // A few chance repeats are no layers.
    if (2 * static_cast<size_t>(std::ranges::count(taken_, true)) < word_.size()) blocks.clear();
    return blocks;
  }

  [[nodiscard]] std::vector<StepId> steps_of(const Span& span) const {
    std::vector<StepId> steps;
    for (size_t i = span.begin; i < span.end; ++i) steps.push_back(word_[i].step);
    return steps;
  }

 private:
  /// Whether a span is itself a run, so that a shorter period fits.
  [[nodiscard]] bool repeats_within(const Span& span) const {
    for (size_t period = 1; 2 * period <= span.size(); ++period) {
      size_t i = span.begin + period;
      while (span.size() % period == 0 && i < span.end && word_[i].exact == word_[i - period].exact) ++i;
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
      return std::tuple(word_[run.begin + run.period + offset].crossing, offset != run.size() % run.period,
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

  /// The free stretch just before or after `from` that has nearly all of a layer's letters, and few more.
  std::optional<Span> near_match(const Span& layer, size_t from, bool before) {
    std::map<size_t, int> wanted;
    for (size_t i = layer.begin; i < layer.end; ++i) ++wanted[word_[i].rough];
    std::optional<Span> best;
    size_t fewest_differences = SIZE_MAX;
    size_t matched = 0;
    const size_t room = before ? from : word_.size() - from;
    for (size_t length = 1;
         length <= std::min(room, layer.size() + ((layer.size() + 1) / 2)) && layer.size() > 1; ++length) {
      const size_t added = before ? from - length : from + length - 1;
      if (taken_[added]) break;
      if (wanted[word_[added].rough]-- > 0) ++matched;
      const size_t edge = before ? added : added + 1;
      const bool is_clean_cut = edge == word_.size() || word_[edge].crossing <= word_[layer.begin].crossing;
      const size_t differences = layer.size() + length - (2 * matched);
      if (5 * matched < 4 * layer.size() || !is_clean_cut || differences >= fewest_differences) continue;
      best = before ? Span{.begin = edge, .end = from} : Span{.begin = from, .end = edge};
      fewest_differences = differences;
    }
    if (best) take(*best);
    return best;
  }

  const Flow& flow_;
  Word word_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<Layer> find_repeats(const Model& model, const Flow& flow) {
  Alphabet alphabet;
  RepeatFinder finder(flow, spell(model, flow, alphabet));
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
