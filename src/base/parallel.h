#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace onnxsplit {

/// One for each core, up to the number at which memory and disks stop gaining.
inline unsigned default_threads() {
  constexpr unsigned kMaxDefaultThreads = 8;
  return std::clamp(std::thread::hardware_concurrency(), 1U, kMaxDefaultThreads);
}

/// Calls `work(index)` for each index below `count`, on this thread and on up to `threads - 1` others.
/// After an exception no more is begun, and it is thrown here.
void for_each_in_parallel(size_t count, unsigned threads, const auto& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };

  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(threads, count))
    helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace onnxsplit
