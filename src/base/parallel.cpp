#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>
#include <vector>

namespace onnxsplit {
namespace {

constexpr unsigned kMaxJobs = 64;
constexpr unsigned kMaxDefaultJobs = 8;

thread_local unsigned job_limit = 0;

unsigned allowed_jobs() {
  if (job_limit != 0) return std::min(job_limit, kMaxJobs);
  return std::clamp(std::thread::hardware_concurrency(), 1U, kMaxDefaultJobs);
}

}  // namespace

JobLimit::JobLimit(unsigned jobs) : before_(std::exchange(job_limit, jobs)) {}

JobLimit::~JobLimit() { job_limit = before_; }

void for_each_in_parallel(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    const JobLimit alone(1);
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };

  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(allowed_jobs(), count))
    helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace onnxsplit
