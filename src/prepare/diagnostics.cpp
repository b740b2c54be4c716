#include "prepare/diagnostics.h"

#include <set>

namespace onnxsplit {

Observer warning_once(Observer observer) {
  if (!observer.warning) return observer;
  observer.warning = [tell = observer.warning,
                      told = std::make_shared<std::set<std::string>>()](const std::string& text) {
    if (told->insert(text).second) tell(text);
  };
  return observer;
}

HeldWarnings::HeldWarnings(const Observer& told) : told_(told), holding_(told) {
  holding_.warning = [held = held_](const std::string& text) { held->push_back(text); };
}

void HeldWarnings::tell() const {
  for (const std::string& text : *held_) warn(told_, text);
}

void warn_if_newer(const Model& model, const Observer& observer) {
  const int opset = opset_version(model.proto->opset_import(), "");
  if (const Versions known = versions(); opset > known.highest_opset)
    warn(observer,
         fmt::format("the model's opset {} is newer than the {} of ONNX {}, so its ops are taken to work as "
                     "in opset {}; check the result with {}",
                     opset, known.highest_opset, known.onnx, known.highest_opset, command("verify")));
}

void report_analysis(const ModelAnalysis& analysis, const Observer& observer) {
  warn_if_newer(analysis.model, observer);
  if (const std::vector<std::string>& invalid = analysis.shapes.invalid_nodes; !invalid.empty()) {
    if (!analysis.dims.empty())
      fail<PlanError>("with the sizes from {} or {}, {}; change those sizes", option("dim"),
                      option("variant"), invalid.front());
    warn(observer,
         invalid.front() +
             (invalid.size() > 1 ? fmt::format("; {} lists the other invalid nodes", command("check")) : ""));
  }
  if (!analysis.model.proto->training_info().empty())
    warn(observer, "the model's training_info is about the whole model, so no shard keeps it");
  for (const Block& block : analysis.layers.blocks())
    explain(observer, fmt::format("found {} in '{}', by {}", count_of(block.count, "layer"), block.name,
                                  analysis.layers.found_by));
  for (const std::string& note : analysis.layers.notes) explain(observer, "passed over " + note);
}

}  // namespace onnxsplit
