// Which steps does a user mean by a module? The timeline gives every step to some layer, so that a cut may
// fall between any two layers. Its sections therefore hold more than the layers' own steps:
//
//   | stages.0.blocks.1 | stages.0.sampler   stages.1.blocks.0 |
//
// Names alone give too little, since an optimizer drops some, and a weight names only the step that reads it.
// So we start from the steps that are named for the module, and spread to the nameless ones that lie between
// those or in the sections of its layers. A step that is named for another module stops the spread.
#include "analysis/module_steps.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <functional>

#include "layers/paths.h"

namespace onnxsplit {
namespace {

enum class NamedFor : uint8_t { kNothing, kModule, kOther };

/// What one kind of evidence says of a step.
struct StepName {
  std::string path;
  bool is_inside = false;
  bool is_sure = false;  ///< it starts with a slash, or is from metadata: surely a module's path
};

bool is_inside_module(std::string_view path, std::string_view module) {
  return path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.');
}

/// "Relu_3" and "input.12" name no module.
bool looks_like_path(std::string_view path) {
  const size_t dot = path.rfind('.');
  return dot != std::string_view::npos && !is_number(path.substr(dot + 1));
}

class ModuleFinder {
 public:
  ModuleFinder(const ModelAnalysis& analysis, std::string module)
      : analysis_(analysis),
        steps_(analysis.flow.steps),
        module_(std::move(module)),
        named_(steps_.size(), NamedFor::kNothing),
        in_own_layer_(steps_.size()) {
    for (size_t layer = 0; layer < analysis.layers.list.size(); ++layer) {
      const std::string name = dotted(analysis.layers.list[layer].name);
      layer_names_.insert(name);
      holds_layer_.push_back(is_inside_module(name, module_));
      if (!holds_layer_.back()) continue;
      for (const StepId step : analysis.timeline.steps(analysis.timeline.layer(layer)))
        in_own_layer_[step] = true;
    }
    if (std::ranges::count(holds_layer_, true) == 0) layer_names_.clear();
  }

  std::vector<StepId> find() {
    // Where two kinds of evidence disagree, the one that found the layers is right.
    auto evidences = kNamedEvidence;
    std::ranges::stable_partition(
        evidences, [&](Evidence evidence) { return evidence_name(evidence) == analysis_.layers.found_by; });
    for (const Evidence evidence : evidences) read_names(evidence);

    std::vector<bool> is_own = marked([&](StepId id) { return is_named_for_module(id); });
    if (std::ranges::count(is_own, true) > 0)
      spread(is_own);
    else  // layers that were found by structure, or a module that only quantizes
      is_own = marked([&](StepId id) { return in_own_layer_[id] || named_[id] == NamedFor::kModule; });

    std::vector<StepId> found;
    for (StepId id = 0; id < steps_.size(); ++id)
      if (is_own[id]) found.push_back(id);
    return found;
  }

 private:
  [[nodiscard]] std::vector<bool> marked(const std::function<bool(StepId)>& holds) const {
    std::vector<bool> marks(steps_.size());
    for (StepId id = 0; id < steps_.size(); ++id) marks[id] = holds(id);
    return marks;
  }

  /// A QuantizeLinear goes with the step that it follows, whatever its name.
  [[nodiscard]] bool is_named_for_module(StepId id) const {
    return named_[id] == NamedFor::kModule && steps_[id].stays_with == kNone;
  }

  [[nodiscard]] StepName name_of(StepId id, Evidence evidence) const {
    const onnx::NodeProto& node = *analysis_.node_of(id).proto;
    StepName name{.path = path_of(analysis_.model, analysis_.flow, steps_[id], evidence)};
    name.is_inside = is_inside_module(name.path, module_);
    if (evidence == Evidence::kNodeMetadata) name.is_sure = has_name_scopes(node);
    if (evidence != Evidence::kNodeNames) return name;

    // A fusion may give a node any name, but its output keeps that of the last node.
    name.is_sure = node.name().starts_with('/') || node.output(0).starts_with('/');
    if (name.is_sure && !node.name().starts_with('/') && !name.is_inside)
      name.path = without_repeats(node.output(0));
    name.is_inside = is_inside_module(name.path, module_) || is_inside_module(dotted(node.name()), module_);
    return name;
  }

