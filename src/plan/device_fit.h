#pragma once

#include "plan/scenario.h"
#include "plan/too_small.h"

namespace onnxsplit {

/// Holds real shards against their devices, each in the scenario and at the workload where it needs the most.
class DeviceFit {
 public:
  explicit DeviceFit(const std::vector<Device>& devices) : devices_(devices), heaviest_(devices.size()) {}

  /// The scenario must outlive this.
  void add(const Scenario& scenario, size_t scenario_index, const std::vector<Shard>& shards);

  /// By how much a shard is over its device's memory, or 0.
  [[nodiscard]] uint64_t excess(size_t index) const;
  [[nodiscard]] bool fits() const { return excess(worst()) == 0; }

  /// Of the shard that is over by the most: what it needs, why, and what would help.
  [[nodiscard]] std::string describe_excess() const;
  /// For when this is the nearest that any plan comes.
  [[nodiscard]] TooSmall refusal() const;

 private:
  struct Heaviest {
    const ModelAnalysis* analysis = nullptr;
    const WorkloadCosts* costs = nullptr;
    size_t scenario = 0;
    Shard shard;
    ShardCost cost;
  };

  [[nodiscard]] size_t worst() const;

  const std::vector<Device>& devices_;
  std::vector<Heaviest> heaviest_;  // by shard
};

/// Throws a PlanError unless a given plan has a shard for each device, and each fits.
void require_fit(const Scenario& scenario, const std::vector<Shard>& shards,
                 const std::vector<Device>& devices);

}  // namespace onnxsplit
