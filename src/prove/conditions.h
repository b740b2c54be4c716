#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/model.h"
#include "onnxsplit/manifest.h"

namespace onnxsplit::proof {

/// The inputs that a proof is about: those that the source accepts, narrowed by a manifest's settings.
struct Conditions {
  std::vector<onnx::ValueInfoProto> inputs;  ///< those that callers still feed, with the sizes filled in
  std::map<std::string, TensorProto> fixed;
  DimSizes dims;
  bool trusts_caches = false;
  std::vector<std::string> stated;  ///< "batch=1"
};

/// Under `fix_defaults`, takes each input that has a default off the source's inputs.
void assume_defaults(Model& source, const Settings& settings);

/// A fixed input that the source does not have is no condition.
Conditions conditions_for(const Model& source, const Settings& settings);

/// A declaration with each size that `dims` decides filled in.
onnx::ValueInfoProto with_dims(onnx::ValueInfoProto declared, const DimSizes& dims);

}  // namespace onnxsplit::proof
