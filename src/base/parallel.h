#pragma once

#include <cstddef>
#include <functional>

// All threads of the library start here.
namespace onnxsplit {

/// While it lives, work that this thread shares out runs on at most `jobs` threads, this one included. With
/// 0, or with no limit, there is one for each core, up to the number at which memory and disks stop gaining.
class JobLimit {
 public:
  explicit JobLimit(unsigned jobs);
  ~JobLimit();
  JobLimit(const JobLimit&) = delete;
  JobLimit& operator=(const JobLimit&) = delete;

 private:
  unsigned before_;
};

/// Calls `work(index)` for each index below `count`, on this thread and on others. What `work` shares out in
/// turn stays on its thread. After an exception no more is begun, and it is thrown here.
void for_each_in_parallel(size_t count, const std::function<void(size_t)>& work);

}  // namespace onnxsplit
