// A plan is stored as names, not as positions, so that people can edit it and other tools can write it:
//
//   names    model.layers.3 = 1    a layer, or any module; the longest dotted prefix of a step's path wins
//   starts   /mlp/Add_out = 2      from the step that makes this tensor to the end of its section
//
// To apply a plan, we give each step the shard of the entry that matches it. A step that reads from a later
// shard moves there, with a warning. The embeddings and the head join their neighbours unless the plan lists
// them, and the steps that are left go where the least data crosses.
//
// Our own cuts are turned into such a plan and applied in the same way, so a manifest always repeats its
// split.
#include "plan/assignments.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <optional>

#include "analysis/placement.h"
#include "base/messages.h"
#include "layers/paths.h"
#include "plan/former_pieces.h"

namespace onnxsplit {
namespace {

struct Entry {
  std::string name;
  size_t shard = 0;
  bool is_start = false;
  size_t first_position = SIZE_MAX;  ///< of the steps that it matches
};

class Assigner {
 public:
  Assigner(const ModelAnalysis& analysis, const Layers& layers, const Timeline& timeline,
           const Assignments& assignments, const Observer& observer)
      : analysis_(analysis),
        layers_(layers),
        timeline_(timeline),
        observer_(observer),
        entry_of_(analysis.flow.steps.size()) {
    for (const auto& [name, shard] : assignments.names) entries_.push_back({.name = name, .shard = shard});
    for (const auto& [name, shard] : assignments.starts)
      entries_.push_back({.name = name, .shard = shard, .is_start = true});

    for (Entry& entry : entries_) {
      if (entry.is_start) continue;
      const Entry& first = *by_name_.try_emplace(dotted(entry.name), &entry).first->second;
      if (first.shard != entry.shard)
        fail<PlanError>("the plan puts '{}' in both shard {} and shard {}; keep one", entry.name, first.shard,
                        entry.shard);
    }
  }

  Placement apply() {
    const size_t count = count_shards();
    if (entry_of_.empty() && count == 1) return {.shards = 1};

    match_layers();
    match_names();
    apply_starts();
    report_unmatched();

    std::vector<uint32_t> slots(entry_of_.size(), kNone);
    for (StepId step = 0; step < slots.size(); ++step)
      if (entry_of_[step] != nullptr && analysis_.flow.steps[step].stays_with == kNone)
        slots[step] = entry_of_[step]->shard;
    follow_reads(slots);
    attach_ends(slots);

    Placement placement{
        .shard_of = place_steps(analysis_.model, analysis_.flow, analysis_.traffic, std::move(slots), count),
        .shards = count,
        .used = used_entries()};
    require_work_for_each(placement);
    return placement;
  }

 private:
  [[nodiscard]] size_t count_shards() const {
    std::map<size_t, const Entry*> by_shard;
    for (const Entry& entry : entries_) by_shard.try_emplace(entry.shard, &entry);
    size_t expected = 0;
    for (const auto& [shard, entry] : by_shard)
      if (shard != expected++)
        fail<PlanError>(
            "the plan skips shard {}: it goes on with '{}={}'; number the shards from 0, with no gaps",
            expected - 1, entry->name, shard);
    return std::max<size_t>(expected, 1);
  }

  /// The entry that is the longest dotted prefix of a path, or null.
  Entry* longest_match(std::string_view path) {
    for (size_t end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('.', end - 1))
      if (const auto found = by_name_.find(path.substr(0, end)); found != by_name_.end())
        return found->second;
    return nullptr;
  }

  void assign(StepId step, Entry* entry) {
    entry_of_[step] = entry;
    entry->first_position = std::min(entry->first_position, timeline_.position[step]);
  }

  void match_layers() {
    for (size_t layer = 0; layer < layers_.list.size(); ++layer) {
      const std::string& name = layers_.list[layer].name;
      Entry* entry = longest_match(name);
      if (entry == nullptr) continue;
      if (by_name_.contains(name)) layer_entries_.insert(entry);
      for (const StepId step : timeline_.steps(timeline_.named_sections[layer + 1])) assign(step, entry);
    }
  }

  /// The entry that matches a step's path by the first evidence that has one, or its node's name if that is
  /// longer.
  Entry* entry_for(StepId step) {
    Entry* by_path = nullptr;
    for (const Evidence evidence : kNamedEvidence) {
      by_path = longest_match(path_of(analysis_.model, analysis_.flow, analysis_.flow.steps[step], evidence));
      if (by_path != nullptr) break;
    }

    Entry* as_written = longest_match(dotted(analysis_.node_of(step).proto->name()));
    if (as_written == nullptr) return by_path;
    return by_path == nullptr || as_written->name.size() > by_path->name.size() ? as_written : by_path;
  }

