#include "verify/made_up_inputs.h"

#include <array>

#include "base/messages.h"
#include "verify/input_values.h"

namespace onnxsplit {
namespace {

struct FeedRecipe {
  AxisSizes sizes;
  bool is_searched = true;
};

/// Inference cannot see every rule, such as one inside an If, so the runtime has the last word. The first
/// recipe is used twice, with other values, since a Log or a Sqrt makes NaN of negative ones.
constexpr auto kRecipes = std::to_array<FeedRecipe>({{},
                                                     {},
                                                     {.is_searched = false},
                                                     {.sizes = {.batch = 1}},
                                                     {.sizes = {.batch = 1, .length = 512, .side = 224}},
                                                     {.sizes = {.batch = 1, .length = 256, .side = 256}},
                                                     {.sizes = {.batch = 1, .length = 1, .side = 32}},
                                                     {.sizes = {.batch = 1, .length = 16, .side = 128}},
                                                     {.sizes = {.batch = 1, .length = 128, .side = 384}},
                                                     {.sizes = {.batch = 1, .length = 1024, .side = 512}},
                                                     {.sizes = {.batch = 1, .length = 80, .side = 640}},
                                                     {.sizes = {.batch = 2, .length = 2, .side = 2}},
                                                     {.sizes = {.batch = 8, .length = 8, .side = 8}}});
constexpr size_t kUsesOfFirstRecipe = 2;

Feed feed_of(Arrays arrays, const DimSizes& sizes) {
  std::vector<std::string> pairs;
  for (const auto& [symbol, size] : sizes) pairs.push_back(fmt::format("{}={}", symbol, size));
  return {
      .origin = pairs.empty() ? "made-up inputs" : fmt::format("made-up inputs ({})", fmt::join(pairs, ", ")),
      .arrays = std::move(arrays),
      .is_made_up = true};
}

}  // namespace

MadeUpInputs::MadeUpInputs(const Model& model, const Inference& shapes, DimSizes fixed)
    : model_(model),
      shapes_(shapes),
      inputs_(inputs_to_feed(model, shapes)),
      search_(model, shapes, inputs_, std::move(fixed)) {}

std::optional<Feed> MadeUpInputs::next() {
  const bool is_first_call = attempts_ == 0;
  std::string objection;
  while (attempts_ < kRecipes.size()) {
    const size_t attempt = attempts_++;
    const FeedRecipe& recipe = kRecipes[attempt];
    const SizeGuess guess = recipe.is_searched ? search_.find(recipe.sizes)
                                               : guess_sizes(inputs_, shapes_.implied_sizes, recipe.sizes);
    if (!tried_.insert(guess.sizes).second && attempt >= kUsesOfFirstRecipe) continue;

    try {
      const Noise noise = attempt == 0 ? Noise::kNormal : Noise::kPositive;
      return feed_of(make_up_values(model_, shapes_, inputs_, guess, noise), guess.sizes);
    } catch (const PlanError& error) {
      if (objection.empty()) objection = error.what();
    }
  }
  if (is_first_call) throw PlanError(objection);
  return std::nullopt;
}

}  // namespace onnxsplit
