#pragma once

#include <map>
#include <string>

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// By the name of each piece: that of the weight that it is a part of.
using PieceOrigins = std::map<std::string, std::string>;

/// A weight of `Settings::divided` cannot have pieces that small. The message names it and its reader.
class CannotDivide : public PlanError {
 public:
  using PlanError::PlanError;
};

/// Divides each weight that is larger than the settings allow, and has its readers work a piece at a time.
/// The model's results stay the same, bit for bit. Throws a PlanError if a weight cannot be made to fit.
PieceOrigins divide_weights(Model& model, const Settings& settings, const Observer& observer);

}  // namespace onnxsplit
