// What an input should hold follows from the nodes that read it: ids lie within their table, and words are
// those that an encoder lists. Where the graph does not tell, we go by the names that exporters share.
#include "verify/input_values.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <random>

#include "base/messages.h"
#include "model/group_query.h"

namespace onnxsplit {
namespace {

constexpr int64_t kMaxElementsMadeUp = int64_t{1} << 30;
constexpr int64_t kMaxStringsMadeUp = int64_t{1} << 24;
constexpr int64_t kSampleRate = 16'000;
/// Nearly any table has this many.
constexpr int64_t kFewestRows = 2;

using group_query::kLastTokenIndex;
using group_query::kPastKey;
using group_query::kPresentKey;
using group_query::kTotalLength;

/// A node that takes the values of an input, at one position.
struct InputUse {
  const Node* node;
  size_t position;
};

/// Follows an input through the ops that only move its values, and strings for as long as they are strings.
std::vector<InputUse> uses_of(const Model& model, const Inference& shapes, const InputToFeed& input) {
  constexpr std::array<std::string_view, 8> kKeepsValues = {"Cast",      "Identity", "Reshape", "Squeeze",
                                                            "Unsqueeze", "Flatten",  "Expand",  "Slice"};
  const auto is_text = [&](ValueId id) {
    return id != kNone && shapes.types[id].element == TensorProto::STRING;
  };

  std::set<ValueId> carriers = {input.id};
  std::vector<InputUse> uses;
  for (const Node& node : model.graph.nodes) {
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      if (!carriers.contains(node.inputs[position])) continue;
      uses.push_back({.node = &node, .position = position});
      const bool moves = position == 0 && std::ranges::count(kKeepsValues, node.op) > 0;
      for (const ValueId output : node.outputs)
        if (output != kNone && (moves || (is_text(input.id) && is_text(output)))) carriers.insert(output);
    }
  }
  return uses;
}

/// The words that the encoders among these list, or that they are compared with.
std::vector<std::string> known_words(const Inference& shapes, const std::vector<InputUse>& uses) {
  std::vector<std::string> words;
  const auto add = [&](const auto& more) { words.insert(words.end(), more.begin(), more.end()); };
  for (const auto& [node, position] : uses) {
    for (const char* name : {"keys_strings", "cats_strings", "classes_strings", "pool_strings"})
      if (const onnx::AttributeProto* list = node->attribute(name)) add(list->strings());
    if (const onnx::AttributeProto* keys = node->attribute("keys_tensor")) add(keys->t().string_data());
    for (const ValueId id : node->reads)
      if (node->is("Equal") && shapes.types[id].constant != nullptr)
        add(shapes.types[id].constant->string_data());
  }
  if (words.empty()) words = {"1", "2", "3", "42"};  // these can be cast to numbers, too
  return words;
}

std::vector<int64_t> known_categories(const std::vector<InputUse>& uses) {
  for (const auto& [node, position] : uses)
    for (const char* name : {"keys_int64s", "cats_int64s"})
      if (const onnx::AttributeProto* list = node->attribute(name))
        return {list->ints().begin(), list->ints().end()};
  return {};
}

/// The rows of the smallest table that an input indexes.
int64_t table_rows(const Inference& shapes, const std::vector<InputUse>& uses) {
  int64_t rows = INT64_MAX;
  for (const InputUse& use : uses) {
    const Node& node = *use.node;
    const auto look_up = [&](size_t index, size_t table) {
      if (use.position != index || !node.has_input(table)) return;
      const Shape shape = shapes.types[node.inputs[table]].shape.value_or(Shape());
      if (!shape.empty()) rows = std::min(rows, shape.front().constant().value_or(kFewestRows));
    };
    if (node.is("Gather") || node.op == "GatherBlockQuantized") look_up(1, 0);
    if (node.op.ends_with("EmbedLayerNormalization")) {
      look_up(0, 2);
      look_up(1, 4);
    }
  }
  return rows == INT64_MAX ? kFewestRows : std::max<int64_t>(rows, 1);
}

/// Whether the cache is one buffer, which the new tokens have to fit into.
bool has_one_buffer(const Model& model, const Node& attention) {
  if (attention.outputs.size() <= kPresentKey || attention.outputs[kPresentKey] == kNone ||
      attention.inputs[kPastKey] == kNone)
    return false;
  const onnx::ValueInfoProto* past = model.graph.values[attention.inputs[kPastKey]].input;
  const onnx::ValueInfoProto* present = model.graph.values[attention.outputs[kPresentKey]].output;
  return past != nullptr && present != nullptr &&
         describe_tensor("", past->type()).shape == describe_tensor("", present->type()).shape;
}

/// The value of an integer input that is a length or a rate.
std::optional<int64_t> setting_for(const Model& model, const InputToFeed& input,
                                   const std::vector<InputUse>& uses, const SizeGuess& guess) {
  const int64_t total = guess.past_length + guess.tokens_length;
  for (const auto& [node, position] : uses) {
    if (!group_query::is_attention(*node) || (position != kLastTokenIndex && position != kTotalLength))
      continue;
    const int64_t length =
        has_one_buffer(model, *node) ? std::max(guess.past_length, guess.tokens_length) : total;
    return position == kTotalLength ? length : length - 1;
  }

  if (input.name == "sr" || (input.is_named("sampl") && input.is_named("rate"))) return kSampleRate;
  if (!input.is_named("len") || input.shape.size() > 1) return std::nullopt;
  if (input.is_named("past")) return guess.past_length;
  return input.is_named("total") ? total : guess.tokens_length;
}

/// The value for each index of an input.
using Values = std::function<double(size_t)>;

Values always(int64_t value) {
  return [value](size_t) { return static_cast<double>(value); };
}

class ValueMaker {
 public:
  ValueMaker(const Model& model, const Inference& shapes, const SizeGuess& guess, Noise noise)
      : model_(model), shapes_(shapes), guess_(guess), noise_(noise) {}

