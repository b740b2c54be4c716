#include "verify/layer_findings.h"

#include <algorithm>

namespace onnxsplit {

bool LayerFindings::add(const LayerComparison& layer) {
  const auto [entry, is_new] = index_of_.try_emplace(layer.name, layers_.size());
  LayerComparison& known = is_new ? layers_.emplace_back(layer) : layers_[entry->second];
  known.snr_db = std::min(known.snr_db, layer.snr_db);
  known.own_snr_db = std::min(known.own_snr_db, layer.own_snr_db);
  known.max_error = std::max(known.max_error, layer.max_error);

  if (layer.own_snr_db >= worst_.own_snr_db) return false;
  worst_ = layer;
  return true;
}

void LayerFindings::keep_worst(std::string extract_command, RuntimeValues inputs) {
  extract_command_ = std::move(extract_command);
  worst_inputs_ = std::move(inputs);
}

void LayerFindings::report(const fs::path& save_inputs, VerifyReport& report) const {
  report.layers = layers_;
  report.worst_layer = worst_.name;
  report.extract_command = extract_command_;
  if (save_inputs.empty() || worst_.name.empty()) return;

  std::vector<std::string> names;
  for (const auto& [name, value] : worst_inputs_) names.push_back(name);
  save_values(save_inputs / "worst_layer.npz", names, worst_inputs_);
}

}  // namespace onnxsplit
