// Both sides are brought into one form, their values are numbered in one table, and the numbers of the
// outputs are compared. Nothing that the planner knew is used: only the files, as a runner would read them.
// Keys are compared whole, never by a hash. Equal numbers are only half of a proof: each node and declaration
// of the other side also needs a reason why it is harmless, and one from a subgraph holds only under its
// guard.
#include "prove/proof.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "base/messages.h"
#include "prove/added_nodes.h"
#include "prove/dead_branches.h"
#include "prove/declared_types.h"
#include "prove/difference.h"
#include "prove/differences_by_layer.h"
#include "prove/dimension_names.h"
#include "prove/file_forms.h"
#include "prove/interfaces.h"
#include "prove/numbering.h"
#include "rewrite/length_inputs.h"

namespace onnxsplit {
namespace proof {
namespace {

/// Each port of the other side, with the source's of the same name.
void pair_ports(const std::vector<Port>& source, const std::vector<Port>& other,
                std::vector<NamePair>& pairs) {
  absl::flat_hash_map<std::string_view, std::string_view> values;
  for (const Port& port : source) values[port.declared->name()] = port.value;
  for (const Port& port : other)
    if (const auto twin = values.find(port.declared->name()); twin != values.end())
      pairs.emplace_back(twin->second, port.value);
}

/// Runners differ on which of two tensors with one name they keep.
void require_one_meaning(const Numbers& numbers) {
  for (const auto& [port, before] : numbers.side.redefined) {
    const Numbered& value = numbers.values.at(port.value);
    if (value.number == numbers.values.at(before).number) continue;
    throw Fault(Verdict::kDifferent, numbers.origin(value),
                fmt::format("{} gives '{}', but that name already stands for another value",
                            file_name(*port.file), port.declared->name()));
  }
}

/// What was taken for granted to compare sizes.
void require_sound_sizes(const Numbering& numbering) {
  const Numbers& other = numbering.other;
  for (const auto& [name, ours] : other.facts.declared) {
    const auto theirs = numbering.source.values.find(numbering.source.facts.declared.at(name));
    const Numbered& value = other.values.at(ours);
    if (theirs != numbering.source.values.end() && theirs->second.number == value.number) continue;
    throw Fault(
        Verdict::kUndecided, other.origin(value),
        fmt::format("the type of '{}' is unknown, as it is not the source's value of that name", name));
  }
}

using IfNames = std::set<std::string_view>;

/// A rebuilt size may show a condition less clearly than the source's does, or more so. Returns the Ifs that
/// both sides have and only one has opened.
IfNames inlined_on_one_side(const IfNames& shared, const Side& theirs, const Side& ours) {
  IfNames left;
  std::ranges::set_symmetric_difference(names_of_ifs(theirs.flat), names_of_ifs(ours.flat),
                                        std::inserter(left, left.end()));
  std::erase_if(left, [&](std::string_view name) { return !shared.contains(name); });
  return left;
}

void compare_values(const Side& theirs, const Facts& their_facts, const Side& ours, const Facts& our_facts,
                    const Conditions& conditions, WeightViews& views, WeightClasses& classes) {
  // Which weights are equal is guessed while numbering. After a wrong guess, we number again.
  for (;;) {
    NumberTable table(views, classes);
    Numbering numbering{.source = {.side = theirs, .facts = their_facts},
                        .other = {.side = ours, .facts = our_facts}};
    number_values(table, numbering);
    if (!classes.confirm()) continue;

    std::vector<NamePair> pairs;
    pair_ports(theirs.defaults, ours.defaults, pairs);
    pair_ports(theirs.outputs, ours.outputs, pairs);
    require_one_meaning(numbering.other);
    require_equal(table, classes, numbering, pairs);
    require_no_added_risk(table, numbering);
    require_sound_sizes(numbering);

    Witnesses witnesses(numbering, conditions);
    require_true_types(numbering.other, witnesses);
    require_true_names(numbering.other, witnesses);
    require_same_dead_branches(table, numbering, their_facts.branches, our_facts.branches);
    return;
  }
}

void compare_sides(const Model& source, const std::vector<Model>& files, const Conditions& conditions,
                   WeightViews& views, WeightClasses& classes, const IfNames& closed = {}) {
  Side theirs = wire_source(source, conditions);
  Side ours = wire_files(source, conditions, files);
  theirs.flat.trusts_caches = ours.flat.trusts_caches = conditions.trusts_caches;
  IfNames shared;
  std::ranges::set_intersection(names_of_ifs(theirs.flat), names_of_ifs(ours.flat),
                                std::inserter(shared, shared.end()));

  const Facts their_facts = learn_source(theirs.flat, closed);
  const Facts our_facts = learn_other(ours.flat, theirs.flat, their_facts, closed);
  try {
    compare_values(theirs, their_facts, ours, our_facts, conditions, views, classes);
  } catch (const Fault&) {
    // Names only suggest that two Ifs are one, so keeping them closed is the second try.
    const IfNames uneven = inlined_on_one_side(shared, theirs, ours);
    if (!closed.empty() || uneven.empty()) throw;
    compare_sides(source, files, conditions, views, classes, uneven);
  }
}

using InterfaceCheck = std::function<void(const Model& source, const std::vector<Model>& files)>;

ProveReport prove_files(Model model, const std::vector<fs::path>& files, const Settings& settings,
                        const InterfaceCheck& check_interface, const Observer& observer) {
  const std::shared_ptr<WeightStore> store = model.weights;
  assume_defaults(model, settings);
  if (settings.length_inputs) replace_mask_by_lengths(model, settings.dims);
  std::vector<Model> others;
  others.reserve(files.size());
  for (const fs::path& file : files) others.push_back(load_model(file, store));

  const Conditions conditions = conditions_for(model, settings);
  WeightViews views(*store);
  WeightClasses classes(views);
  ProveReport report{.conditions = conditions.stated, .outputs = model.graph.outputs.size()};
  explain(observer,
          fmt::format("holding {} against {}", count_of(files.size(), "file"), model.path().string()));

  try {
    compare_sides(model, others, conditions, views, classes);
    require_same_form(model, others);
    check_interface(model, others);
    report.ok = true;
    report.verdict = Verdict::kProven;
  } catch (Fault& fault) {
    if (fault.verdict == Verdict::kDifferent) report.differences = differences_by_layer(model, fault);
    report.verdict = fault.verdict;
    report.fault = std::move(fault.text);
    report.file = std::move(fault.file);
    report.node = std::move(fault.node);
    report.weight = std::move(fault.weight);
  }

  store->require_unchanged();
  report.compared_bytes = classes.compared_bytes();
  return report;
}

}  // namespace
}  // namespace proof

ProveReport prove_model(Model source, const fs::path& other, const Observer& observer) {
  const auto check = [](const Model& model, const std::vector<Model>& files) {
    proof::require_same_order(model, files.front());
  };
  return proof::prove_files(std::move(source), {other}, {}, check, observer);
}

ProveReport prove_shards(Model source, const fs::path& folder, const Manifest& manifest,
                         const Variant& variant, const Observer& observer) {
  std::vector<fs::path> paths;
  paths.reserve(variant.shards.size());
  for (const ShardSummary& shard : variant.shards) paths.push_back(folder / shard.file);

  const auto check = [&](const Model& model, const std::vector<Model>& files) {
    proof::require_true_manifest(model, files, manifest, variant);
  };
  return proof::prove_files(std::move(source), paths, variant.settings, check, observer);
}

}  // namespace onnxsplit
