#include "verify/runtime_environment.h"

#include <absl/strings/str_split.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <mutex>

#include "base/messages.h"
#include "base/shared_library.h"
#include "verify/runtime.h"

namespace onnxsplit {
namespace {

constexpr uint32_t kOldestApi = 23;      // all that we call is in it, but for providers
constexpr uint32_t kApiWithPlaces = 24;  // it says which provider took each node

std::string runtime_library() {
  return environment_variable("ONNXSPLIT_ONNXRUNTIME").value_or(library_name("onnxruntime"));
}

const OrtApiBase& load_api_base() {
  default_environment_variable("ORT_DISABLE_TELEMETRY", "1");
  try {
    return *reinterpret_cast<decltype(&OrtGetApiBase)>(load_symbol(runtime_library(), "OrtGetApiBase"))();
  } catch (const FileError& reason) {
    fail<Error>(
        "verify needs ONNX Runtime, which did not load ({}); {}, or install onnxruntime-cpp from conda-forge",
        reason.what(), kHowToGetRuntime);
  }
}

class LoadedRuntime {
 public:
  LoadedRuntime() {
    const OrtApiBase& base = load_api_base();
    version = base.GetVersionString();
    const OrtApi* api = base.GetApi(kOldestApi);
    if (api == nullptr)
      fail<Error>("ONNX Runtime {} is too old; verify needs 1.{} or later: {}", version, kOldestApi,
                  kHowToGetRuntime);
    Ort::InitApi(api);
    environment.emplace(ORT_LOGGING_LEVEL_FATAL, "onnxsplit").DisableTelemetryEvents();
  }

  std::string version;
  std::optional<Ort::Env> environment;  // even an empty one would call the API to be destroyed
};

LoadedRuntime& runtime() {
  // It is never freed, as its library may go first when the process ends. If this throws, the next call tries
  // again.
  static auto* const kRuntime = new LoadedRuntime;
  return *kRuntime;
}

/// A provider lists the device that it prefers first.
std::vector<Ort::ConstEpDevice> first_device_of(const Provider& provider) {
  for (const Ort::ConstEpDevice& device : runtime_environment().GetEpDevices())
    if (provider.is(device.EpName())) return {device};
  return {};
}

/// Returns whether the provider is a plugin.
bool load_plugin(const Provider& provider) {
  static std::mutex turn;
  static std::vector<std::string> loaded;
  const std::scoped_lock lock(turn);
  if (std::ranges::any_of(loaded, [&](const std::string& name) { return provider.is(name); })) return true;

  for (const auto& [name, library] : find_plugins(runtime_library())) {
    if (!provider.is(name)) continue;
    // Some plugins take the name under which they are registered for their own.
    runtime_environment().RegisterExecutionProviderLibrary((provider.name + "ExecutionProvider").c_str(),
                                                           fs::runtime_form(library).native());
    loaded.push_back(name);
    return true;
  }
  return false;
}

void add_built_in(const std::string& name, const std::unordered_map<std::string, std::string>& values,
                  Ort::SessionOptions& options) {
  if (name == "CUDAExecutionProvider") {
    Ort::CUDAProviderOptions own;
    own.Update(values);
    options.AppendExecutionProvider_CUDA_V2(*own);
  } else if (name == "TensorrtExecutionProvider") {
    Ort::TensorRTProviderOptions own;
    own.Update(values);
    options.AppendExecutionProvider_TensorRT_V2(*own);
  } else if (name != "CPUExecutionProvider") {
    options.AppendExecutionProvider(name, values);
  } else if (!values.empty()) {
    fail<UsageError>("the provider CPU has no options; drop '{}'", values.begin()->first);
  }
}

[[noreturn]] void fail_to_start(const Provider& provider, const std::string& reason) {
  fail<Error>(
      "the provider {} does not start; check its options, such as QNN's backend_type, and its driver. ONNX "
      "Runtime says: {}",
      provider.name, reason);
}

[[noreturn]] void fail_missing(const Provider& provider) {
  std::vector<std::string> names;
  for (const std::string& name : Ort::GetAvailableProviders()) names.emplace_back(short_provider_name(name));
  for (const auto& [name, library] : find_plugins(runtime_library())) names.push_back(name);
  fail<Error>(
      "ONNX Runtime {} has no provider '{}'{}, only {}; install its package beside onnxruntime, such as "
      "onnxruntime-qnn, or set ONNXSPLIT_ONNXRUNTIME to a library that has it",
      runtime().version, provider.name, suggest(provider.name, names), list_names(names, 16));
}

}  // namespace

std::string load_runtime() { return runtime().version; }

Ort::Env& runtime_environment() { return *runtime().environment; }

void add_provider(const Provider& provider, Ort::SessionOptions& options) try {
  options.AddConfigEntry("session.record_ep_graph_assignment_info", "1");
  const std::unordered_map<std::string, std::string> values(provider.options.begin(), provider.options.end());
  for (const std::string& name : Ort::GetAvailableProviders())
    if (provider.is(name)) return add_built_in(name, values, options);

  if (!load_plugin(provider)) fail_missing(provider);
  const std::vector<Ort::ConstEpDevice> devices = first_device_of(provider);
  if (devices.empty())
    fail<Error>("the provider {} is installed, but finds no device; check the device's driver",
                provider.name);
  options.AppendExecutionProvider_V2(runtime_environment(), devices, values);
} catch (const Ort::Exception& error) {
  fail_to_start(provider, on_one_line(error));
}

void require_provider(const Provider& provider) {
  const std::string version = load_runtime();
  if (load_api_base().GetApi(kApiWithPlaces) == nullptr)
    fail<Error>("ONNX Runtime {} cannot say which nodes a provider takes, so {} needs 1.{} or later: {}",
                version, option("provider"), kApiWithPlaces, kHowToGetRuntime);

  // Most providers read their options only when a session starts.
  onnx::ModelProto trivial;
  std::ignore = onnx::OnnxParser::Parse(
      trivial,
      R"(<ir_version: 8, opset_import: ["" : 17]> g (float[n] x) => (float[n] y) { y = Identity (x) })");
  try {
    const Session session(trivial.SerializeAsString(), ".", {.provider = provider});
  } catch (const LoadError& refusal) {
    fail_to_start(provider, refusal.what());
  }
}

std::string on_one_line(const Ort::Exception& error) {
  const std::vector<std::string_view> lines = absl::StrSplit(error.what(), '\n', absl::SkipWhitespace());
  return fmt::format("{}", fmt::join(lines, " "));
}

}  // namespace onnxsplit
