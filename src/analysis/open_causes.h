#pragma once

#include "analysis/model_analysis.h"

namespace onnxsplit {

/// Why a node gives a size that inference does not know.
struct OpenCause {
  enum class Kind : uint8_t {
    kData,      ///< the size depends on what the model is fed
    kDefaults,  ///< on nothing but inputs that have a default
    kInputs,    ///< on the values of a few small inputs
    kGap,       ///< on nothing that varies, but inference cannot work it out
  };

  Kind kind = Kind::kData;
  std::string text;  ///< a clause, with the flag that helps if there is one
};

OpenCause explain_open_size(const ModelAnalysis& analysis, const onnx::NodeProto& blocker);

/// The symbols of the inputs that have no size yet.
std::vector<std::string> open_symbols(const ModelAnalysis& analysis, const std::vector<ValueId>& inputs);

}  // namespace onnxsplit