  /// For the entries that name something other than a layer: a head, say, or a part of a layer.
  void match_names() {
    if (layer_entries_.size() == by_name_.size()) return;
    for (StepId step = 0; step < entry_of_.size(); ++step) {
      Entry* entry = entry_for(step);
      if (entry != nullptr && !layer_entries_.contains(entry)) assign(step, entry);
    }
  }

  /// Each holds from the step that makes its tensor to the end of that step's section.
  void apply_starts() {
    std::map<size_t, Entry*> starts;
    for (Entry& entry : entries_) {
      if (!entry.is_start) continue;
      entry.name = todays_piece_name(analysis_, entry.name);
      const ValueId value = analysis_.model.graph.find(entry.name);
      const StepId maker = value == kNone ? kNone : producer_step(analysis_.model, analysis_.flow, value);
      if (maker == kNone)
        fail<PlanError>(
            "the plan starts shard {} at '{}', which this model does not compute; was it made for another "
            "model?",
            entry.shard, entry.name);
      starts[timeline_.position[maker]] = &entry;
    }
    if (starts.empty()) return;

    for (const StepRange& section : timeline_.named_sections) {
      Entry* current = nullptr;
      for (size_t position = section.begin; position < section.end; ++position) {
        if (const auto start = starts.find(position); start != starts.end()) current = start->second;
        if (current != nullptr) assign(timeline_.order[position], current);
      }
    }
  }

  void report_unmatched() const {
    std::vector<std::string> unmatched;
    for (const Entry& entry : entries_)
      if (entry.first_position == SIZE_MAX && (entry.is_start || by_name_.at(dotted(entry.name)) == &entry))
        unmatched.push_back(entry.name);

    const std::vector<std::string> layers = layers_.names();
    const std::string hint = unmatched.empty() ? "" : suggest(unmatched.front(), layers);
    if (std::ranges::all_of(entry_of_, [](const Entry* entry) { return entry == nullptr; }))
      fail<PlanError>("the plan matches no node; its entries are: {}{}. The model's layers are: {}",
                      list_names(unmatched, 3), hint, list_names(layers, 3));
    if (!unmatched.empty())
      warn(observer_, fmt::format("no node matches these entries of the plan: {}", list_names(unmatched)));
  }

  /// A step cannot run before what it reads.
  void follow_reads(std::vector<uint32_t>& slots) const {
    const std::vector<uint32_t> earliest = earliest_slots(analysis_.flow, slots);
    absl::flat_hash_set<const Entry*> reported;
    for (StepId step = 0; step < slots.size(); ++step) {
      if (slots[step] == kNone || slots[step] == earliest[step]) continue;
      if (reported.insert(entry_of_[step]).second)
        warn(observer_,
             fmt::format("the plan puts '{}' in shard {}, but {} reads from shard {} and goes there",
                         entry_of_[step]->name, slots[step], describe_node(*analysis_.node_of(step).proto),
                         earliest[step]));
      slots[step] = earliest[step];
    }
  }

  /// Unless the plan lists them, the embeddings go with the first layer and the head with the last.
  void attach_ends(std::vector<uint32_t>& slots) const {
    if (layers_.list.empty()) return;
    const auto is_decided = [&](StepId step) { return slots[step] != kNone; };
    const auto attach = [&](const StepRange& end, size_t layer, uint32_t slot) {
      if (std::ranges::any_of(timeline_.steps(end), is_decided) ||
          !by_name_.contains(layers_.list[layer].name))
        return;
      for (const StepId step : timeline_.steps(end)) slots[step] = slot;
    };

    uint32_t last = 0;
    for (const uint32_t slot : slots)
      if (slot != kNone) last = std::max(last, slot);
    attach(timeline_.named_sections.back(), layers_.list.size() - 1, last);
    attach(timeline_.named_sections.front(), 0, 0);
  }

  [[nodiscard]] Assignments used_entries() const {
    std::vector<Entry> used = entries_;
    std::erase_if(used, [](const Entry& entry) { return entry.first_position == SIZE_MAX; });
    std::ranges::stable_sort(used, {}, &Entry::first_position);
    Assignments assignments;
    for (const Entry& entry : used)
      (entry.is_start ? assignments.starts : assignments.names).emplace_back(entry.name, entry.shard);
    return assignments;
  }

