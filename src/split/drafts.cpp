// Each draft starts from the source, with all the divisions so far. So a piece is never divided again, and
// the settings alone give the same model to whoever repeats the split from its manifest.
#include "split/drafts.h"

#include <algorithm>
#include <utility>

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
      analysis(timed(observer, "finding shapes and layers",
                     [&] { return analyze_model(model, variant.settings.blocks, variant.settings.dims); })) {
  analysis.keep_together(divided.groups);
  report_analysis(analysis, observer);
}

Drafts::Drafts(Model source, std::vector<Variant> variants, const Rewrites& rewrites,
               const Observer& observer)
    : path_(source.path()),
      weights_(source.weights),
      unused_source_(std::move(source)),
      variants_(std::move(variants)),
      rewrites_(rewrites),
      observer_(observer),
      drafts_(variants_.size()) {}

const Draft& Drafts::operator[](size_t index) {
  if (drafts_[index] == nullptr) in_variant(variants_[index].name, [&] { load(index, observer_); });
  return *drafts_[index];
}

void Drafts::load(size_t index, const Observer& observer) {
  Model model = unused_source_ ? std::move(*unused_source_) : load_model(path_, weights_);
  unused_source_.reset();

  Variant variant = variants_[index];
  for (const auto& [weight, division] : divisions_) variant.settings.divided[weight] = division.piece_bytes;
  drafts_[index] = std::make_unique<Draft>(std::move(model), std::move(variant), rewrites_, observer);
}

std::optional<TooSmall> Drafts::divide(size_t index, TooSmall cause) {
  const std::map<std::string, std::string>& origins = (*this)[index].divided.origins;
  std::map<std::string, uint64_t> rooms;
  for (const auto& [name, room] : cause.to_divide) {
    uint64_t& least = rooms.try_emplace(origins.contains(name) ? origins.at(name) : name, room).first->second;
    least = std::min(least, room);
  }
  if (rooms.empty()) return cause;

  std::ranges::fill(drafts_, nullptr);
  for (const auto& [weight, room] : rooms) {
    Division& division = divisions_[weight];
    if (++division.tries > kMaxDivisionsOfAWeight) return cause;
    division.piece_bytes = room;
  }

  try {
    load(index, {});
    return std::nullopt;
  } catch (const CannotDivide& refusal) {
    // A size is followed by the limit that works. A device's obstacle has its own advice.
    const bool is_about_a_size = cause.needed > 0;
    cause.obstacle = is_about_a_size ? refusal.what() : fmt::format("{}; {}", refusal.what(), cause.obstacle);
    return cause;
  }
}

void Drafts::undo_divisions() {
  if (!std::exchange(divisions_, {}).empty()) std::ranges::fill(drafts_, nullptr);
}

void Drafts::warn_of_divisions(const Observer& observer) {
  const DividedModel& divided = (*this)[0].divided;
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
