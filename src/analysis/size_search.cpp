// A model often accepts fewer sizes than its inputs declare: a kernel must fit, a position table fixes an
// image's size, a state fixes the batch. Shape inference knows these rules, so we use it as the judge.
//
// With the guessed sizes, the first node that is invalid or gives an empty tensor is the obstacle. Its
// symbolic dimensions say which symbols matter there: for `Add([1, 8, (h//4)*(w//4)], [1, 8, 36])` they are h
// and w. We vary those until the obstacle is a later one, and go on from there. Sizes that give the node the
// same dimensions as ones that failed are passed over, which saves most runs of inference.
#include "analysis/size_search.h"

#include <algorithm>
#include <array>

namespace onnxsplit {
namespace {

constexpr int64_t kMaxSweptSize = 2048;
constexpr int64_t kMaxSuggestedSize = int64_t{1} << 18;
/// A symbol that was guessed this small is a batch. Only a size in the graph itself can fix one.
constexpr int64_t kLargestBatch = 2;
/// A table has a row for each output of a convolution, so the input is longer by its stride.
constexpr std::array<int64_t, 3> kStrides = {1, 2, 4};
constexpr std::array<int64_t, 12> kCommonSizes = {224, 256, 384, 512, 640, 1024, 32, 16, 14, 8, 4, 16000};

using SymbolGroup = std::vector<std::string>;

/// Calls `attempt` with new sizes for some symbols, the likeliest first, until it returns true.
void for_each_change(const std::set<std::string>& symbols, const std::set<int64_t>& constants,
                     const DimSizes& now, const std::function<bool(const DimSizes&)>& attempt) {
  // Symbols that were guessed alike, as a height and a width are, first change together.
  std::map<int64_t, SymbolGroup, std::greater<>> alike;
  for (const std::string& symbol : symbols) alike[now.at(symbol)].push_back(symbol);
  std::vector<SymbolGroup> groups;
  groups.reserve(alike.size() + symbols.size());
  for (const auto& [size, group] : alike) groups.push_back(group);
  for (const std::string& symbol : symbols)
    if (alike.at(now.at(symbol)).size() > 1) groups.push_back({symbol});

  const auto set_all = [](const SymbolGroup& group, int64_t size) {
    DimSizes change;
    for (const std::string& symbol : group) change[symbol] = size;
    return change;
  };
  const auto sweep = [&](const SymbolGroup& group, const DimSizes& others) {
    for (int64_t size = 2; size <= kMaxSweptSize; ++size) {
      DimSizes change = set_all(group, size);
      change.insert(others.begin(), others.end());
      if (attempt(change)) return true;
    }
    return false;
  };

  std::set<int64_t> suggested;
  for (const int64_t constant : constants)
    for (const int64_t stride : kStrides) suggested.insert(constant * stride);

  for (const SymbolGroup& group : groups) {
    const bool is_batch = now.at(group.front()) <= kLargestBatch;
    for (const int64_t size : suggested)
      if (attempt(set_all(group, size))) return;
    if (is_batch && attempt(set_all(group, 1))) return;
    if (is_batch) continue;

    for (const int64_t size : kCommonSizes)
      if (attempt(set_all(group, size))) return;
    if (sweep(group, {}) || attempt(set_all(group, 1))) return;
  }

  // An image that is not square.
  for (const auto& [guessed, group] : alike)
    for (const int64_t size : kCommonSizes)
      if (guessed > kLargestBatch && group.size() > 1 && sweep({group.front()}, set_all(group, size))) return;
}

/// Whether a dimension of `open` comes to 0 or less. Where a kernel does not fit, inference with the sizes
/// leaves the result unknown, so then we work it out from the symbolic one.
bool becomes_empty(const Type& open, const Type& sized, const DimSizes& sizes) {
  if (open.container != Container::kTensor || !open.shape || std::ranges::count(*open.shape, Dim(0)) > 0)
    return false;
  if (const std::optional<int64_t> count = sized.static_count()) return count == 0;
  return std::ranges::any_of(*open.shape,
                             [&](const Dim& dim) { return size_under(sizes, dim).value_or(1) <= 0; });
}

bool is_invalid(const Inference& inference, const Node& node) {
  return inference.invalid_protos.contains(node.proto);
}

}  // namespace

SizeSearch::SizeSearch(const Model& model, const Inference& shapes, const std::vector<InputToFeed>& inputs,
                       DimSizes fixed)
    : model_(model), shapes_(shapes), inputs_(inputs), fixed_(std::move(fixed)) {
  for (size_t id = 0; id < model.graph.nodes.size(); ++id)
    if (is_invalid(shapes, model.graph.nodes[id])) unavoidable_.insert(id + 1);
}

SizeGuess SizeSearch::find(AxisSizes wanted) {
  Candidate best = assess(shapes_.implied_sizes, wanted);
  while (best.obstacle <= model_.graph.nodes.size() && work_left_ > 0) {
    std::optional<Candidate> better = get_past(best, wanted);
    if (!better) unavoidable_.insert(best.obstacle);
    best = better ? std::move(*better) : assess(best.chosen, wanted);
  }
  return best.guess;
}

SizeSearch::Candidate SizeSearch::assess(DimSizes chosen, AxisSizes wanted) {
  Candidate candidate{.chosen = std::move(chosen)};
  candidate.guess = guess_sizes(inputs_, candidate.chosen, wanted);
  candidate.obstacle = first_obstacle(candidate.guess.sizes);
  return candidate;
}

/// A cache may be empty: the guess makes it so only where nothing else fits the mask.
bool SizeSearch::has_empty_input(const DimSizes& sizes) const {
  return std::ranges::any_of(inputs_, [&](const InputToFeed& input) {
    const int64_t least = input.is_cache() ? 0 : 1;
    return std::ranges::any_of(input.shape, [&](const Dim& dim) {
      return !dim.constant() && size_under(sizes, dim).value_or(-1) < least;
    });
  });
}

SizeSearch::Place SizeSearch::first_obstacle(const DimSizes& sizes) {
  const std::vector<Node>& nodes = model_.graph.nodes;
  work_left_ -= std::ssize(nodes) + std::ssize(inputs_);
  if (!unavoidable_.contains(0) && has_empty_input(sizes)) return 0;

  DimSizes dims = fixed_;
  dims.insert(sizes.begin(), sizes.end());
  std::optional<Inference> sized;
  try {
    sized = infer_shapes(model_, {.dims = dims});
  } catch (const PlanError&) {  // a declared dimension is negative
    return unavoidable_.contains(0) ? nodes.size() + 1 : 0;
  }

  const auto became_empty = [&](ValueId id) {
    return id != kNone && becomes_empty(shapes_.types[id], sized->types[id], sizes);
  };
  for (size_t id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    const bool empties =
        std::ranges::any_of(node.outputs, became_empty) && std::ranges::none_of(node.reads, became_empty);
    if (!unavoidable_.contains(id + 1) && (empties || is_invalid(*sized, node))) return id + 1;
  }
  return nodes.size() + 1;
}

SizeSearch::Clues SizeSearch::clues_at(const Candidate& stuck) const {
  Clues clues;
  const auto note = [&](const Dim& dim) {
    if (const std::optional<int64_t> size = dim.constant()) {
      if (*size > 1 && *size <= kMaxSuggestedSize) clues.constants.insert(*size);
    } else if (!size_under(stuck.guess.sizes, dim)) {
      clues.is_complete = false;
    } else if (std::ranges::count(clues.dims, dim) == 0) {
      clues.dims.push_back(dim);
      clues.symbols.merge(symbols_in(dim));
    }
  };

  if (stuck.obstacle == 0) {
    for (const InputToFeed& input : inputs_) std::ranges::for_each(input.shape, note);
  } else {
    for (const ValueId id : model_.graph.nodes[stuck.obstacle - 1].reads) {
      const Type& type = shapes_.types[id];
      clues.is_complete &= type.shape.has_value();
      std::ranges::for_each(type.shape.value_or(Shape()), note);
      if (!type.contents) continue;
      for (const Element& element : *type.contents)
        if (!element.number) note(element.value);
    }
  }

  if (!clues.is_complete)
    for (const auto& [symbol, size] : stuck.guess.sizes) clues.symbols.insert(symbol);
  std::erase_if(clues.symbols, [&](const std::string& symbol) {
    return shapes_.implied_sizes.contains(symbol) || stuck.guess.sizes.at(symbol) == 0;
  });
  return clues;
}

std::optional<SizeSearch::Candidate> SizeSearch::get_past(const Candidate& stuck, AxisSizes wanted) {
  const Clues clues = clues_at(stuck);
  std::set<std::vector<int64_t>> tried;
  std::optional<Candidate> found;

  for_each_change(clues.symbols, clues.constants, stuck.guess.sizes, [&](const DimSizes& change) {
    DimSizes sizes = change;
    sizes.insert(stuck.guess.sizes.begin(), stuck.guess.sizes.end());
    std::vector<int64_t> dims;
    bool shrinks_to_one = false;
    for (const Dim& dim : clues.dims) {
      dims.push_back(size_under(sizes, dim).value_or(-1));
      shrinks_to_one |=
          dims.back() == 1 && !sizes.contains(dim.text()) && size_under(stuck.guess.sizes, dim) > 1;
    }
    work_left_ -= std::ssize(dims) + 1;

    // One patch broadcasts against a table of any length, which the model's author did not mean.
    const bool is_new = !clues.is_complete || tried.insert(dims).second;
    if (is_new && !(found && shrinks_to_one)) {
      DimSizes chosen = change;
      chosen.insert(stuck.chosen.begin(), stuck.chosen.end());
      Candidate candidate = assess(std::move(chosen), wanted);
      if (candidate.obstacle > stuck.obstacle) {
        found = std::move(candidate);
        if (!shrinks_to_one) return true;
      }
    }
    return work_left_ <= 0;
  });
  return found;
}

}  // namespace onnxsplit
