#include "verify/runtime.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cstring>

#include "base/messages.h"
#include "model/op_types.h"
#include "verify/runtime_environment.h"

namespace onnxsplit {
namespace {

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

RuntimeValues run_session(OrtSession* handle, const RuntimeValues& values) {
  const Ort::UnownedSession session(handle);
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
  Ort::ThrowOnError(Ort::GetApi().Run(handle, nullptr, input_names.data(), inputs.data(), inputs.size(),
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

std::shared_ptr<OrtSession> create_session(const Hardware& hardware, const auto& create) {
  const Ort::Env& environment = runtime_environment();
  try {
    Ort::SessionOptions options;
    options.DisableCpuMemArena()
        .SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL)
        .SetIntraOpNumThreads(hardware.threads == Threads::kOne ? 1 : 0);
    if (hardware.provider)
      add_provider(*hardware.provider, options);
    else  // KleidiAI, on Arm, would sum a divided weight in another order than the whole
      options.SetGraphOptimizationLevel(ORT_DISABLE_ALL).AddConfigEntry("mlas.disable_kleidiai", "1");
    return {create(environment, options).release(), Ort::GetApi().ReleaseSession};
  } catch (const Ort::Exception& error) {
    throw LoadError(on_one_line(error));
  }
}

}  // namespace

bool LoadError::is_about_versions() const {
  const std::string_view text = what();
  return absl::StrContains(text, "Unsupported model IR version") || absl::StrContains(text, "is till opset");
}

RuntimeValues to_runtime(const Arrays& arrays) {
  RuntimeValues values;
  for (const auto& [name, array] : arrays) {
    Ort::Value value =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), array.dims.data(), array.dims.size(),
                                 static_cast<ONNXTensorElementDataType>(array.element));
    for (size_t i = 0; i < array.strings.size(); ++i)
      std::ranges::copy(array.strings[i],
                        value.GetResizedStringTensorElementBuffer(i, array.strings[i].size()));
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

int element_type(const RuntimeValue& tensor) { return element_of(Ort::ConstValue(tensor.get())); }

Session::Session(const fs::path& path, const Hardware& hardware)
    : session_(create_session(hardware,
                              [&](const Ort::Env& environment, const Ort::SessionOptions& options) {
                                return Ort::Session(environment, fs::runtime_form(path).c_str(), options);
                              })),
      provider_(hardware.provider) {}

Session::Session(const std::string& bytes, const fs::path& folder, const Hardware& hardware)
    : session_(create_session(hardware,
                              [&](const Ort::Env& environment, Ort::SessionOptions& options) {
                                options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                                                       reinterpret_cast<const char*>(
                                                           fs::runtime_form(folder).u8string().c_str()));
                                return Ort::Session(environment, bytes.data(), bytes.size(), options);
                              })),
      provider_(hardware.provider) {}

NodePlaces Session::places() const {
  NodePlaces places;
  if (!provider_) return places;
  for (const auto& part : Ort::UnownedSession(session_.get()).GetEpGraphAssignmentInfo()) {
    OpCounts& counts = provider_->is(part.GetEpName()) ? places.on_provider : places.on_cpu;
    for (const auto& node : part.GetNodes()) {
      // The runtime moves an op to a domain of its own when it changes the layout.
      const std::string domain = node.GetDomain();
      ++counts[op_type_in(domain == "com.ms.internal.nhwc" ? "" : domain, node.GetOperatorType())];
    }
  }
  return places;
}

RuntimeValues Session::run(const RuntimeValues& values) const {
  try {
    return run_session(session_.get(), values);
  } catch (const Ort::Exception& error) {
    throw RuntimeError(on_one_line(error));
  }
}

}  // namespace onnxsplit
