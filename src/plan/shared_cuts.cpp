// Variants that differ only in sizes have the same nodes, and each node goes to the same shard in all of
// them. A fixed input may choose another branch of an If, with other nodes. Such variants share their cuts if
// they have the same layers, and if each tensor at which a shard starts inside a layer is in both.
#include "plan/shared_cuts.h"

#include <algorithm>
#include <set>

#include "base/messages.h"

namespace onnxsplit {
namespace {

bool have_same_steps(const ModelAnalysis& a, const ModelAnalysis& b) {
  if (a.flow.steps.size() != b.flow.steps.size()) return false;
  for (StepId step = 0; step < a.flow.steps.size(); ++step) {
    const onnx::NodeProto& ours = *a.node_of(step).proto;
    const onnx::NodeProto& theirs = *b.node_of(step).proto;
    if (ours.op_type() != theirs.op_type() || !std::ranges::equal(ours.output(), theirs.output()) ||
        a.flow.steps[step].before != b.flow.steps[step].before)
      return false;
  }
  return true;
}

/// The position in the timeline of the step that makes a tensor.
std::optional<size_t> position_of_maker(const ModelAnalysis& analysis, const std::string& tensor) {
  const ValueId value = analysis.model.graph.find(tensor);
  const StepId maker = value == kNone ? kNone : producer_step(analysis.model, analysis.flow, value);
  return maker == kNone ? std::nullopt : std::optional(analysis.timeline.position[maker]);
}

std::string describe_section(const ModelAnalysis& analysis, size_t section) {
  const std::vector<Layer>& layers = analysis.layers.list;
  if (layers.empty()) return "the model";
  if (section == 0) return "the embeddings";
  return section > layers.size() ? "the head" : fmt::format("'{}'", layers[section - 1].name);
}

std::string translate_start(const ModelAnalysis& from, const std::string& tensor, size_t shard,
                            const ModelAnalysis& to) {
  const size_t position = position_of_maker(from, tensor).value_or(0);
  const std::vector<StepRange>& sections = from.timeline.named_sections;
  const size_t section = std::ranges::upper_bound(sections, position, {}, &StepRange::end) - sections.begin();
  const StepRange& twin = to.timeline.named_sections.at(section);
  if (position == sections[section].begin && !twin.empty()) return tensor_at(to, twin.begin);

  const std::optional<size_t> there = position_of_maker(to, tensor);
  if (!there || *there < twin.begin || *there >= twin.end)
    fail<PlanError>(
        "shard {} starts in {} at '{}', which only one of them computes there; cut between layers, as {} "
        "does without {}",
        shard, describe_section(from, section), tensor, option("num-splits"), option("balance"));
  return tensor;
}

std::set<uint32_t> shards_of_layer(const ModelAnalysis& analysis, const Placement& placement, size_t layer) {
  std::set<uint32_t> shards;
  for (const StepId step : analysis.timeline.steps(analysis.timeline.layer(layer)))
    shards.insert(placement.shard_of[step]);
  return shards;
}

}  // namespace

Assignments translate_assignments(const ModelAnalysis& from, Assignments assignments,
                                  const ModelAnalysis& to) {
  if (from.layers.names() != to.layers.names()) {
    const auto describe = [](const Layers& layers) {
      return layers.list.empty() ? "no layers" : fmt::format("the layers {}", name_range(layers.names()));
    };
    fail<PlanError>("one has {} and the other has {}; split each by itself, with {}", describe(from.layers),
                    describe(to.layers), option("fix-input"));
  }
  for (auto& [tensor, shard] : assignments.starts) tensor = translate_start(from, tensor, shard, to);
  return assignments;
}

Placement follow_placement(const ModelAnalysis& from, const Placement& placement, const ModelAnalysis& to,
                           const Observer& observer) {
  if (have_same_steps(from, to)) return placement;
  if (placement.shards == 1) return {.shard_of = std::vector<uint32_t>(to.flow.steps.size()), .shards = 1};

  Placement followed = apply_assignments(to, translate_assignments(from, placement.used, to), observer);
  for (size_t layer = 0; layer < to.layers.list.size(); ++layer)
    if (shards_of_layer(from, placement, layer) != shards_of_layer(to, followed, layer))
      fail<PlanError>("'{}' would be in other shards in each; cut between layers, as {} does without {}",
                      to.layers.list[layer].name, option("num-splits"), option("balance"));
  return followed;
}

}  // namespace onnxsplit
