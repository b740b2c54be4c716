// First the shards run as they are on disk, against a whole model that rounds its 16-bit floats where they
// cross a cut. That nearly always settles it. But a cut can also change where else the runtime rounds, and
// threads can finish in another order. So before we blame a shard, both sides run once more in a strict way
// that leaves the runtime neither choice: on one thread, with every 16-bit tensor rounded. Right shards then
// match.
#include "verify/chain.h"

#include <algorithm>
#include <chrono>

#include "base/messages.h"

namespace onnxsplit {
namespace {

enum class RunMode : uint8_t { kAsOnDisk, kStrict };

/// The host's shards stay on the CPU.
Hardware hardware_for(const Trial& trial, const ShardSummary& shard, RunMode mode) {
  if (mode == RunMode::kStrict) return {.threads = Threads::kOne};
  return {.provider = shard.on_device == false ? std::nullopt : trial.provider};
}

/// What the shards gave, on top of the model's inputs.
struct ChainResult {
  RuntimeValues values;
  std::optional<size_t> stopped_at;  ///< the shard that did not run
  std::string reason;
  std::vector<ShardRun> runs;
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
Session open_shard(const fs::path& path, const RunEdits& whole, RunMode mode, const Hardware& hardware) {
  const bool rounds = mode == RunMode::kStrict && !whole.rounded.empty();
  if (!rounds && !whole.seeds_noise) return Session(path, hardware);

  const Model shard = load_model(path);
  RunEdits edits{.seeds_noise = has_unseeded_noise(shard)};
  if (rounds) edits.rounded = whole.rounded;
  return edits.empty() ? Session(path, hardware) : open_edited(shard, edits, hardware);
}

void save_inputs(const fs::path& folder, const ShardSummary& shard, const RuntimeValues& values) {
  std::vector<std::string> names(shard.inputs.size());
  std::ranges::transform(shard.inputs, names.begin(), &ShardInput::name);
  save_values(folder / (fs::path(shard.file).stem().string() + ".npz"), names, values);
}

RuntimeValues run_timed(const Session& session, const RuntimeValues& values, ShardRun& run) {
  NodePlaces places = session.places();
  // A provider may compile its kernels in the first run.
  if (!places.on_provider.empty()) std::ignore = session.run(values);
  run.on_provider = std::move(places.on_provider);
  run.on_cpu = std::move(places.on_cpu);

  const auto start = std::chrono::steady_clock::now();
  RuntimeValues given = session.run(values);
  run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return given;
}

ChainResult run_chain(const Trial& trial, const RuntimeValues& inputs, const RunEdits& edits, RunMode mode) {
  ChainResult result{.values = inputs};
  for (size_t index = 0; index < trial.shards.size() && !result.stopped_at; ++index) {
    const ShardSummary& shard = trial.shards[index];
    explain(trial.observer, "running " + shard.file);
    if (!trial.save_inputs.empty() && mode == RunMode::kAsOnDisk)
      save_inputs(trial.save_inputs, shard, result.values);

    try {
      ShardRun run{.file = shard.file};
      const RuntimeValues given =
          run_timed(open_shard(trial.folder / shard.file, edits, mode, hardware_for(trial, shard, mode)),
                    result.values, run);
      if (trial.provider && shard.on_device == false) run.on_cpu = shard.ops;
      result.runs.push_back(std::move(run));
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

void require_busy_provider(const Provider& provider, const std::vector<ShardRun>& runs) {
  OpCounts on_cpu;
  for (const ShardRun& run : runs) {
    if (!run.on_provider.empty()) return;
    for (const auto& [op, count] : run.on_cpu) on_cpu[op] += count;
  }
  fail_on_idle_provider(provider, on_cpu);
}

/// Nothing if the two cannot be compared, as when only one side has the tensor, or has quantized it.
std::optional<Difference> compare_at_cut(const std::string& name, const RuntimeValues& actual,
                                         const RuntimeValues& expected, Tolerance tolerance) {
  if (!expected.contains(name)) return std::nullopt;
  std::vector<Array> got = to_arrays(actual.at(name));
  const std::vector<Array> wanted = to_arrays(expected.at(name));
  if (got.size() == 1 && wanted.size() == 1) {
    got.front() = with_element(std::move(got.front()), wanted.front().element);
    if (got.front().element != wanted.front().element) return std::nullopt;
  }
  return compare(got, wanted, tolerance);
}

/// What a wrong shard may have inherited unseen.
struct Uncompared {
  size_t first_shard = 0;
  std::set<std::string> names;
};

void name_culprit(const Trial& trial, size_t index, const std::string& evidence, const Uncompared& unseen,
                  VerifyRun& run) {
  if (unseen.names.empty()) {
    run.first_wrong_shard = index;
    run.fault =
        fmt::format("shard {} ({}) is the first to go wrong: {}", index, trial.shards[index].file, evidence);
    if (!trial.tolerance.is_exact())
      run.fault +=
          fmt::format("; the tolerance may not suit a tensor at a cut, so let {} find the worst layer",
                      option("layers", true));
    return;
  }
  run.fault = fmt::format(
      "one of the shards {} to {} is the first to go wrong: {}. Before that, {} could not be compared, as "
      "the source has no such tensor; {} looks through quantizing",
      unseen.first_shard, index, evidence, list_names({unseen.names.begin(), unseen.names.end()}, 3),
      option("layers", true));
}

/// Holds each shard's outputs against the same tensors inside the whole model.
void blame_shard(const Trial& trial, const RuntimeValues& inputs, RunEdits edits, const RuntimeValues& actual,
                 VerifyRun& run) {
  const Graph& graph = trial.model.graph;
  for (const ShardSummary& shard : trial.shards)
    for (const ShardOutput& output : shard.outputs)
      if (const ValueId id = graph.find(output.name); id != kNone && graph.values[id].output == nullptr)
        edits.more_outputs.push_back(output.name);
  const RuntimeValues expected = open_whole_model(trial.model, edits, {.threads = Threads::kOne}).run(inputs);

  std::map<std::string, Uncompared> behind;  // by each tensor that could not be compared
  for (size_t index = 0; index < trial.shards.size(); ++index) {
    const ShardSummary& shard = trial.shards[index];
    Uncompared unseen{.first_shard = index};
    for (const ShardInput& input : shard.inputs) {
      if (!behind.contains(input.name)) continue;
      unseen.first_shard = std::min(unseen.first_shard, behind.at(input.name).first_shard);
      unseen.names.insert(behind.at(input.name).names.begin(), behind.at(input.name).names.end());
    }

    for (const ShardOutput& output : shard.outputs) {
      const std::optional<Difference> difference =
          compare_at_cut(output.name, actual, expected, trial.tolerance);
      if (!difference)
        (behind[output.name] = unseen).names.insert(output.name);
      else if (!difference->matches)
        return name_culprit(trial, index, fmt::format("'{}' {}", output.name, difference->text), unseen, run);
    }
  }
}

/// For a run whose outputs differ: clears the shards, or finds the first wrong one.
void judge_strictly(const Trial& trial, const RuntimeValues& inputs, VerifyRun& run) {
  const RunEdits edits = edits_of_whole(trial, RunMode::kStrict);
  const RuntimeValues expected = open_whole_model(trial.model, edits, {.threads = Threads::kOne}).run(inputs);
  const ChainResult chain = run_chain(trial, inputs, edits, RunMode::kStrict);
  if (chain.stopped_at) return;

  VerifyRun strict;
  judge_outputs(trial.model, chain.values, expected, {}, strict);
  if (!strict.fault.empty()) return blame_shard(trial, inputs, edits, chain.values, run);
  explain(trial.observer,
          run.fault + ", but not once both sides run on one thread and round each 16-bit tensor");
  run.outputs = std::move(strict.outputs);
  run.fault.clear();
}

}  // namespace

VerifyRun compare_with_chain(const Trial& trial, const FeedSource& feeds) {
  const RunEdits edits = edits_of_whole(trial, RunMode::kAsOnDisk);
  const Reference reference = run_reference(
      std::bind_front(&Session::run, open_whole_model(trial.model, edits, {})), feeds, trial.observer);
  const ChainResult chain = run_chain(trial, reference.inputs, edits, RunMode::kAsOnDisk);

  VerifyRun run{.inputs = reference.origin, .first_wrong_shard = chain.stopped_at, .shards = chain.runs};
  if (chain.stopped_at) {
    run.fault = fmt::format(
        "shard {} ({}) does not run {}: {}", *chain.stopped_at, trial.shards[*chain.stopped_at].file,
        trial.provider ? "on " + trial.provider->name : "as its manifest says", chain.reason);
    return run;
  }
  if (trial.provider) require_busy_provider(*trial.provider, chain.runs);

  judge_outputs(trial.model, chain.values, reference.outputs, trial.tolerance, run);
  const auto wrong = std::ranges::find(run.outputs, false, &OutputComparison::matches);
  if (wrong == run.outputs.end() || !chain.values.contains(wrong->name)) return run;
  if (trial.provider)
    blame_shard(trial, reference.inputs, edits, chain.values, run);
  else
    judge_strictly(trial, reference.inputs, run);
  return run;
}

}  // namespace onnxsplit
