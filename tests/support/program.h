#pragma once

#include "support/models.h"

namespace onnxsplit::test {

struct Outcome {
  int code = 0;  ///< 128 plus the number, for a signal
  std::string out;
  std::string err;
};

/// Runs a line in bash, in `folder`, with the real `onnxsplit` on PATH.
Outcome shell(const std::string& line, const fs::path& folder);

/// A new folder that holds the sample as model.onnx.
fs::path folder_with_sample();

/// What to put before a command so that its system calls fail in the given way; see faults/faults.cpp.
std::string with_fault(const std::string& fault);

}  // namespace onnxsplit::test
