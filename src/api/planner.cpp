// Each draft starts from the source, with all the divisions so far. So a piece is never divided again, and
// the settings alone give the same model to whoever repeats the split from its manifest.
#include "api/planner.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "api/diagnostics.h"
#include "cut/shard_models.h"
#include "manifest/result.h"
#include "model/limits.h"
#include "plan/smallest_limit.h"
#include "rewrite/fix_inputs.h"
#include "rewrite/length_inputs.h"
#include "rewrite/slice_weights.h"

namespace onnxsplit {
namespace {

/// A weight's first pieces may miss by a few bytes. If the third do, they are all read by one node.
constexpr int kMaxDivisionsOfAWeight = 3;

/// Trying a limit lays each constant node out a few times, unless all shards copy a long chain of them.
constexpr size_t kMaxLayoutsOfANode = 12;
constexpr size_t kFreeLayouts = 20'000;

DividedModel make_weights_fit(Model& model, const Settings& settings, const Observer& observer) {
  slice_weights(model, settings.divided);
  return divide_weights(model, settings, observer);
}

}  // namespace

Planner::Draft::Draft(Model source, const Settings& settings, const Observer& observer)
    : model(std::move(source)),
      divided(make_weights_fit(model, settings, observer)),
      analysis(timed(observer, "finding shapes and layers",
                     [&] { return analyze_model(model, settings.blocks, settings.dims); })) {
  analysis.keep_together(divided.groups);
}

Planner::Planner(Model model, Settings settings, const Storage& storage, const Observer& observer)
    : storage_(storage),
      observer_(observer),
      source_(model.path()),
      weights_(model.weights),
      asked_(settings),
      settings_(std::move(settings)),
      draft_(std::make_unique<Draft>(std::move(model), settings_, observer)) {
  report_analysis(analysis(), observer);
}

Plan Planner::plan(SplitOptions options, const std::optional<Assignments>& given) {
  const uint64_t most = largest_model_bytes(storage_);
  if (options.max_size) options.max_size = std::min(*options.max_size, most);

  Plan plan;
  try {
    divide_until(
        [&](const ShardSize& size_of) { plan = plan_split(analysis(), options, given, size_of, observer_); });
  } catch (const LimitTooSmall& error) {
    if (!options.max_size) throw;
    if (options.max_size == most)
      fail<PlanError>("no plan keeps each .onnx file within {} bytes: {}; use --weights external", most,
                      error.what());
    fail_with_smallest_limit(options, error);
  }
  report_divisions();
  warn_of_tables_for_cpu(draft_->divided, observer_);
  return plan;
}

void Planner::redraft() {
  draft_.reset();
  Model model = load_model(source_, weights_);
  fix_inputs(model, settings_, {});
  if (settings_.length_inputs) replace_mask_by_lengths(model, settings_.dims);
  draft_ = std::make_unique<Draft>(std::move(model), settings_, Observer());
}

/// Calls `fits` until it throws no WeightTooLarge. Throws a LimitTooSmall if dividing does not get there.
void Planner::divide_until(const std::function<void(const ShardSize&)>& fits) {
  for (std::map<std::string, int> divisions;;) {
    try {
      const ShardCutter cutter(analysis());
      return fits([&](const Shard& shard, size_t index) {
        return planned_bytes(cutter.cut(shard, index), shard_file_name(index), storage_);
      });
    } catch (WeightTooLarge& error) {
      error.others[error.weight] = error.room;
      std::map<std::string, uint64_t> rooms;
      for (const auto& [name, room] : error.others) {
        const auto piece = draft_->divided.origins.find(name);
        uint64_t& least =
            rooms.try_emplace(piece == draft_->divided.origins.end() ? name : piece->second, room)
                .first->second;
        least = std::min(least, room);
      }

      for (const auto& [weight, room] : rooms) {
        if (++divisions[weight] > kMaxDivisionsOfAWeight) throw;
        settings_.divided[weight] = room;
      }
      try {
        redraft();
      } catch (const CannotDivide& refusal) {
        const bool knows_its_advice = error.needed == 0;
        throw LimitTooSmall(
            knows_its_advice ? fmt::format("{}; {}", refusal.what(), error.what()) : refusal.what(),
            error.needed);
      }
    }
  }
}

void Planner::report_divisions() const {
  std::map<std::string, size_t> pieces;
  for (const auto& [piece, weight] : draft_->divided.origins)
    if (settings_.divided.contains(weight) && !asked_.divided.contains(weight)) ++pieces[weight];
  if (pieces.empty()) return;

  std::vector<std::string> names;
  size_t total = 0;
  for (const auto& [weight, count] : pieces) {
    names.push_back(weight);
    total += count;
  }
  warn(observer_, fmt::format("no shard could hold {} whole, so {} divided into {}{}", list_names(names, 3),
                              names.size() == 1 ? "it was" : "they were", count_of(total, "piece"),
                              names.size() == 1 ? "" : " in all"));
}

/// Throws as planning would with this limit, or a TooMuchWork.
void Planner::try_limit(const SplitOptions& options, uint64_t limit) {
  if (draft_ == nullptr || settings_.divided != asked_.divided) {
    settings_ = asked_;
    redraft();
  }

  divide_until([&](const ShardSize& size_of) {
    size_t layouts = 0;
    const size_t steps = analysis().flow.steps.size();
    const size_t constants = analysis().model.graph.nodes.size() - steps;
    const size_t allowed = kFreeLayouts + steps + (kMaxLayoutsOfANode * constants);
    ShardBuilder builder(analysis(), settings_.recompute);
    require_fit(builder, separate_parts(analysis(), options), limit, [&](const Shard& shard, size_t index) {
      layouts += shard.nodes.size() - std::min(shard.nodes.size(), shard.steps.size());
      if (layouts > allowed) throw TooMuchWork();
      return size_of(shard, index);
    });
  });
}

void Planner::fail_with_smallest_limit(const SplitOptions& options, const LimitTooSmall& error) {
  const uint64_t asked = options.max_size.value_or(0);
  const WorkingLimit found =
      find_smallest_limit(asked, error, [&](uint64_t limit) { try_limit(options, limit); });
  fail<PlanError>("no plan keeps each shard within {} bytes: {}; {} limit that works is --max-size {}", asked,
                  found.obstacle, found.is_smallest ? "the smallest" : "a", found.limit);
}

}  // namespace onnxsplit
