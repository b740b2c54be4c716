// ONNX does not say what an input means, so we go by the names that exporters share ("mask", "past") and by
// ranks. A poor guess cannot pass a wrong shard: the model then refuses the inputs.
#include "analysis/size_guess.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr int64_t kPastLength = 3;
constexpr int64_t kTextLength = 5;
constexpr int64_t kImageSide = 64;
constexpr int64_t kSignalLength = 512;

bool holds_tokens(const InputToFeed& input) {
  return is_integer(input.element) && input.shape.size() == 2 && !input.is_named("mask") &&
         !input.is_named("len");
}

/// As in [layers, batch, hidden], the state of an LSTM or a GRU.
bool is_recurrent_state(const InputToFeed& input) {
  const bool has_its_shape =
      input.shape.size() == 3 && input.shape[0].constant() && input.shape[2].constant();
  const bool has_its_name = input.is_named("state") || input.name == "h" || input.name == "c" ||
                            input.name == "h0" || input.name == "c0";
  return has_its_shape && has_its_name && !input.is_named("hidden_states");
}

/// Chooses a size for each symbol, such that a mask is as long as the cache and the new tokens together.
class SizeChooser {
 public:
  SizeChooser(const std::vector<InputToFeed>& inputs, DimSizes settled)
      : inputs_(inputs), sizes_(std::move(settled)) {}

  SizeGuess choose_all(AxisSizes wanted) {
    const bool has_cache = std::ranges::any_of(inputs_, &InputToFeed::is_cache);
    const int64_t usual_batch = has_cache ? 1 : 2;  // some attention ops take a cache only with a batch of 1
    choose_batch(wanted.batch > 0 ? wanted.batch : usual_batch);

    const Dim length = tokens_axis();
    if (wanted.length > 0) choose(length, wanted.length);
    const int64_t past_length = has_cache ? fit_cache(length) : 0;

    const int64_t usual_length = takes_text() ? kTextLength : kSignalLength;
    const int64_t other_length = wanted.length > 0 ? wanted.length : usual_length;
    const int64_t side = wanted.side > 0 ? wanted.side : kImageSide;
    for (const InputToFeed& input : inputs_)
      for (const Dim& dim : input.shape) choose(dim, input.shape.size() > 3 ? side : other_length);

    return {.sizes = sizes_, .past_length = past_length, .tokens_length = evaluate(length)};
  }

 private:
  /// -1 while one of its symbols has no size.
  [[nodiscard]] int64_t evaluate(const Dim& dim) const { return size_under(sizes_, dim).value_or(-1); }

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

  /// An integer of one element is a setting, such as a sample rate.
  [[nodiscard]] bool takes_text() const {
    return std::ranges::any_of(inputs_, [](const InputToFeed& input) {
      return (is_integer(input.element) || input.element == TensorProto::STRING) && product(input.shape) != 1;
    });
  }

  void choose_batch(int64_t batch) {
    for (const InputToFeed& input : inputs_)
      if (input.shape.size() > 1) choose(input.shape.front(), batch);

    const Shape& first = inputs_.empty() ? Shape() : inputs_.front().shape;
    const int64_t first_batch = first.size() > 1 ? evaluate(first.front()) : batch;
    for (const InputToFeed& input : inputs_)
      if (is_recurrent_state(input)) choose(input.shape[1], first_batch);
  }

  /// The axis along which the new tokens, or their embeddings, lie.
  [[nodiscard]] Dim tokens_axis() const {
    auto sequence = std::ranges::find_if(inputs_, holds_tokens);
    if (sequence == inputs_.end())
      sequence = std::ranges::find_if(inputs_, [](const InputToFeed& input) {
        return input.shape.size() == 3 && !input.is_cache() && !is_recurrent_state(input);
      });
    return sequence != inputs_.end() ? sequence->shape[1] : Dim(1);
  }

  /// Returns the number of tokens in the cache.
  int64_t fit_cache(const Dim& length) {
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

    for (const InputToFeed& input : inputs_)
      if (input.is_cache()) choose(input.shape[input.shape.size() - 2], kTextLength);
    return evaluate(total) >= 0 ? std::max<int64_t>(0, evaluate(total) - evaluate(length)) : evaluate(past);
  }

  const std::vector<InputToFeed>& inputs_;
  DimSizes sizes_;
};

}  // namespace

bool InputToFeed::is_named(std::string_view part) const { return absl::StrContainsIgnoreCase(name, part); }

std::vector<InputToFeed> inputs_to_feed(const Model& model, const Inference& shapes) {
  std::vector<InputToFeed> inputs;
  for (const ValueId id : model.graph.inputs) {
    if (model.graph.values[id].has_weight()) continue;
    const Type& type = shapes.types[id];
    const bool has_plain_elements = is_real(type.element) || is_integer(type.element) ||
                                    type.element == TensorProto::BOOL || type.element == TensorProto::STRING;
    const std::string declared = describe_type(describe_tensor("", shapes.symbols.spell(type)));
    if (type.container != Container::kTensor)
      fail<PlanError>("verify can feed only tensors, and the input '{}' is {}; use {}",
                      model.graph.values[id].name, declared, command("prove"));
    if (!type.shape || !has_plain_elements)
      fail<PlanError>("cannot make up the input '{}', which is {}; give real inputs with {}",
                      model.graph.values[id].name, declared, option("inputs"));
    inputs.push_back({.id = id, .name = model.graph.name(id), .element = type.element, .shape = *type.shape});
  }
  return inputs;
}

SizeGuess guess_sizes(const std::vector<InputToFeed>& inputs, DimSizes settled, AxisSizes wanted) {
  return SizeChooser(inputs, std::move(settled)).choose_all(wanted);
}

std::optional<int64_t> size_under(const DimSizes& sizes, const Dim& dim) {
  if (dim.constant()) return dim.constant();
  const auto size_of = [&](const Dim& symbol) {
    const auto found = sizes.find(symbol.text());
    return found != sizes.end() ? Dim(found->second) : Dim();
  };
  return substitute(dim, size_of).constant();
}

}  // namespace onnxsplit
