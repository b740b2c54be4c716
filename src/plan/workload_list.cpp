#include "plan/workload_list.h"

#include <algorithm>

#include "analysis/workload.h"
#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxWorkloads = 64;

/// A dimension's own name may hold a colon, and then what stands before that names no workload.
std::optional<DimSizes> as_plain_sizes(const NamedWorkload& workload, const std::set<std::string>& symbols) {
  DimSizes sizes;
  for (const auto& [key, size] : workload.sizes) {
    const std::string whole = workload.name + ":" + key;
    sizes[symbols.contains(whole) && !symbols.contains(key) ? whole : key] = size;
  }
  return sizes != workload.sizes ? std::optional(sizes) : std::nullopt;
}

/// Those that are given, and those that follow from them, as the length of a mask does.
std::set<std::string> changed_by(const ModelAnalysis& analysis, const DimSizes& given) {
  std::set<std::string> names;
  if (given.empty()) return names;
  const DimSizes usual = complete_workload(analysis, {}).defaults;
  for (const auto& [name, size] : complete_workload(analysis, given).sizes)
    if (given.contains(name) || (usual.contains(name) && usual.at(name) != size)) names.insert(name);
  return names;
}

void require_same_names(const ModelAnalysis& analysis, const std::vector<std::string>& lost,
                        const DimSizes& kept) {
  if (lost.empty()) return;
  if (const DimSizes defaults = complete_workload(analysis, kept).defaults; !defaults.empty())
    fail<PlanError>(
        "the plan's workload has {}, which this model lacks, and no size for '{}'; give that with {}",
        list_names(lost), defaults.begin()->first, option("workload"));
}

}  // namespace

std::vector<NamedWorkload> repeat_workloads(const ModelAnalysis& analysis, std::vector<NamedWorkload> stored,
                                            std::vector<NamedWorkload> given, bool are_limits) {
  if (stored.empty() || (!given.empty() && !given.front().name.empty())) return given;
  const DimSizes changes = given.empty() ? DimSizes() : given.front().sizes;
  const std::set<std::string> changed = changed_by(analysis, changes);

  for (NamedWorkload& workload : stored) {
    DimSizes kept = changes;
    std::vector<std::string> lost;
    for (const auto& [name, size] : workload.sizes) {
      if (analysis.dims.contains(name) || changed.contains(name)) continue;
      if (analysis.shapes.symbols.input_symbols().contains(name))
        kept[name] = size;
      else
        lost.push_back(name);
    }
    if (are_limits) require_same_names(analysis, lost, kept);
    workload.sizes = std::move(kept);
  }
  return stored;
}

std::vector<NamedWorkload> listed_workloads(const Model& model, const SplitOptions& options) {
  if (options.workloads.size() > kMaxWorkloads)
    fail<UsageError>("{} workloads are more than the limit of {}; list fewer", options.workloads.size(),
                     kMaxWorkloads);

  DimSizes shared = options.workload;
  std::vector<NamedWorkload> workloads;
  const auto symbols =
      options.workloads.empty() ? std::set<std::string>() : Symbols(model, {}, false).input_symbols();
  for (const NamedWorkload& workload : options.workloads) {
    if (std::optional<DimSizes> plain = as_plain_sizes(workload, symbols)) {
      shared.merge(*plain);
      continue;
    }
    if (workload.name.empty())
      fail<UsageError>("a workload's name is empty; write it as in prompt:length=1024");
    if (std::ranges::count(workloads, workload.name, &NamedWorkload::name) > 0)
      fail<UsageError>("two workloads are named '{0}'; list all its sizes in one, as in {0}:a=1,b=2",
                       workload.name);
    workloads.push_back(workload);
  }

  if (workloads.empty() && !shared.empty()) workloads.emplace_back();
  for (NamedWorkload& workload : workloads) workload.sizes.insert(shared.begin(), shared.end());
  return workloads;
}

}  // namespace onnxsplit
