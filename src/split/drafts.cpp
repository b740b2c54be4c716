// Each draft starts from the source, with all the divisions so far. So a piece is never divided again, and
// the settings alone give the same model to whoever repeats the split from its manifest.
#include "split/drafts.h"

#include <algorithm>
#include <utility>

#include "offload/device_form.h"
#include "plan/shared_cuts.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"

namespace onnxsplit {
namespace {

/// A weight's first pieces may miss by a few bytes. If the third do, they are all read by one node.
constexpr int kMaxDivisionsOfAWeight = 3;

}  // namespace

Draft::Draft(Model source, Variant asked, const Rewrites& rewrites, const Observer& observer)
    : variant(std::move(asked)),
      model(std::move(source)),
      divided(prepare(model, variant.settings, rewrites, observer)),
      analysis(timed(observer, "finding shapes and layers", [&] {
        return analyze_model(
            model, variant.settings.blocks, variant.settings.dims,
            rewrites.ops != nullptr ? host_nodes(model, *rewrites.ops) : std::vector<bool>());
      })) {
  if (rewrites.ops != nullptr) analysis.folds_sizes = false;  // that is done, and would add Constant nodes
  if (variant.settings.recompute) analysis.trust_caches();
  analysis.keep_together(divided.groups);
  report_analysis(analysis, observer);
}

Drafts::Drafts(Model source, std::vector<Variant> variants, const Rewrites& rewrites,
               const Observer& observer)
    : path_(source.path()), weights_(source.weights), variants_(std::move(variants)), rewrites_(rewrites) {
  load(std::move(source), observer);
}

void Drafts::load(std::optional<Model> source, const Observer& observer) {
  drafts_.clear();
  for (Variant variant : variants_) {
    for (const auto& [weight, division] : divisions_) variant.settings.divided[weight] = division.piece_bytes;
    Model model = drafts_.empty() && source ? std::move(*source) : load_model(path_, weights_);
    const auto draft = [&] {
      return std::make_unique<Draft>(std::move(model), variant, rewrites_, observer);
    };
    drafts_.push_back(source ? in_variant(variant.name, draft) : draft());
    drafts_.back()->places = share_places(drafts_.front()->analysis, drafts_.back()->analysis);
  }
}

std::optional<TooSmall> Drafts::divide(TooSmall cause) {
  const std::map<std::string, std::string>& origins = drafts_[cause.scenario]->divided.origins;
  std::map<std::string, uint64_t> rooms;
  for (const auto& [name, room] : cause.to_divide) {
    uint64_t& least = rooms.try_emplace(origins.contains(name) ? origins.at(name) : name, room).first->second;
    least = std::min(least, room);
  }
  if (rooms.empty()) return cause;

  for (const auto& [weight, room] : rooms) {
    Division& division = divisions_[weight];
    if (++division.tries > kMaxDivisionsOfAWeight) return cause;
    division.piece_bytes = room;
  }

  try {
    load();
    return std::nullopt;
  } catch (const CannotDivide& refusal) {
    cause.obstacle = refusal.what() + (cause.has_advice ? "; " + cause.obstacle : "");
    return cause;
  }
}

void Drafts::undo_divisions() {
  if (!std::exchange(divisions_, {}).empty()) load();
}

void Drafts::warn_of_divisions(const Observer& observer) const {
  const DividedModel& divided = drafts_.front()->divided;
  std::map<std::string, size_t> pieces;
  for (const auto& [piece, weight] : divided.origins)
    if (divisions_.contains(weight)) ++pieces[weight];

  std::vector<std::string> names;
  size_t total = 0;
  for (const auto& [weight, count] : pieces) {
    names.push_back(weight);
    total += count;
  }
  if (total > 0)
    warn(observer, fmt::format("no shard could hold {} whole, so {} divided into {}{}", list_names(names, 3),
                               names.size() == 1 ? "it was" : "they were", count_of(total, "piece"),
                               names.size() == 1 ? "" : " in all"));
  warn_of_tables_for_cpu(divided, observer);
}

}  // namespace onnxsplit
