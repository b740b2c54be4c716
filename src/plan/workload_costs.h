#pragma once

#include <memory>

#include "analysis/graph_costs.h"
#include "analysis/workload.h"
#include "cut/shards.h"
#include "plan/cut_points.h"

namespace onnxsplit {

/// What a model costs at one workload.
struct WorkloadCosts {
  std::string name;  ///< empty unless the user gave one
  Workload workload;
  GraphCosts graph;
  std::string invalid_node;         ///< why the model cannot run at these sizes, if it can at others
  std::vector<bool> is_recomputed;  ///< by step
  bool embeds_weights = false;      ///< in the .onnx files, which a runtime parses into a copy
  // By position in the timeline, and for its end.
  std::vector<uint64_t> flops_before;
  std::vector<uint64_t> crossing_bytes;
};

/// One for each workload. A plan is as fast as can be at the first.
using Workloads = std::vector<std::shared_ptr<const WorkloadCosts>>;

/// At the `given` sizes, and at the usual ones where none is given.
WorkloadCosts count_costs(const ShardBuilder& builder, const DimSizes& given, bool embeds_weights);

/// Throws a PlanError if the model cannot run at the workload.
void require_runnable(const WorkloadCosts& costs);

/// Says which sizes were taken by default, and what could not be counted.
void warn_of_guesses(const WorkloadCosts& costs, const Observer& observer);

/// The positions at which a cut would make this value cross. Sizes, which shards rebuild, have none.
StepRange crossing_range(const ModelAnalysis& analysis, const std::vector<bool>& is_recomputed,
                         ValueId value);

/// Of a step's weights that are in memory once more while they are packed.
uint64_t packing_bytes(const ModelAnalysis& analysis, const WorkloadCosts& costs, StepId step);

struct ShardCost {
  uint64_t flops = 0;
  uint64_t weight_bytes = 0;  ///< in all their forms
  uint64_t packing_bytes = 0;
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;  ///< of those that `live` leaves out
  Peak live;

  [[nodiscard]] uint64_t peak_bytes() const;
};

/// With the copied, rebuilt and recomputed nodes that the shard holds.
ShardCost cost_of_shard(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Shard& shard);

}  // namespace onnxsplit
