#include "verify/runtime.h"

#define ORT_API_MANUAL_INIT
#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <cstring>

#include "base/messages.h"

namespace onnxsplit {
namespace {

constexpr uint32_t kOldestApi = 23;  // all that we call is in it

class Runtime {
 public:
  Runtime() {
    // NOLINTBEGIN(concurrency-mt-unsafe): once, before the runtime has threads
    ::setenv("ORT_DISABLE_TELEMETRY", "1", 0);
    const char* chosen = std::getenv("ONNXSPLIT_ONNXRUNTIME");
    void* library = ::dlopen(chosen != nullptr ? chosen : "libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? ::dlsym(library, "OrtGetApiBase") : nullptr;
    if (entry == nullptr)
      fail<Error>(
          "verify needs ONNX Runtime, which did not load ({}); install onnxruntime-cpp from conda-forge, or "
          "set ONNXSPLIT_ONNXRUNTIME to the path of a libonnxruntime.so, such as the one in Python's "
          "onnxruntime/capi",
          ::dlerror());
    // NOLINTEND(concurrency-mt-unsafe)
    const OrtApiBase& base = *reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
    version = base.GetVersionString();
    const OrtApi* api = base.GetApi(kOldestApi);
    if (api == nullptr)
      fail<Error>("ONNX Runtime {} is too old; verify needs 1.{} or later", version, kOldestApi);
    Ort::InitApi(api);
    environment.emplace(ORT_LOGGING_LEVEL_FATAL, "onnxsplit").DisableTelemetryEvents();
  }

  std::string version;
  std::optional<Ort::Env> environment;  // even an empty one would call the API to be destroyed
};

const Runtime& runtime() {
  static const Runtime kRuntime;
  return kRuntime;
}

/// The runtime numbers its last three element types in another order than ONNX does.
int element_of(Ort::ConstValue tensor) {
  constexpr std::array kLastThree = {TensorProto::UINT2, TensorProto::INT2, TensorProto::FLOAT8E8M0};
  const int element = tensor.GetTensorTypeAndShapeInfo().GetElementType();
  const size_t index = element - TensorProto::FLOAT8E8M0;
  return index < kLastThree.size() ? kLastThree[index] : element;
}

RuntimeValue share(Ort::Value value) { return {value.release(), Ort::GetApi().ReleaseValue}; }

size_t byte_count(const Array& array) { return ((array.count() * element_bits(array.element)) + 7) / 8; }

void collect_arrays(Ort::ConstValue value, std::vector<Array>& arrays) {
  if (!value.HasValue()) return;
  if (!value.IsTensor()) {
    for (size_t i = 0; i < value.GetCount(); ++i)
      collect_arrays(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()).GetConst(),
                     arrays);
    return;
  }

  Array& array = arrays.emplace_back(
      Array{.element = element_of(value), .dims = value.GetTensorTypeAndShapeInfo().GetShape()});
  for (size_t i = 0; array.element == TensorProto::STRING && i < array.count(); ++i)
    array.strings.push_back(value.GetStringTensorElement(i));
  if (byte_count(array) > 0)
    array.bytes.assign(static_cast<const char*>(value.GetTensorRawData()), byte_count(array));
}

RuntimeValues run_session(Ort::Session session, const RuntimeValues& values) {
  std::vector<std::string> taken = session.GetInputNames();
  for (const std::string& name : taken)
    if (!values.contains(name)) fail<RuntimeError>("it takes '{}', which nothing before it gives", name);
  for (size_t i = 0; i < session.GetOverridableInitializerCount(); ++i)  // the call for all of them leaks
    taken.emplace_back(
        session.GetOverridableInitializerNameAllocated(i, Ort::AllocatorWithDefaultOptions()).get());
  std::vector<const char*> input_names;
  std::vector<const OrtValue*> inputs;
  for (const std::string& name : taken) {
    if (!values.contains(name)) continue;
    input_names.push_back(name.c_str());
    inputs.push_back(values.at(name).get());
  }
  const std::vector<std::string> given = session.GetOutputNames();
  std::vector<const char*> output_names(given.size());
  std::ranges::transform(given, output_names.begin(), [](const std::string& name) { return name.c_str(); });
  std::vector<OrtValue*> outputs(given.size());
  Ort::ThrowOnError(Ort::GetApi().Run(session, nullptr, input_names.data(), inputs.data(), inputs.size(),
                                      output_names.data(), outputs.size(), outputs.data()));
  RuntimeValues results;
  for (size_t i = 0; i < given.size(); ++i) {
    RuntimeValue value = share(Ort::Value(outputs[i]));
    // A weight that is an output may point into a file that the session has mapped. Releases
    // disagree on how to ask for a tensor of the newest types, so those are not copied.
    const bool is_copied =
        is_tensor(value) && element_of(Ort::ConstValue(value.get())) < TensorProto::FLOAT8E8M0;
    results[given[i]] = is_copied ? to_runtime({{"", to_arrays(value).front()}}).at("") : value;
  }
  return results;
}

RuntimeValues run_with(const auto& open_session, const RuntimeValues& values) {
  try {
    Ort::SessionOptions options;
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL)
        .DisableCpuMemArena()
        .SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    return run_session(open_session(options), values);
  } catch (const Ort::Exception& error) {
    const std::vector<std::string_view> lines = absl::StrSplit(error.what(), '\n', absl::SkipWhitespace());
    fail<RuntimeError>("{}", fmt::join(lines, " "));
  }
}

}  // namespace

std::string load_runtime() { return runtime().version; }

RuntimeValues to_runtime(const Arrays& arrays) {
  RuntimeValues values;
  for (const auto& [name, array] : arrays) {
    Ort::Value value =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), array.dims.data(), array.dims.size(),
                                 static_cast<ONNXTensorElementDataType>(array.element));
    for (size_t i = 0; i < array.strings.size(); ++i)
      value.FillStringTensorElement(array.strings[i].c_str(), i);
    if (!array.bytes.empty())
      std::memcpy(value.GetTensorMutableRawData(), array.bytes.data(), array.bytes.size());
    values[name] = share(std::move(value));
  }
  return values;
}

std::vector<Array> to_arrays(const RuntimeValue& value) {
  std::vector<Array> arrays;
  if (value) collect_arrays(Ort::ConstValue(value.get()), arrays);
  return arrays;
}

bool is_tensor(const RuntimeValue& value) {
  return value && Ort::ConstValue(value.get()).HasValue() && Ort::ConstValue(value.get()).IsTensor();
}

RuntimeValues run_model(const fs::path& path, const RuntimeValues& values) {
  return run_with(
      [&](const Ort::SessionOptions& options) {
        return Ort::Session(*runtime().environment, path.c_str(), options);
      },
      values);
}

RuntimeValues run_model(const std::string& bytes, const fs::path& folder, const RuntimeValues& values) {
  const auto open_session = [&](Ort::SessionOptions& options) {
    options.AddConfigEntry("session.model_external_initializers_file_folder_path", folder.c_str());
    return Ort::Session(*runtime().environment, bytes.data(), bytes.size(), options);
  };
  return run_with(open_session, values);
}

}  // namespace onnxsplit
