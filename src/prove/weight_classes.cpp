// To compare each weight with each other would take quadratic time, and a hash proves nothing. So we guess
// from a few bytes of each which weights are equal, and then compare every byte of each with the leader of
// its class. A weight that differs from its leader can equal only those that first differ from it in the same
// place and in the same way, so those form a new class, which is confirmed in turn.
#include "prove/weight_classes.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/messages.h"
#include "base/parallel.h"

namespace onnxsplit::proof {
namespace {

constexpr uint64_t kSampleBytes = 128;
constexpr uint64_t kBufferBytes = uint64_t{256} << 10;  // two of them fit a core's cache
constexpr uint64_t kTaskBytes = uint64_t{16} << 20;

using Classes = std::map<ViewId, std::vector<ViewId>>;

/// Finds where each member of some classes first differs from its leader.
class Comparison {
 public:
  Comparison(const WeightViews& views, const Classes& classes) : views_(views) {
    for (const auto& [leader, members] : classes)
      for (uint64_t start = 0; start < views[leader].bytes; start += kTaskBytes)
        tasks_.push_back({.leader = leader, .members = &members, .start = start});
  }

  /// By member; those that do not differ are left out.
  std::map<ViewId, uint64_t> run() {
    for_each_in_parallel(tasks_.size(), [this](size_t index) { compare(tasks_[index]); });
    return std::move(differences_);
  }

 private:
  struct Task {
    ViewId leader = 0;
    const std::vector<ViewId>* members = nullptr;
    uint64_t start = 0;
  };

  void compare(const Task& task) {
    ViewReader reader(views_);
    const uint64_t end = std::min(task.start + kTaskBytes, views_[task.leader].bytes);
    std::vector<char> expected(std::min(kBufferBytes, end - task.start));
    std::vector<char> found(expected.size());
    std::vector<ViewId> alike = alike_before(task);

    for (uint64_t offset = task.start; offset < end && !alike.empty(); offset += kBufferBytes) {
      const size_t length = std::min(kBufferBytes, end - offset);
      reader.read(task.leader, offset, std::span(expected).first(length));
      std::erase_if(alike, [&](ViewId member) {
        reader.read(member, offset, std::span(found).first(length));
        if (std::memcmp(expected.data(), found.data(), length) == 0) return false;
        note(member, offset + (std::ranges::mismatch(expected, found).in1 - expected.begin()));
        return true;
      });
    }
  }

  /// The members that are not known to differ before a task's start.
  std::vector<ViewId> alike_before(const Task& task) {
    const std::scoped_lock lock(mutex_);
    std::vector<ViewId> alike = *task.members;
    std::erase_if(alike, [&](ViewId member) {
      const auto known = differences_.find(member);
      return known != differences_.end() && known->second < task.start;
    });
    return alike;
  }

  void note(ViewId member, uint64_t offset) {
    const std::scoped_lock lock(mutex_);
    uint64_t& first = differences_.try_emplace(member, offset).first->second;
    first = std::min(first, offset);
  }

  const WeightViews& views_;
  std::vector<Task> tasks_;
  std::mutex mutex_;
  std::map<ViewId, uint64_t> differences_;
};

}  // namespace

ViewId WeightClasses::leader_of(ViewId id) {
  if (const auto known = leaders_.find(id); known != leaders_.end()) return known->second;

  const View& view = views_[id];
  const std::string sample = fmt::format("{} [{}] {} ", view.element, fmt::join(view.dims, ","), view.bytes) +
                             reader_.read(id, 0, kSampleBytes) +
                             reader_.read(id, view.bytes / 2, kSampleBytes);
  const ViewId leader = by_sample_.try_emplace(sample, id).first->second;
  if (leader != id) {
    unconfirmed_[leader].push_back(id);
    compared_bytes_ += view.bytes;
  }
  return leaders_[id] = leader;
}

bool WeightClasses::confirm() {
  bool were_right = true;
  while (!unconfirmed_.empty()) {
    const Classes guessed = std::exchange(unconfirmed_, {});
    for (const auto& [member, offset] : Comparison(views_, guessed).run()) {
      were_right = false;
      ViewId& leader = leaders_.at(member);
      leader =
          by_difference_.try_emplace({leader, offset, reader_.read(member, offset, kSampleBytes)}, member)
              .first->second;
      if (leader != member) unconfirmed_[leader].push_back(member);
    }
  }
  return were_right;
}

std::optional<uint64_t> WeightClasses::first_difference(ViewId a, ViewId b) {
  const Classes pair = {{a, {b}}};
  const std::map<ViewId, uint64_t> differences = Comparison(views_, pair).run();
  return differences.empty() ? std::nullopt : std::optional(differences.at(b));
}

}  // namespace onnxsplit::proof
