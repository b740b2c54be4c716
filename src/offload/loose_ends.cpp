#include "offload/loose_ends.h"

#include <algorithm>

namespace onnxsplit {

std::vector<LooseEnd> find_loose_ends(const OffloadProblem& problem) {
  std::vector<Ids> before(problem.tasks.size());
  std::vector<Ids> after(problem.tasks.size());
  for (const OffloadProblem::Link& link : problem.links) {
    for (const uint32_t reader : link.readers) {
      before[reader].push_back(link.maker);
      after[link.maker].push_back(reader);
    }
  }

  enum class Place : uint8_t { kCore, kBefore, kAfter };
  const auto has_work = [&](size_t task) {
    return problem.tasks[task].fits_device && problem.tasks[task].flops > 0;
  };
  std::vector<Place> places(after.size());
  const auto are_all = [&](const Ids& tasks, Place place) {
    return std::ranges::all_of(tasks, [&](uint32_t task) { return places[task] == place; });
  };
  for (size_t task = places.size(); task-- > 0;)
    if (!has_work(task) && are_all(after[task], Place::kAfter)) places[task] = Place::kAfter;
  for (size_t task = 0; task < places.size(); ++task)
    if (places[task] == Place::kCore && !has_work(task) && are_all(before[task], Place::kBefore))
      places[task] = Place::kBefore;

  std::vector<LooseEnd> ends;
  std::vector<bool> is_met(places.size());
  for (uint32_t root = 0; root < places.size(); ++root) {
    if (places[root] == Place::kCore || is_met[root]) continue;
    LooseEnd& end = ends.emplace_back();
    end.is_after = places[root] == Place::kAfter;
    for (Ids pending = {root}; !pending.empty();) {
      const uint32_t task = pending.back();
      pending.pop_back();
      if (places[task] != places[root]) end.neighbours.push_back(task);
      if (places[task] != places[root] || is_met[task]) continue;
      is_met[task] = true;
      end.tasks.push_back(task);
      for (const Ids* linked : {&before[task], &after[task]})
        pending.insert(pending.end(), linked->begin(), linked->end());
    }
  }
  return ends;
}

}  // namespace onnxsplit
