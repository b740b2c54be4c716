#pragma once

#include "plan/plan.h"
#include "write/model_files.h"

namespace onnxsplit {

/// All that a split writes, with every byte settled.
struct Result {
  Manifest manifest;
  std::vector<OutputFile> files;
};

/// A model and the plan for it: one variant, or the whole split if that has none.
struct PlannedModel {
  std::string variant;
  const ModelAnalysis& analysis;
  const Plan& plan;
  const Settings& settings;
};

std::string shard_file_name(size_t index, const std::string& variant = "");

/// Adds a file that is no shard, unless the result has one of that name.
void add_extra_file(Result& result, OutputFile file);

/// `shards` are the models that the plans gave, one plan after the other.
Result lay_out_result(const std::vector<PlannedModel>& planned, const std::vector<Model>& shards,
                      const Storage& storage);

}  // namespace onnxsplit
