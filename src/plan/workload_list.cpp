#include "plan/workload_list.h"

#include <algorithm>

#include "base/messages.h"
#include "shapes/symbols.h"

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

}  // namespace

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
