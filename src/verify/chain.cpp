// First the shards run as they are on disk, against a whole model that rounds its 16-bit floats where they
// cross a cut. That nearly always settles it. But a cut can also change where else the runtime rounds, and
// threads can finish in another order. So before we blame a shard, both sides run once more in a strict way
// that leaves the runtime neither choice: on one thread, with every 16-bit tensor rounded. Right shards then
// match.
#include "verify/chain.h"

#include <algorithm>

#include "base/messages.h"
#include "verify/npz.h"

namespace onnxsplit {
namespace {

enum class RunMode : uint8_t { kAsOnDisk, kStrict };

Threads threads_for(RunMode mode) { return mode == RunMode::kStrict ? Threads::kOne : Threads::kAll; }

/// What the shards gave, on top of the model's inputs.
struct ChainResult {
  RuntimeValues values;
  std::optional<size_t> stopped_at;  ///< the shard that did not run
  std::string reason;
};

/// By the shards' own files. One that is damaged is left for its run to report.
std::unordered_map<std::string, size_t> shard_of_each_tensor(const Trial& trial) {
  std::unordered_map<std::string, size_t> shard_of;
  for (size_t index = 0; index < trial.shards.size(); ++index) {
    try {
      const Model shard = load_model(trial.folder / trial.shards[index].file);
      for (const Value& value : shard.graph.values)
        if (value.producer != kNone) shard_of.try_emplace(std::string(value.name), index);
    } catch (const Error&) {
      break;
    }
  }
  return shard_of;
}

RunEdits edits_of_whole(const Trial& trial, RunMode mode) {
  RunEdits edits{.seeds_noise = has_unseeded_noise(trial.model), .is_edited_already = trial.is_model_edited};
  if (mode == RunMode::kStrict) {
    edits.rounded = half_tensors(trial.model);
    return edits;
  }

  for (const ShardSummary& shard : trial.shards)
    for (const ShardInput& input : shard.inputs)
      if (input.from && (input.type == "float16" || input.type == "bfloat16"))
        edits.rounded.insert(input.name);
  if (!edits.rounded.empty()) edits.shard_of = shard_of_each_tensor(trial);
  return edits;
}

/// A shard gets the seeds of the whole model and, in a strict run, its rounding. Most need neither.
Session open_shard(const fs::path& path, const RunEdits& whole, RunMode mode) {
  const bool rounds = mode == RunMode::kStrict && !whole.rounded.empty();
  if (!rounds && !whole.seeds_noise) return Session(path, threads_for(mode));

  const Model shard = load_model(path);
  RunEdits edits{.seeds_noise = has_unseeded_noise(shard)};
  if (rounds) edits.rounded = whole.rounded;
  return edits.empty() ? Session(path, threads_for(mode)) : open_edited(shard, edits, threads_for(mode));
}

void save_inputs(const fs::path& folder, const ShardSummary& shard, const RuntimeValues& values) {
  Arrays arrays;
  for (const ShardInput& input : shard.inputs) {
    if (!values.contains(input.name)) continue;
    if (!is_tensor(values.at(input.name)))
      fail<FileError>("a .npz file cannot hold '{}', which is {}; leave out {}", input.name, input.type,
                      option("save-inputs"));
    arrays[input.name] = to_arrays(values.at(input.name)).front();
  }
  fs::create_directories(folder);
  write_npz(folder / (fs::path(shard.file).stem().string() + ".npz"), arrays);
}

ChainResult run_chain(const Trial& trial, const RuntimeValues& inputs, const RunEdits& edits, RunMode mode) {
  ChainResult result{.values = inputs};
  for (size_t index = 0; index < trial.shards.size() && !result.stopped_at; ++index) {
    const ShardSummary& shard = trial.shards[index];
    explain(trial.observer, "running " + shard.file);
    if (!trial.save_inputs.empty() && mode == RunMode::kAsOnDisk)
      save_inputs(trial.save_inputs, shard, result.values);

    try {
      const RuntimeValues given = open_shard(trial.folder / shard.file, edits, mode).run(result.values);
      for (const ShardOutput& output : shard.outputs) {
        if (!given.contains(output.name)) fail<RuntimeError>("it does not give '{}'", output.name);
        result.values[output.name] = given.at(output.name);
      }
    } catch (const Error& error) {
      result.stopped_at = index;
      result.reason = error.what();
    }
  }
  return result;
}

Difference compare_value(const std::string& name, const RuntimeValues& actual, const RuntimeValues& expected,
                         Tolerance tolerance) {
  if (!actual.contains(name)) return compare({Array()}, {}, tolerance);
  return compare(to_arrays(actual.at(name)), to_arrays(expected.at(name)), tolerance);
}

std::vector<OutputComparison> compare_outputs(const Model& model, const RuntimeValues& actual,
                                              const RuntimeValues& expected, Tolerance tolerance) {
  std::vector<OutputComparison> outputs;
  for (const onnx::ValueInfoProto& output : model.proto->graph().output()) {
    const std::string& name = output.name();
    const Difference difference = compare_value(name, actual, expected, tolerance);
    outputs.push_back({.name = name,
                       .matches = difference.matches,
                       .max_error = difference.max_error,
                       .has_values = why_it_proves_nothing(to_arrays(expected.at(name))).empty()});
  }
  return outputs;
}

bool all_match(const std::vector<OutputComparison>& outputs) {
  return std::ranges::all_of(outputs, &OutputComparison::matches);
}

/// Holds each shard's outputs in a strict run against the same tensors inside the whole model.
void blame_shard(const Trial& trial, const RuntimeValues& inputs, RunEdits edits, const RuntimeValues& actual,
                 VerifyRun& run) {
  const Graph& graph = trial.model.graph;
  for (const ShardSummary& shard : trial.shards)
    for (const ShardOutput& output : shard.outputs)
      if (const ValueId id = graph.find(output.name); id != kNone && graph.values[id].output == nullptr)
        edits.more_outputs.push_back(output.name);
  const RuntimeValues expected = open_whole_model(trial.model, edits, Threads::kOne).run(inputs);

  for (size_t index = 0; index < trial.shards.size(); ++index) {
    const ShardSummary& shard = trial.shards[index];
    for (const ShardOutput& output : shard.outputs) {
      if (!expected.contains(output.name)) continue;
      const Difference difference = compare_value(output.name, actual, expected, trial.tolerance);
      if (difference.matches) continue;
      run.first_wrong_shard = index;
      run.fault = fmt::format("shard {} ({}) is the first to go wrong: '{}' {}", index, shard.file,
                              output.name, difference.text);
      return;
    }
  }
}

/// For a run whose outputs differ: clears the shards, or finds the first wrong one.
void judge_strictly(const Trial& trial, const RuntimeValues& inputs, VerifyRun& run) {
  const RunEdits edits = edits_of_whole(trial, RunMode::kStrict);
  const RuntimeValues expected = open_whole_model(trial.model, edits, Threads::kOne).run(inputs);
  const ChainResult chain = run_chain(trial, inputs, edits, RunMode::kStrict);
  if (chain.stopped_at) return;

  std::vector<OutputComparison> outputs = compare_outputs(trial.model, chain.values, expected, {});
  if (!all_match(outputs)) return blame_shard(trial, inputs, edits, chain.values, run);
  explain(trial.observer,
          run.fault + ", but not once both sides run on one thread and round each 16-bit tensor");
  run.outputs = std::move(outputs);
  run.fault.clear();
}

}  // namespace

VerifyRun compare_with_chain(const Trial& trial, const FeedSource& feeds) {
  const RunEdits edits = edits_of_whole(trial, RunMode::kAsOnDisk);
  const Reference reference =
      run_reference(open_whole_model(trial.model, edits, Threads::kAll), feeds, trial.observer);
  const ChainResult chain = run_chain(trial, reference.inputs, edits, RunMode::kAsOnDisk);

  VerifyRun run{.inputs = reference.origin, .first_wrong_shard = chain.stopped_at};
  if (chain.stopped_at) {
    run.fault = fmt::format("shard {} ({}) does not run as its manifest says: {}", *chain.stopped_at,
                            trial.shards[*chain.stopped_at].file, chain.reason);
    return run;
  }

  run.outputs = compare_outputs(trial.model, chain.values, reference.outputs, trial.tolerance);
  const auto wrong = std::ranges::find(run.outputs, false, &OutputComparison::matches);
  if (wrong == run.outputs.end()) return run;
  if (!chain.values.contains(wrong->name)) {
    run.fault =
        fmt::format("no shard gives the output '{}'; were they made from another model?", wrong->name);
    return run;
  }

  run.fault = fmt::format("the output '{}' {}", wrong->name,
                          compare_value(wrong->name, chain.values, reference.outputs, trial.tolerance).text);
  judge_strictly(trial, reference.inputs, run);
  return run;
}

}  // namespace onnxsplit
