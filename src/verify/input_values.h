#pragma once

#include "analysis/size_guess.h"
#include "verify/array.h"

namespace onnxsplit {

/// What the floats among the inputs hold.
enum class Noise : uint8_t { kNormal, kPositive };

/// Seeded values for each input, at the guessed sizes. Throws a PlanError for sizes that no tensor can have.
Arrays make_up_values(const Model& model, const Inference& shapes, const std::vector<InputToFeed>& inputs,
                      const SizeGuess& guess, Noise noise);

}  // namespace onnxsplit
