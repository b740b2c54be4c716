// The one loop of a split. Each round plans for all variants at once, and ends in one of four ways:
//
//   a weight is in the way          divide it, and plan again
//   nothing fits                    fail, and name a limit that works
//   a shard outgrows its sums       plan once more, with exact sizes
//   all shards keep the limits      done
#include "split/planner.h"

#include <algorithm>

#include "cut/shard_models.h"
#include "manifest/manifest.h"
#include "plan/open_dims.h"
#include "plan/smallest_limit.h"
#include "plan/variant_list.h"
#include "prepare/diagnostics.h"
#include "write/shared_weights.h"

namespace onnxsplit {
namespace {

std::vector<Scenario> scenarios_of(const Drafts& drafts, const Goal& goal, const Storage& storage) {
  std::vector<Scenario> scenarios;
  for (size_t index = 0; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    scenarios.push_back({.variant = draft.variant.name,
                         .builder = ShardBuilder(draft.analysis, draft.variant.settings.recompute),
                         .places = draft.places});
    scenarios.back().embeds_weights = embeds_weights(storage, draft.model);
    if (goal.ops) scenarios.back().builder.pin_all();
    if (!goal.options.max_size) continue;
    scenarios.back().measure = [&, cutter = ShardCutter(draft.analysis)](const Shard& shard, size_t at) {
      return planned_bytes(cutter.cut(shard, at), shard_file_name(at, draft.variant.name), storage);
    };
  }
  return scenarios;
}

Result cut_and_lay_out(const Drafts& drafts, const std::vector<Plan>& plans, const Storage& storage,
                       const Observer& observer) {
  std::vector<PlannedModel> planned;
  std::vector<Model> shards;
  for (size_t index = 0; index < plans.size(); ++index) {
    const Draft& draft = drafts[index];
    std::vector<Model> own = timed(
        observer, "cutting", [&] { return ShardCutter(draft.analysis, observer).cut(plans[index].shards); });
    // With a list of ops, what is open goes to the host.
    const bool wants_static = !draft.analysis.dims.empty() && plans[index].placement.on_device.empty();
    warn_of_open_dims(draft.analysis, own, wants_static, draft.variant.name, observer);
    std::ranges::move(own, std::back_inserter(shards));
    planned.push_back({.variant = draft.variant.name,
                       .analysis = draft.analysis,
                       .plan = plans[index],
                       .settings = draft.variant.settings});
  }

  Result result = timed(observer, "laying out", [&] { return lay_out_result(planned, shards, storage); });
  warn_of_copies(shards, storage, observer);
  return result;
}

/// Names a shard, of any variant, that does not keep the limits.
std::optional<std::string> find_excess(const Manifest& manifest, const SplitOptions& options) {
  for (const Variant& variant : variants_of(manifest)) {
    for (size_t index = 0; index < variant.shards.size(); ++index) {
      const ShardSummary& shard = variant.shards[index];
      if (shard.on_device != false && shard.file_bytes > options.max_size.value_or(UINT64_MAX))
        return fmt::format("{} would take {} bytes, which is more than the limit of {}; raise {}", shard.file,
                           shard.file_bytes, options.max_size.value_or(0), option("max-size"));
      if (!options.devices.empty() && shard.peak_bytes > options.devices[index].memory_bytes)
        return fmt::format("{} would need {} bytes of memory; give its device more, or add one", shard.file,
                           shard.peak_bytes.value_or(0));
    }
  }
  return std::nullopt;
}

/// For those that only the finished plan shows to have no effect.
void warn_of_idle_options(const SplitOptions& options, const std::vector<Scenario>& scenarios, size_t shards,
                          const Observer& observer) {
  const auto recomputes = [](const Scenario& scenario) {
    return std::ranges::count(scenario.builder.is_recomputed(), true) > 0;
  };
  if (options.balance != Balance::kLayers && shards == 1)
    warn_of_no_effect(observer, "balance", "there is only one shard");
  if (options.settings.recompute && (shards == 1 || std::ranges::none_of(scenarios, recomputes)))
    warn_of_no_effect(observer, "recompute", "no mask or position table would cross a cut");
}

/// Nothing if a split with this limit would find a plan.
std::optional<TooSmall> try_limit(Drafts& drafts, const Goal& goal, const Storage& storage, uint64_t limit) {
  for (drafts.undo_divisions();;) {
    std::vector<Scenario> scenarios = scenarios_of(drafts, goal, storage);
    const std::optional<TooSmall> cause =
        try_size(scenarios, separate_parts(drafts[0].analysis, goal.options), limit);
    if (!cause) return std::nullopt;
    if (std::optional<TooSmall> refusal = drafts.divide(*cause)) return refusal;
  }
}

std::string explain_refusal(Drafts& drafts, const Goal& goal, const Storage& storage, const TooSmall& cause) {
  if (!goal.options.max_size) return cause.obstacle;
  const uint64_t asked = *goal.options.max_size;
  if (goal.ops)
    return fmt::format("no plan keeps each of the device's shards within {} bytes: {}; that part needs {}",
                       asked, cause.obstacle, option("max-size", cause.needed));
  if (asked == largest_model_bytes(storage))
    return fmt::format("no plan keeps each .onnx file within {} bytes: {}; use {}", asked, cause.obstacle,
                       option("weights", "external"));

  const WorkingLimit found = find_smallest_limit(
      asked, cause, [&](uint64_t limit) { return try_limit(drafts, goal, storage, limit); });
  return fmt::format("no plan keeps each shard within {} bytes: {}; {} limit that works is {}", asked,
                     found.obstacle, found.is_smallest ? "the smallest" : "a",
                     option("max-size", found.limit));
}

}  // namespace

PlannedSplit plan_shards(Drafts& drafts, Goal goal, const Storage& storage, const Observer& observer) {
  SplitOptions& options = goal.options;
  if (options.max_size) options.max_size = std::min(*options.max_size, largest_model_bytes(storage));
  // Under a cap on each file, laying out a shard that is too large is an error and no answer.
  bool trusts_sums = options.max_size && !goal.given && !goal.ops && options.balance != Balance::kFlops &&
                     options.balance != Balance::kMemory && storage.mode != Weights::kEmbed &&
                     !storage.max_file_size;

  for (;;) {
    const HeldWarnings round(observer);
    std::vector<Scenario> scenarios = scenarios_of(drafts, goal, storage);
    auto outcome = timed(observer, "planning",
                         [&] { return plan_split(scenarios, goal, trusts_sums, round.observer()); });

    if (const auto* cause = std::get_if<TooSmall>(&outcome)) {
      const std::string prefix = variant_prefix(scenarios[cause->scenario].variant);
      if (const auto refusal = drafts.divide(*cause))
        throw PlanError(prefix + explain_refusal(drafts, goal, storage, *refusal));
      continue;
    }

    auto& plans = std::get<std::vector<Plan>>(outcome);
    drafts.warn_of_divisions(round.observer());
    Result result = cut_and_lay_out(drafts, plans, storage, round.observer());
    const std::optional<std::string> excess = find_excess(result.manifest, options);
    if (!excess) {
      result.manifest.limits = goal.limits;
      warn_of_idle_options(options, scenarios, result.manifest.shards.size(), round.observer());
      round.tell();
      return {.plan = std::move(plans.front()), .result = std::move(result)};
    }
    if (goal.given)
      fail<PlanError>("the plan breaks its limit: {}, or plan again without {}", *excess,
                      option("assignments"));
    if (!std::exchange(trusts_sums, false))
      fail<PlanError>("{}{}", drafts.size() > 1 ? "the variants cannot share their cuts: " : "", *excess);
  }
}

}  // namespace onnxsplit
