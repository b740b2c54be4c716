#pragma once

#include <memory>

#include "base/file.h"
#include "onnxsplit/error.h"
#include "verify/array.h"

struct OrtValue;

namespace onnxsplit {

/// ONNX Runtime refused a model or its inputs.
class RuntimeError : public Error {
 public:
  using Error::Error;
};

/// Loads ONNX Runtime and returns its version. Throws an Error that says how to get it. It must come first.
std::string load_runtime();

/// A tensor, a sequence or a map that the runtime holds.
using RuntimeValue = std::shared_ptr<OrtValue>;
using RuntimeValues = std::map<std::string, RuntimeValue>;

RuntimeValues to_runtime(const Arrays& arrays);
/// The tensors in a value: itself, or its items at any depth.
std::vector<Array> to_arrays(const RuntimeValue& value);
bool is_tensor(const RuntimeValue& value);

/// Loads a model with graph optimizations off, runs it on those of `values` that it takes, and unloads it.
RuntimeValues run_model(const fs::path& path, const RuntimeValues& values);
/// The same for a serialized model whose data files are in `folder`.
RuntimeValues run_model(const std::string& bytes, const fs::path& folder, const RuntimeValues& values);

}  // namespace onnxsplit