  void require_work_for_each(const Placement& placement) const {
    std::vector<bool> has_work(placement.shards);
    std::vector<bool> is_named(placement.shards);
    for (const uint32_t shard : placement.shard_of) has_work[shard] = true;
    for (const Entry& entry : entries_)
      is_named[entry.shard] = is_named[entry.shard] || entry.first_position != SIZE_MAX;

    for (const Entry& entry : entries_)
      if (!has_work[entry.shard] || !is_named[entry.shard])
        fail<PlanError>("the plan leaves shard {} empty: '{}' {}; change that entry", entry.shard, entry.name,
                        entry.first_position == SIZE_MAX
                            ? "matches no node" + suggest(entry.name, layers_.names())
                            : "has no node that can run there");
  }

  const ModelAnalysis& analysis_;
  const Layers& layers_;
  const Timeline& timeline_;
  const Observer& observer_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, Entry*> by_name_;
  absl::flat_hash_set<const Entry*> layer_entries_;
  std::vector<const Entry*> entry_of_;
};

size_t count_named(const Layers& layers, const absl::flat_hash_set<std::string>& names) {
  return std::ranges::count_if(layers.list, [&](const Layer& layer) { return names.contains(layer.name); });
}

/// The layers that the first release found, if the plan was made for them rather than for today's.
std::optional<Layers> former_layers(const ModelAnalysis& analysis, const Assignments& assignments) {
  absl::flat_hash_set<std::string> names;
  for (const auto& entry : assignments.names) names.insert(dotted(entry.first));
  const auto fits_exactly = [&](const Layers& layers) {
    return layers.list.size() == names.size() && count_named(layers, names) == names.size();
  };
  if (fits_exactly(analysis.layers)) return std::nullopt;

  try {
    Layers former = find_layers(analysis.model, analysis.flow, analysis.layers.given_blocks, Edition::kFirst);
    const bool fits_better = count_named(former, names) > count_named(analysis.layers, names);
    return fits_better || fits_exactly(former) ? std::optional(std::move(former)) : std::nullopt;
  } catch (const PlanError&) {
    return std::nullopt;  // the first release knew no such block, so the plan is not from there
  }
}

}  // namespace

std::string tensor_at(const ModelAnalysis& analysis, size_t position) {
  const Ids& outputs = analysis.node_of(analysis.timeline.order[position]).outputs;
  return analysis.model.graph.name(*std::ranges::find_if(outputs, [](ValueId id) { return id != kNone; }));
}

Assignments assignments_for(const ModelAnalysis& analysis, const std::vector<size_t>& shard_at) {
  Assignments assignments;
  if (shard_at.empty()) return assignments;
  const std::vector<StepRange>& sections = analysis.timeline.named_sections;
  const auto first_shard = [&](const StepRange& section) {
    return shard_at[std::min(section.begin, shard_at.size() - 1)];
  };
  for (size_t layer = 0; layer < analysis.layers.list.size(); ++layer)
    assignments.names.emplace_back(analysis.layers.list[layer].name, first_shard(sections[layer + 1]));

  // Unless they are listed, the embeddings go whole with the first layer, and the head with the last.
  const auto is_attached = [&](size_t begin, size_t end, size_t shard) {
    return !assignments.names.empty() && std::all_of(shard_at.data() + begin, shard_at.data() + end,
                                                     [&](size_t own) { return own == shard; });
  };
  const size_t head = sections.back().begin;
  const bool lists_embeddings = !is_attached(0, std::min(sections.front().end + 1, shard_at.size()), 0);
  const bool lists_head = head == 0 || !is_attached(head - 1, shard_at.size(), std::ranges::max(shard_at));

  for (const StepRange& section : sections) {
    const bool lists_first =
        (&section == &sections.front() && lists_embeddings) || (&section == &sections.back() && lists_head);
    for (size_t position = section.begin; position < section.end; ++position)
      if (position == section.begin ? lists_first : shard_at[position] != shard_at[position - 1])
        assignments.starts.emplace_back(tensor_at(analysis, position), shard_at[position]);
  }
  return assignments;
}

Placement apply_assignments(const ModelAnalysis& analysis, const Assignments& assignments,
                            const Observer& observer) {
  const std::optional<Layers> former = former_layers(analysis, assignments);
  if (!former)
    return Assigner(analysis, analysis.layers, analysis.timeline, todays_piece_plan(analysis, assignments),
                    observer)
        .apply();

  const Timeline timeline = order_steps(analysis.model, analysis.flow, analysis.traffic, *former);
  return Assigner(analysis, *former, timeline, assignments, observer).apply();
}

}  // namespace onnxsplit
