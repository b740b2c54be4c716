#pragma once

#include <memory>

#include "base/file.h"
#include "onnxsplit/common.h"
#include "verify/array.h"
#include "verify/provider.h"

struct OrtSession;
struct OrtValue;

namespace onnxsplit {

/// ONNX Runtime refused a model or its inputs.
class RuntimeError : public Error {
 public:
  using Error::Error;
};

/// It refused the model itself, so no other inputs can help.
class LoadError : public RuntimeError {
 public:
  using RuntimeError::RuntimeError;

  /// Whether the model's IR version or one of its opsets is newer than this release of the runtime.
  [[nodiscard]] bool is_about_versions() const;
};

/// How a user gets another release of the runtime.
inline constexpr std::string_view kHowToGetRuntime =
    "`pip install onnxruntime`, and set ONNXSPLIT_ONNXRUNTIME to the path of the onnxruntime library in its "
    "onnxruntime/capi folder";

/// Loads ONNX Runtime and returns its version. It must come first. Throws an Error that says how to get the
/// runtime, and may then be called again.
std::string load_runtime();

/// A tensor, a sequence or a map that the runtime holds.
using RuntimeValue = std::shared_ptr<OrtValue>;
using RuntimeValues = std::map<std::string, RuntimeValue>;

RuntimeValues to_runtime(const Arrays& arrays);
/// The tensors in a value: itself, or its items at any depth.
std::vector<Array> to_arrays(const RuntimeValue& value);
bool is_tensor(const RuntimeValue& value);
/// Only for a tensor.
int element_type(const RuntimeValue& tensor);

enum class Threads : uint8_t { kAll, kOne };

/// Where a session runs. With no provider that is the CPU, with graph optimizations off.
struct Hardware {
  Threads threads = Threads::kAll;
  std::optional<Provider> provider;
};

/// The nodes that a provider took, and those that it left to the CPU.
struct NodePlaces {
  OpCounts on_provider;
  OpCounts on_cpu;
};

/// Loads the provider if it is a plugin. Throws an Error, which lists those that there are, if it is missing.
void require_provider(const Provider& provider);

/// A model that the runtime has loaded.
class Session {
 public:
  explicit Session(const fs::path& path, const Hardware& hardware = {});
  /// For a serialized model whose data files are in `folder`.
  Session(const std::string& bytes, const fs::path& folder, const Hardware& hardware);

  /// Empty without a provider.
  [[nodiscard]] NodePlaces places() const;

  /// Runs the model on those of `values` that it takes. The results outlive the session.
  [[nodiscard]] RuntimeValues run(const RuntimeValues& values) const;

 private:
  std::shared_ptr<OrtSession> session_;
  std::optional<Provider> provider_;
};

}  // namespace onnxsplit
