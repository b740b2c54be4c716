// ONNX does not say what an input means, so we go by the names that exporters share ("mask", "position",
// "past") and by what reads it. A poor guess cannot pass a wrong shard: the model then refuses the inputs.
#include "verify/made_up_inputs.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <random>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr int64_t kPastLength = 3;
constexpr int64_t kTextLength = 5;
constexpr int64_t kImageSide = 64;
constexpr int64_t kSignalLength = 512;
constexpr int64_t kMaxElementsMadeUp = int64_t{1} << 30;

struct InputToFeed {
  ValueId id = kNone;
  std::string name;
  int element = 0;
  Shape shape;

  [[nodiscard]] bool is_named(std::string_view part) const { return absl::StrContainsIgnoreCase(name, part); }
  [[nodiscard]] bool is_cache() const { return shape.size() > 2 && (is_named("past") || is_named("cache")); }
};

/// Chooses a size for each symbol, such that a mask is as long as the cache and the new tokens together.
class SizeChooser {
 public:
  SizeChooser(const std::vector<InputToFeed>& inputs, DimSizes implied)
      : inputs_(inputs), sizes_(std::move(implied)) {
    const bool has_cache = std::ranges::any_of(inputs, &InputToFeed::is_cache);
    const bool takes_text = std::ranges::any_of(inputs, is_integer, &InputToFeed::element);
    for (const InputToFeed& input : inputs)
      if (input.shape.size() > 1)
        choose(input.shape.front(),
               has_cache ? 1 : 2);  // some attention ops take a cache only with a batch of 1
    const auto tokens = std::ranges::find_if(inputs, [](const InputToFeed& input) {
      return is_integer(input.element) && input.shape.size() == 2 && !input.is_named("mask");
    });
    const auto embedded = std::ranges::find_if(
        inputs, [](const InputToFeed& input) { return input.shape.size() == 3 && !input.is_cache(); });
    const auto sequence = tokens != inputs.end() ? tokens : embedded;
    const Dim length = sequence != inputs.end() ? sequence->shape[1] : Dim(1);
    const int64_t other_length = takes_text ? kTextLength : kSignalLength;
    if (has_cache) fit_cache(length);
    for (const InputToFeed& input : inputs)
      for (const Dim& dim : input.shape) choose(dim, input.shape.size() > 3 ? kImageSide : other_length);
    tokens_length_ = evaluate(length);
  }

  [[nodiscard]] const DimSizes& sizes() const { return sizes_; }
  [[nodiscard]] int64_t past_length() const { return past_length_; }
  [[nodiscard]] int64_t tokens_length() const { return tokens_length_; }

  /// -1 while one of its symbols has no size.
  [[nodiscard]] int64_t evaluate(const Dim& dim) const {
    const auto size_of = [&](const Dim& symbol) {
      return sizes_.contains(symbol.text()) ? Dim(sizes_.at(symbol.text())) : Dim();
    };
    return substitute(dim, size_of).constant().value_or(-1);
  }

 private:
  void choose(const Dim& dim, int64_t size) {
    for (const std::string& symbol : symbols_in(dim)) sizes_.try_emplace(symbol, size);
  }

  /// Sets the first symbol that is still free so that a sum comes to `total`.
  void solve(const Dim& dim, int64_t total) {
    std::set<std::string> free = symbols_in(dim);
    std::erase_if(free, [&](const std::string& symbol) { return sizes_.contains(symbol); });
    choose(dim, 0);
    if (!free.empty()) sizes_[*free.begin()] = std::max<int64_t>(0, total - evaluate(dim));
  }

  void fit_cache(const Dim& length) {
    const auto mask = std::ranges::find_if(inputs_, [](const InputToFeed& input) {
      return input.is_named("mask") && !input.is_named("encoder") && input.shape.size() > 1;
    });
    const Dim total = mask != inputs_.end() ? mask->shape.back() : Dim();
    const Shape& cache = std::ranges::find_if(inputs_, &InputToFeed::is_cache)->shape;
    const auto open = std::ranges::find_if(cache, [&](const Dim& dim) { return evaluate(dim) < 0; });
    const Dim past = open != cache.end() ? *open : cache[cache.size() - 2];
    if (evaluate(total) >= 0) choose(length, 1);
    if (evaluate(total) >= 0 || total == length)
      solve(past, std::max<int64_t>(0, evaluate(total) - evaluate(length)));
    choose(past, kPastLength);
    // A mask of `past + 1` leaves room for one new token.
    if (evaluate(total) >= 0) solve(length, evaluate(total) - evaluate(past));
    choose(length, kTextLength);
    solve(total, evaluate(past) + evaluate(length));
    past_length_ =
        evaluate(total) >= 0 ? std::max<int64_t>(0, evaluate(total) - evaluate(length)) : evaluate(past);
    for (const InputToFeed& input : inputs_)
      if (input.is_cache()) choose(input.shape[input.shape.size() - 2], kTextLength);
  }

  const std::vector<InputToFeed>& inputs_;
  DimSizes sizes_;
  int64_t past_length_ = 0;
  int64_t tokens_length_ = 0;
};

