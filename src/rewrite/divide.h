#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// What dividing has made of a model.
struct DividedModel {
  /// By the name of each piece: that of the weight that it is a part of.
  std::map<std::string, std::string> origins;
  /// By the name of each value that was added: a number that it shares with those of the same piece.
  absl::flat_hash_map<std::string, uint32_t> groups;
  /// Quantized tables whose limit left no room for the list that keeps their ids on a GPU.
  std::vector<std::string> tables_for_cpu;
};

/// A weight of `Settings::divided` cannot have pieces that small. The message names it and its reader.
class CannotDivide : public PlanError {
 public:
  using PlanError::PlanError;
};

/// Divides each weight that is larger than the settings allow, and has its readers work a piece at a time.
/// The model's results stay the same, bit for bit. Throws a PlanError if a weight cannot be made to fit.
DividedModel divide_weights(Model& model, const Settings& settings, const Observer& observer);

void warn_of_tables_for_cpu(const DividedModel& divided, const Observer& observer);

}  // namespace onnxsplit