  Array make(const InputToFeed& input) {
    Array array{.element = input.element};
    for (const Dim& dim : input.shape) array.dims.push_back(size_under(guess_.sizes, dim).value_or(-1));
    const bool is_text = input.element == TensorProto::STRING;
    const int64_t count = product({array.dims.begin(), array.dims.end()}).constant().value_or(INT64_MAX);
    if (count > (is_text ? kMaxStringsMadeUp : kMaxElementsMadeUp) ||
        std::ranges::any_of(array.dims, [](int64_t dim) { return dim < 0; }))
      fail<PlanError>("cannot make up the input '{}' as {}; give sizes with {}, or real inputs with {}",
                      input.name, array.describe(), option("dim"), option("inputs"));

    if (is_text) {
      const std::vector<std::string> words = known_words(shapes_, uses_of(model_, shapes_, input));
      for (int64_t index = 0; index < count; ++index)
        array.strings.push_back(words[random_() % words.size()]);
      return array;
    }
    const Values value_at = numbers_for(input, array.dims);
    for (int64_t index = 0; index < count; ++index) array.push_back(value_at(index));
    return array;
  }

 private:
  Values numbers_for(const InputToFeed& input, const std::vector<int64_t>& dims) {
    if (input.is_named("mask") || input.element == TensorProto::BOOL) return always(1);
    if (!is_real(input.element)) return integers_for(input, dims);

    const bool is_setting = product(input.shape).constant().value_or(INT64_MAX) <= 4 && dims.size() < 2;
    if (is_setting) return always(1);  // a speed, or scales
    if (noise_ == Noise::kPositive) return [this](size_t) { return uniform(); };
    return [this](size_t) { return nearly_normal(); };
  }

  // Each standard library has distributions of its own, and every system is to get the same inputs.
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  double nearly_normal() {
    double sum = -2;
    for (int draw = 0; draw < 4; ++draw) sum += uniform();
    return sum * std::numbers::sqrt3;
  }

  Values integers_for(const InputToFeed& input, const std::vector<int64_t>& dims) {
    if (input.is_named("position")) {
      return [length = dims.empty() ? 1 : dims.back(), past = guess_.past_length](size_t index) {
        return static_cast<double>(past + (index % length));
      };
    }

    const std::vector<InputUse> uses = uses_of(model_, shapes_, input);
    if (const std::optional<int64_t> setting = setting_for(model_, input, uses, guess_))
      return always(*setting);
    if (const std::vector<int64_t> keys = known_categories(uses); !keys.empty())
      return [this, keys](size_t) { return static_cast<double>(keys[random_() % keys.size()]); };

    const int64_t largest_of_type = int64_t{1} << std::min(element_bits(input.element) - 1, 32);
    const int64_t bound = std::min(table_rows(shapes_, uses), largest_of_type);
    return [this, bound](size_t) { return static_cast<double>(random_() % bound); };
  }

  const Model& model_;
  const Inference& shapes_;
  const SizeGuess& guess_;
  Noise noise_;
  std::mt19937_64 random_{0};  // every run is to get the same inputs
};

}  // namespace

Arrays make_up_values(const Model& model, const Inference& shapes, const std::vector<InputToFeed>& inputs,
                      const SizeGuess& guess, Noise noise) {
  ValueMaker maker(model, shapes, guess, noise);
  Arrays arrays;
  for (const InputToFeed& input : inputs) arrays[input.name] = maker.make(input);
  return arrays;
}

}  // namespace onnxsplit