  /// Evidence that never mentions the module may spell it in another way, and so says nothing.
  void read_names(Evidence evidence) {
    std::vector<StepName> names;
    names.reserve(steps_.size());
    for (StepId id = 0; id < steps_.size(); ++id) names.push_back(name_of(id, evidence));
    const auto sample = std::ranges::find_if(names, &StepName::is_inside);
    if (sample == names.end()) return;

    for (StepId id = 0; id < steps_.size(); ++id) {
      const StepName& name = names[id];
      const bool is_path = sample->is_sure ? name.is_sure : looks_like_path(name.path);
      if (named_[id] != NamedFor::kNothing || !(name.is_inside || is_path)) continue;
      const bool is_own = names_a_layer(name.path) ? runs_in_own_layer(id, name) : name.is_inside;
      named_[id] = is_own ? NamedFor::kModule : NamedFor::kOther;
    }
  }

  [[nodiscard]] bool names_a_layer(std::string_view path) const {
    for (size_t end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('.', end - 1))
      if (layer_names_.contains(path.substr(0, end))) return true;
    return false;
  }

  /// An optimizer that merges equal nodes may leave one layer's name on a node of another. So the timeline
  /// decides among the layers, and a name counts only just before the first and after the last.
  [[nodiscard]] bool runs_in_own_layer(StepId id, const StepName& name) const {
    const Timeline& timeline = analysis_.timeline;
    if (timeline.position[id] < timeline.embeddings().end) return name.is_inside && holds_layer_.front();
    if (timeline.position[id] >= timeline.head().begin) return name.is_inside && holds_layer_.back();
    return in_own_layer_[id];
  }

  /// Also marks each step that reads the data of a marked one, at any distance.
  [[nodiscard]] std::vector<bool> with_later(std::vector<bool> marks) const {
    for (StepId id = 0; id < steps_.size(); ++id)
      if (marks[id] && !analysis_.traffic.is_shape_operand[id])
        for (const StepId reader : steps_[id].after) marks[reader] = true;
    return marks;
  }

  /// Likewise for the steps whose data a marked one reads.
  [[nodiscard]] std::vector<bool> with_earlier(std::vector<bool> marks) const {
    for (auto id = static_cast<StepId>(steps_.size()); id-- > 0;)
      if (marks[id] && !analysis_.traffic.is_shape_operand[id])
        for (const StepId maker : steps_[id].before) marks[maker] = true;
    return marks;
  }

  /// By step: whether it belongs to the module if it is linked to it.
  [[nodiscard]] std::vector<bool> may_belong(const std::vector<bool>& is_named) const {
    const std::vector<bool> follows = with_later(is_named);
    const std::vector<bool> precedes = with_earlier(is_named);
    const auto is_other = [&](StepId id) {
      return named_[id] == NamedFor::kOther && steps_[id].stays_with == kNone;
    };
    const std::vector<bool> is_too_late =
        with_later(marked([&](StepId id) { return is_other(id) && follows[id] && !precedes[id]; }));
    const std::vector<bool> is_too_early =
        with_earlier(marked([&](StepId id) { return is_other(id) && precedes[id] && !follows[id]; }));

    std::vector<bool> may(steps_.size());
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (steps_[id].stays_with != kNone)
        may[id] = may[steps_[id].stays_with];
      else if (follows[id] && precedes[id])
        may[id] = in_own_layer_[id] || !is_other(id);
      else
        may[id] = in_own_layer_[id] && !is_other(id) && !is_too_late[id] && !is_too_early[id];
    }
    return may;
  }

  void spread(std::vector<bool>& is_own) const {
    const std::vector<bool> may = may_belong(is_own);
    std::vector<StepId> pending;
    for (StepId id = 0; id < steps_.size(); ++id)
      if (is_own[id]) pending.push_back(id);

    while (!pending.empty()) {
      const Step& step = steps_[pending.back()];
      pending.pop_back();
      for (const Ids* neighbours : {&step.before, &step.after}) {
        for (const StepId next : *neighbours) {
          if (is_own[next] || !may[next]) continue;
          is_own[next] = true;
          pending.push_back(next);
        }
      }
    }
  }

  const ModelAnalysis& analysis_;
  const std::vector<Step>& steps_;
  std::string module_;
  std::vector<NamedFor> named_;     // by step
  std::vector<bool> in_own_layer_;  // by step: it is in the section of a layer that the module holds
  std::vector<bool> holds_layer_;   // by layer
  absl::flat_hash_set<std::string> layer_names_;  // of all layers, unless the module holds none
};

}  // namespace

std::vector<StepId> steps_of_module(const ModelAnalysis& analysis, std::string_view name) {
  std::string module = dotted(name);
  return module.empty() ? std::vector<StepId>() : ModuleFinder(analysis, std::move(module)).find();
}

}  // namespace onnxsplit
