#pragma once

#include "plan/plan.h"
#include "write/model_files.h"

namespace onnxsplit {

/// All that a split writes, with every byte settled.
struct Result {
  Manifest manifest;
  std::vector<OutputFile> files;
};

std::string shard_file_name(size_t index);

/// Adds a file that is no shard, unless the result has one of that name.
void add_extra_file(Result& result, OutputFile file);

/// `shards` are the models that `plan` gave.
Result lay_out_result(const ModelAnalysis& analysis, const Plan& plan, const std::vector<Model>& shards,
                      const Settings& settings, const Storage& storage);

}  // namespace onnxsplit
