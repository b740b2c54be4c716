#pragma once

#include <map>
#include <span>

#include "plan/memory_profile.h"
#include "plan/scenario.h"

namespace onnxsplit {

/// Finds the starts of the body's shards, from what ranges of the timeline cost at every workload of every
/// scenario.
class DeviceSearch {
 public:
  DeviceSearch(Scenarios scenarios, const StepRange& body, size_t count, std::optional<double> link = {});

  /// No range needs more memory.
  [[nodiscard]] uint64_t ample() const { return ample_; }
  [[nodiscard]] uint64_t peak(const StepRange& range) const;
  /// From now on no shard may have more bytes of weights than this.
  void limit_weights(uint64_t bytes);

  /// Empty if nothing fits.
  [[nodiscard]] Positions fastest(std::span<const Device> devices) const;
  /// With the least memory for the heaviest shard, and the others as even as can be. Empty if nothing fits.
  [[nodiscard]] Positions evenest_memory(size_t count) const;
  /// The devices, each with the least memory added that lets a plan fit.
  [[nodiscard]] std::vector<Device> enlarged(std::span<const Device> devices) const;

 private:
  /// Places where cuts may fall, and the flops of the segments between them.
  struct Candidates {
    Positions places;
    PartitionProblem problem;
    std::vector<double> delays;  ///< by place, if there is a link
    Ends within_weights;         ///< empty for no limit
  };

  struct Memory {
    const Scenario& scenario;
    MemoryProfile profile;
  };

  [[nodiscard]] uint64_t flops_of(const StepRange& range) const;
  [[nodiscard]] double slowest_time(const Positions& starts, std::span<const Device> devices) const;
  [[nodiscard]] Candidates candidates_at(Positions places) const;
  [[nodiscard]] Partition evened_out(const Candidates& candidates, Partition best, uint64_t limit) const;
  [[nodiscard]] Ends ends_within(const Candidates& candidates, uint64_t memory) const;
  [[nodiscard]] Ends ends_by_memory(const Positions& places, uint64_t memory) const;
  /// By size of memory.
  [[nodiscard]] std::map<uint64_t, Reach> reaches_of(const Candidates& candidates,
                                                     std::span<const Device> devices) const;

  const ModelAnalysis& analysis_;  // of the first, as are the costs
  const WorkloadCosts& costs_;
  StepRange body_;
  CutPoints points_;
  std::vector<double> delays_;  // by position, if there is a link
  std::vector<Memory> memories_;
  uint64_t ample_ = 0;
  std::vector<Candidates> choices_;  // the preferred first
};

}  // namespace onnxsplit
