#include "verify/reference.h"

#include <algorithm>

#include "base/messages.h"
#include "verify/compare.h"

namespace onnxsplit {
namespace {

/// An output may be empty on any made-up input, as a detector's boxes are, so the search for a better feed is
/// short.
constexpr int kMaxFinishedRuns = 4;

Session open_source(const Model& model, const Hardware& hardware) {
  try {
    return Session(model.path(), hardware);
  } catch (const LoadError&) {
    if (!model.has_external_data) throw;
    // ONNX Runtime cannot read a small tensor, such as a shape, from a data file. We have those inline.
    return open_edited(model, {}, hardware);
  }
}

size_t count_with_values(const RuntimeValues& outputs) {
  return std::ranges::count_if(
      outputs, [](const auto& output) { return why_it_proves_nothing(to_arrays(output.second)).empty(); });
}

std::string describe_refusal(const Feed& feed, const RuntimeError& refusal) {
  return fmt::format("the whole model does not run on {}; {}. ONNX Runtime {} says: {}", feed.origin,
                     feed.is_made_up
                         ? fmt::format("give sizes that it accepts with {}, or real inputs with {}",
                                       option("dim"), option("inputs"))
                         : "check those inputs",
                     load_runtime(), refusal.what());
}

}  // namespace

Session open_whole_model(const Model& model, const RunEdits& edits, const Hardware& hardware) {
  try {
    return edits.empty() ? open_source(model, hardware) : open_edited(model, edits, hardware);
  } catch (const LoadError& refusal) {
    if (refusal.is_about_versions())
      fail<LoadError>(
          "ONNX Runtime {} is too old to load {}, which has IR version {} and opset {}; export the model "
          "with "
          "lower ones, or use a newer runtime: {}. It says: {}",
          load_runtime(), model.path().string(), model.proto->ir_version(),
          opset_version(model.proto->opset_import(), ""), kHowToGetRuntime, refusal.what());
    fail<LoadError>(
        "ONNX Runtime {} cannot load {} on a CPU, so the shards cannot be run against it; {} needs no "
        "runtime. It says: {}",
        load_runtime(), model.path().string(), command("prove"), refusal.what());
  }
}

Reference run_reference(const ModelRun& run_whole, const FeedSource& next_feed, const Observer& observer) {
  std::optional<Reference> best;
  size_t most_with_values = 0;
  std::string first_refusal;

  for (int finished = 0; finished < kMaxFinishedRuns;) {
    const std::optional<Feed> feed = next_feed();
    if (!feed) break;

    Reference run{.origin = feed->origin, .inputs = to_runtime(feed->arrays)};
    try {
      run.outputs = run_whole(run.inputs);
    } catch (const LoadError&) {
      throw;
    } catch (const RuntimeError& refusal) {
      explain(observer, fmt::format("the model refuses {}: {}", feed->origin, refusal.what()));
      if (first_refusal.empty()) first_refusal = describe_refusal(*feed, refusal);
      continue;
    }

    ++finished;
    const size_t with_values = count_with_values(run.outputs);
    if (with_values == run.outputs.size()) return run;
    if (!best || with_values > most_with_values) {
      best = std::move(run);
      most_with_values = with_values;
    }
  }

  if (!best) throw RuntimeError(first_refusal);
  return std::move(*best);
}

}  // namespace onnxsplit
