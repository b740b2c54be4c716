#include "verify/trial.h"

#include "base/messages.h"
#include "verify/npz.h"

namespace onnxsplit {

Difference compare_value(const std::string& name, const RuntimeValues& actual, const RuntimeValues& expected,
                         Tolerance tolerance) {
  if (!actual.contains(name)) return compare({Array()}, {}, tolerance);
  return compare(to_arrays(actual.at(name)), to_arrays(expected.at(name)), tolerance);
}

void judge_outputs(const Model& model, const RuntimeValues& actual, const RuntimeValues& expected,
                   Tolerance tolerance, VerifyRun& run) {
  for (const onnx::ValueInfoProto& output : model.proto->graph().output()) {
    const std::string& name = output.name();
    const Difference difference = compare_value(name, actual, expected, tolerance);
    run.outputs.push_back({.name = name,
                           .matches = difference.matches,
                           .max_error = difference.max_error,
                           .has_values = why_it_proves_nothing(to_arrays(expected.at(name))).empty()});
    if (difference.matches || !run.fault.empty()) continue;
    run.fault = actual.contains(name)
                    ? fmt::format("the output '{}' {}", name, difference.text)
                    : fmt::format("no shard gives the output '{}'; were they made from another model?", name);
  }
}

void save_values(const fs::path& file, const std::vector<std::string>& names, const RuntimeValues& values) {
  Arrays arrays;
  for (const std::string& name : names) {
    if (!values.contains(name)) continue;
    if (!is_tensor(values.at(name)))
      fail<FileError>("a .npz file cannot hold '{}', which is no tensor; leave out {}", name,
                      option("save-inputs"));
    arrays[name] = to_arrays(values.at(name)).front();
  }
  fs::create_directories(file.parent_path());
  write_npz(file, arrays);
}

void fail_on_idle_provider(const Provider& provider, const OpCounts& on_cpu) {
  fail<Error>(
      "the provider {} took no node, so all would run on the CPU ({}); check its options, and for an NPU "
      "make the sizes static with {} in a split",
      provider.name, describe_ops(on_cpu), option("dim"));
}

}  // namespace onnxsplit
