#include "verify/chain.h"

#include <algorithm>

#include "base/messages.h"
#include "model/flow.h"
#include "verify/compare.h"
#include "verify/npz.h"
#include "write/model_files.h"

namespace onnxsplit {
namespace {

/// Runs the model as we loaded it, with more of its tensors as outputs.
RuntimeValues run_loaded_model(const Model& model, const std::vector<std::string>& outputs,
                               const RuntimeValues& inputs) {
  onnx::ModelProto proto = *model.proto;
  for (const std::string& name : outputs) proto.mutable_graph()->add_output()->set_name(name);
  return run_model(serialize_beside(model, proto), folder_of(model.path()), inputs);
}

RuntimeValues run_source(const Model& model, const RuntimeValues& inputs) {
  try {
    return run_model(model.path(), inputs);
  } catch (const RuntimeError&) {
    if (!model.has_external_data) throw;
    // ONNX Runtime cannot read a small tensor, such as a shape, from a data file. We have those inline.
    return run_loaded_model(model, {}, inputs);
  }
}

RuntimeValues run_reference(const Model& model, const Feed& feed, const RuntimeValues& inputs) {
  try {
    return run_source(model, inputs);
  } catch (const RuntimeError& refusal) {
    fail<RuntimeError>("the whole model does not run on {}; {}. ONNX Runtime {} says: {}", feed.origin,
                       feed.is_made_up ? "give sizes that it accepts with --dim, or real inputs with --inputs"
                                       : "check those inputs",
                       load_runtime(), refusal.what());
  }
}

void save_inputs(const fs::path& folder, const ShardSummary& shard, const RuntimeValues& values) {
  Arrays arrays;
  for (const ShardInput& input : shard.inputs) {
    if (!values.contains(input.name)) continue;
    if (!is_tensor(values.at(input.name)))
      fail<FileError>("a .npz file cannot hold '{}', which is {}; leave out --save-inputs", input.name,
                      input.type);
    arrays[input.name] = to_arrays(values.at(input.name)).front();
  }
  fs::create_directories(folder);
  write_npz(folder / fs::path(shard.file).replace_extension(".npz"), arrays);
}

/// Adds what each shard gives to `values`. A shard that does not run is a fault, and ends the chain.
void run_chain(const Trial& trial, RuntimeValues& values, VerifyRun& run) {
  for (size_t index = 0; index < trial.manifest.shards.size() && run.fault.empty(); ++index) {
    const ShardSummary& shard = trial.manifest.shards[index];
    if (!trial.save_inputs.empty()) save_inputs(trial.save_inputs, shard, values);
    try {
      RuntimeValues given = run_model(trial.folder / shard.file, values);
      for (const ShardOutput& output : shard.outputs) {
        if (!given.contains(output.name)) fail<RuntimeError>("it does not give '{}'", output.name);
        values[output.name] = given.at(output.name);
      }
    } catch (const RuntimeError& error) {
      run.first_wrong_shard = index;
      run.fault =
          fmt::format("shard {} ({}) does not run as its manifest says: {}", index, shard.file, error.what());
    }
  }
}

/// Holds each shard's outputs against the same tensors inside the whole model.
void blame_shard(const Trial& trial, const RuntimeValues& inputs, RuntimeValues expected,
                 const RuntimeValues& values, VerifyRun& run) {
  std::vector<std::string> crossing;
  for (const ShardSummary& shard : trial.manifest.shards)
    for (const ShardOutput& output : shard.outputs)
      if (!expected.contains(output.name) && trial.model.graph.find(output.name) != kNone)
        crossing.push_back(output.name);
  expected.merge(run_loaded_model(trial.model, crossing, inputs));
  for (size_t index = 0; index < trial.manifest.shards.size(); ++index) {
    const ShardSummary& shard = trial.manifest.shards[index];
    for (const ShardOutput& output : shard.outputs) {
      if (!expected.contains(output.name)) continue;
      const Difference difference =
          compare(to_arrays(values.at(output.name)), to_arrays(expected.at(output.name)),
                  trial.tolerance(output.name));
      if (difference.matches) continue;
      run.first_wrong_shard = index;
      run.fault = fmt::format("shard {} ({}) is the first to go wrong: '{}' {}", index, shard.file,
                              output.name, difference.text);
      if (std::ranges::any_of(trace_flow(trial.model).steps, &Step::is_random))
        run.fault += "; the model has random ops, so give inputs that turn their noise off";
      return;
    }
  }
}

}  // namespace

std::set<std::string> rounded_values(const Model& model, const Manifest& manifest) {
  std::set<std::string> rounded;
  for (const ShardSummary& shard : manifest.shards)
    for (const ShardInput& input : shard.inputs)
      if (input.from && input.type.ends_with("float16")) rounded.insert(input.name);
  for (const Node& node : model.graph.nodes)
    if (std::ranges::any_of(node.reads, [&](ValueId id) { return rounded.contains(model.graph.name(id)); }))
      rounded.insert(node.proto->output().begin(), node.proto->output().end());
  return rounded;
}

VerifyRun compare_with_chain(const Trial& trial, const Feed& feed) {
  const RuntimeValues inputs = to_runtime(feed.arrays);
  const RuntimeValues expected = run_reference(trial.model, feed, inputs);
  VerifyRun run{.inputs = feed.origin};
  RuntimeValues values = inputs;
  run_chain(trial, values, run);
  if (!run.fault.empty()) return run;
  for (const onnx::ValueInfoProto& output : trial.model.proto->graph().output()) {
    const std::string& name = output.name();
    const std::vector<Array> wanted = to_arrays(expected.at(name));
    const Difference difference =
        compare(values.contains(name) ? to_arrays(values.at(name)) : std::vector<Array>(), wanted,
                trial.tolerance(name));
    run.outputs.push_back({.name = name, .matches = difference.matches, .max_error = difference.max_error});
    if (!values.contains(name))
      run.fault = fmt::format("no shard gives the output '{}'; were they made from another model?", name);
    else if (is_all_nan(wanted))
      run.fault = fmt::format(
          "the whole model's '{}' is all NaN, which proves nothing; give other inputs with --inputs", name);
  }
  if (!std::ranges::all_of(run.outputs, &OutputComparison::matches))
    blame_shard(trial, inputs, expected, values, run);
  return run;
}

}  // namespace onnxsplit
