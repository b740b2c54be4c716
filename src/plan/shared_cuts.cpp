// Variants that differ only in sizes have the same nodes, and each node goes to the same shard in all of
// them. A fixed input may choose another branch of an If, with other nodes. Such variants share their cuts if
// they have the same layers, and if each tensor at which a shard starts inside a layer is in both.
#include "plan/shared_cuts.h"

#include <algorithm>
#include <set>

#include "analysis/placement.h"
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

size_t section_at(const ModelAnalysis& analysis, size_t position) {
  const std::vector<StepRange>& sections = analysis.timeline.named_sections;
  return std::ranges::upper_bound(sections, position, {}, &StepRange::end) - sections.begin();
}

/// The start of the same section, or the step in it that makes the same tensor.
std::optional<size_t> same_place(const ModelAnalysis& from, size_t position, const ModelAnalysis& to) {
  const size_t section = section_at(from, position);
  const StepRange& twin = to.timeline.named_sections.at(section);
  if (position == from.timeline.named_sections[section].begin && !twin.empty()) return twin.begin;

  const std::optional<size_t> there = position_of_maker(to, tensor_at(from, position));
  return there && *there >= twin.begin && *there < twin.end ? there : std::nullopt;
}

std::set<uint32_t> shards_of_layer(const ModelAnalysis& analysis, const Placement& placement, size_t layer) {
  std::set<uint32_t> shards;
  for (const StepId step : analysis.timeline.steps(analysis.timeline.layer(layer)))
    shards.insert(placement.shard_of[step]);
  return shards;
}

}  // namespace

Positions share_places(ModelAnalysis& first, const ModelAnalysis& other) {
  const bool has_same_layers = first.layers.names() == other.layers.names();
  Positions places = {0};
  for (size_t position = 1; position < first.timeline.order.size(); ++position) {
    size_t there = position;
    if (&first != &other) there = has_same_layers ? same_place(first, position, other).value_or(0) : 0;
    if (there <= places.back()) first.is_joined[position] = true;
    places.push_back(std::max(there, places.back()));
  }
  places.push_back(other.timeline.order.size());
  return places;
}

void require_same_layers(const ModelAnalysis& from, const ModelAnalysis& to) {
  const auto describe = [](const Layers& layers) {
    return layers.list.empty() ? "no layers" : fmt::format("the layers {}", name_range(layers.names()));
  };
  if (from.layers.names() != to.layers.names())
    fail<PlanError>("one has {} and the other has {}; split each by itself, with {}", describe(from.layers),
                    describe(to.layers), option("fix-input"));
}

Placement follow_placement(const ModelAnalysis& from, const Placement& placement, const ModelAnalysis& to,
                           const Observer& observer) {
  if (&from == &to || have_same_steps(from, to)) return placement;
  if (placement.shards == 1) return {.shard_of = std::vector<uint32_t>(to.flow.steps.size()), .shards = 1};

  require_same_layers(from, to);
  Assignments assignments = placement.used;
  for (auto& [tensor, shard] : assignments.starts) {
    const size_t position = position_of_maker(from, tensor).value_or(0);
    const std::optional<size_t> there = same_place(from, position, to);
    if (!there)
      fail<PlanError>(
          "shard {} starts in {} at '{}', which only one of them computes there; cut between layers, as {} "
          "does without {}",
          shard, describe_section(from, section_at(from, position)), tensor, option("num-splits"),
          option("balance"));
    tensor = tensor_at(to, *there);
  }

  Placement followed = apply_assignments(to, assignments, observer);
  for (size_t layer = 0; layer < to.layers.list.size(); ++layer)
    if (shards_of_layer(from, placement, layer) != shards_of_layer(to, followed, layer))
      fail<PlanError>("'{}' would be in other shards in each; cut between layers, as {} does without {}",
                      to.layers.list[layer].name, option("num-splits"), option("balance"));
  return followed;
}

Placement follow_by_names(const ModelAnalysis& from, const Placement& placement, const ModelAnalysis& to) {
  if (&from == &to) return placement;
  std::vector<uint32_t> slots(to.flow.steps.size(), kNone);
  for (size_t position = 0; position < slots.size(); ++position)
    if (const std::optional<size_t> twin = position_of_maker(from, tensor_at(to, position)))
      slots[to.timeline.order[position]] = placement.shard_of[from.timeline.order[*twin]];

  const std::vector<uint32_t> earliest = earliest_slots(to.flow, slots);
  for (StepId step = 0; step < slots.size(); ++step)
    if (slots[step] != kNone) slots[step] = earliest[step];
  Placement followed{.shard_of = place_steps(to.model, to.flow, to.traffic, slots, placement.shards),
                     .shards = placement.shards};

  if (std::set(followed.shard_of.begin(), followed.shard_of.end()).size() < followed.shards)
    fail<PlanError>(
        "a shard of the first would be empty in the other, which needs no such nodes; split each by itself, "
        "with {}",
        option("dim"));
  return followed;
}

}  // namespace onnxsplit