/// The rows of the smallest table that an input indexes, or 2, which nearly any table has.
int64_t table_rows(const Model& model, const Inference& shapes, ValueId input) {
  constexpr std::array<std::string_view, 8> kKeepsValues = {"Cast",      "Identity", "Reshape", "Squeeze",
                                                            "Unsqueeze", "Flatten",  "Expand",  "Slice"};
  std::set<ValueId> indices = {input};
  int64_t rows = INT64_MAX;
  for (const Node& node : model.graph.nodes) {
    const auto is_index = [&](size_t i) {
      return i < node.inputs.size() && indices.contains(node.inputs[i]);
    };
    const auto look_up = [&](size_t index, size_t table) {
      if (!is_index(index) || table >= node.inputs.size() || node.inputs[table] == kNone) return;
      const Shape shape = shapes.types[node.inputs[table]].shape.value_or(Shape());
      if (!shape.empty()) rows = std::min(rows, shape.front().constant().value_or(2));
    };
    if (std::ranges::count(kKeepsValues, node.op) > 0 && is_index(0))
      indices.insert(node.outputs.begin(), node.outputs.end());
    if (node.is("Gather") || node.op == "GatherBlockQuantized") look_up(1, 0);
    if (node.op.ends_with("EmbedLayerNormalization")) {
      look_up(0, 2);
      look_up(1, 4);
    }
  }
  return rows == INT64_MAX ? 2 : std::max<int64_t>(rows, 1);
}

std::vector<InputToFeed> inputs_to_feed(const Model& model, const Inference& shapes) {
  std::vector<InputToFeed> inputs;
  for (const ValueId id : model.graph.inputs) {
    if (model.graph.values[id].has_weight()) continue;
    const Type& type = shapes.types[id];
    const bool is_numeric =
        is_real(type.element) || is_integer(type.element) || type.element == TensorProto::BOOL;
    if (type.container != Container::kTensor || !type.shape || !is_numeric)
      fail<PlanError>("cannot make up the input '{}', which is {}; give real inputs with --inputs",
                      model.graph.values[id].name,
                      describe_type(describe_tensor("", shapes.symbols.spell(type))));
    inputs.push_back({.id = id, .name = model.graph.name(id), .element = type.element, .shape = *type.shape});
  }
  return inputs;
}

/// The value for each index of an input.
std::function<double(size_t)> values_for(const InputToFeed& input, const SizeChooser& chosen, int64_t rows,
                                         std::mt19937_64& random) {
  const auto always = [](auto value) { return [value](size_t) { return static_cast<double>(value); }; };
  if (input.is_named("mask") || input.element == TensorProto::BOOL) return always(1);
  if (is_real(input.element)) {
    if (product(input.shape).constant().value_or(INT64_MAX) <= 4 && input.shape.size() < 2)
      return always(1);  // a speed, or scales
    return [&random](size_t) { return std::normal_distribution<double>()(random); };
  }
  if (input.is_named("position")) {
    const int64_t length = input.shape.empty() ? 1 : chosen.evaluate(input.shape.back());
    return [length, past = chosen.past_length()](size_t index) {
      return static_cast<double>(past + (index % length));
    };
  }
  if (input.is_named("len") && input.shape.size() < 2)
    return always(input.is_named("past") ? chosen.past_length() : chosen.tokens_length());
  const int64_t bound = std::min(rows, int64_t{1} << std::min(element_bits(input.element) - 1, 32));
  return [&random, bound](size_t) { return static_cast<double>(random() % bound); };
}

}  // namespace

Feed make_up_inputs(const Model& model, const Inference& shapes) {
  const std::vector<InputToFeed> inputs = inputs_to_feed(model, shapes);
  const SizeChooser chosen(inputs, shapes.implied_sizes);
  std::vector<std::string> sizes;
  for (const auto& [symbol, size] : chosen.sizes()) sizes.push_back(fmt::format("{}={}", symbol, size));
  Feed feed{
      .origin = sizes.empty() ? "made-up inputs" : fmt::format("made-up inputs ({})", fmt::join(sizes, ", ")),
      .is_made_up = true};
  std::mt19937_64 random(0);  // every run is to get the same inputs
  for (const InputToFeed& input : inputs) {
    Array& array = feed.arrays[input.name] = {.element = input.element};
    for (const Dim& dim : input.shape) array.dims.push_back(chosen.evaluate(dim));
    const int64_t count = product({array.dims.begin(), array.dims.end()}).constant().value_or(INT64_MAX);
    if (count > kMaxElementsMadeUp || std::ranges::any_of(array.dims, [](int64_t dim) { return dim < 0; }))
      fail<PlanError>(
          "cannot make up the input '{}' as {}; give sizes with --dim, or real inputs with --inputs",
          input.name, array.describe());
    const auto value_at = values_for(
        input, chosen, is_integer(input.element) ? table_rows(model, shapes, input.id) : 0, random);
    for (int64_t index = 0; index < count; ++index) array.push_back(value_at(index));
  }
  return feed;
}

}  // namespace onnxsplit
