#pragma once

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "onnxsplit/manifest.h"

namespace onnxsplit {

/// Runs a folder of shards in place of an Ort::Session, in the ONNX Runtime that your program links. Threads
/// may share it. Errors are those of this library, and name the shard.
class Pipeline {
 public:
  /// With no `variant`, each run takes the first that its inputs fit. `env` must outlive the pipeline.
  Pipeline(const Ort::Env& env, const std::filesystem::path& folder,
           const Ort::SessionOptions& options = Ort::SessionOptions(), const std::string& variant = "")
      : env_(env),
        folder_(std::filesystem::absolute(folder)),
        manifest_(read_manifest(folder)),
        options_(options.Clone()) {
    // After a run, a session's threads would spin on the cores that the next shard needs.
    if (!options_.HasConfigEntry(kStopSpinning)) options_.AddConfigEntry(kStopSpinning, "1");
    if (manifest_.workload) options_.DisableMemPattern();

    if (manifest_.variants.empty() && variant.empty())
      add_route({.settings = manifest_.settings, .shards = manifest_.shards});
    for (const Variant& listed : manifest_.variants)
      if (variant.empty() || listed.name == variant) add_route(listed);
    if (routes_.empty())
      throw UsageError("the shards have no variant '" + variant + "'; see their manifest.json");
    for (size_t index = 0; index < routes_.front().sessions.size(); ++index) session(routes_.front(), index);
  }

  /// Its `inputs` and `outputs` are the model's.
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }

  /// As Ort::Session's. It runs only the shards that these outputs need.
  std::vector<Ort::Value> Run(  // NOLINT(readability-identifier-naming): as in ONNX Runtime
      const Ort::RunOptions& options, const char* const* input_names, const Ort::Value* input_values,
      size_t input_count, const char* const* output_names, size_t output_count) {
    Feed feed;
    for (size_t i = 0; i < input_count; ++i) feed[input_names[i]] = &input_values[i];
    const Names wanted(output_names, output_names + output_count);
    if (wanted.size() < output_count) throw UsageError("an output is asked for twice; name each once");
    Route& route = route_for(feed);

    std::map<std::string_view, Ort::Value> made;
    for (const Step& step : steps_for(route.variant, wanted)) {
      run_step(route, step, options, feed, made);
      for (const std::string_view name : step.frees) made.erase(name);
    }

    std::vector<Ort::Value> outputs;
    for (const char* name : std::span(output_names, output_count))
      outputs.push_back(std::move(made.at(name)));
    return outputs;
  }

 private:
  static constexpr const char* kStopSpinning = "session.force_spinning_stop";

  using Feed = std::map<std::string_view, const Ort::Value*>;
  using Names = std::set<std::string_view>;

  struct Route {
    Variant variant;
    std::vector<std::unique_ptr<Ort::Session>> sessions;  // each is opened when it is first needed
  };

  struct Step {
    size_t index = 0;
    std::vector<const char*> gives;
    std::vector<std::string_view> frees;  // what no later step reads
  };

  void add_route(const Variant& variant) {
    routes_.emplace_back(Route{.variant = variant, .sessions = {}}).sessions.resize(variant.shards.size());
  }

  Ort::Session& session(Route& route, size_t index) {
    const std::scoped_lock lock(*opening_);
    const std::string& file = route.variant.shards[index].file;
    const std::filesystem::path path = folder_ / file;
    try {
      if (!route.sessions[index])
        route.sessions[index] = std::make_unique<Ort::Session>(env_, path.c_str(), options_);
    } catch (const Ort::Exception& error) {
      throw ModelError("ONNX Runtime cannot open " + file + ": " + error.what());
    }
    return *route.sessions[index];
  }

  /// Whether a fed value is the one that the variant has fixed. Only a single bool or integer can be told to
  /// be.
  static bool is_fixed_value(const Ort::Value& value, std::string fixed) {
    std::erase_if(fixed, [](char letter) { return letter == '[' || letter == ']' || letter == ' '; });
    const auto info = value.GetTensorTypeAndShapeInfo();
    if (info.GetElementCount() != 1 || fixed.empty()) return false;
    switch (info.GetElementType()) {
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
        return *value.GetTensorData<bool>() ==
               (std::string_view("tTyY1").find(fixed.front()) != std::string_view::npos);
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
        return std::to_string(*value.GetTensorData<int32_t>()) == fixed;
      case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
        return std::to_string(*value.GetTensorData<int64_t>()) == fixed;
      default:
        return false;
    }
  }

  static bool has_sizes(const Feed& feed, const ShardInput& input) {
    const auto fed = feed.find(input.name);
    if (input.from || !input.shape || fed == feed.end() || !fed->second->IsTensor()) return true;
    return std::ranges::equal(*input.shape, fed->second->GetTensorTypeAndShapeInfo().GetShape(),
                              [](const Dimension& declared, int64_t size) {
                                return !std::holds_alternative<int64_t>(declared) ||
                                       std::get<int64_t>(declared) == size;
                              });
  }

  /// The first that the feed fits. If its sizes fit none, the nearest, whose run will say what is wrong.
  Route& route_for(const Feed& feed) {
    Route* nearest = nullptr;
    for (Route& route : routes_) {
      const auto is_as_fixed = [&](const auto& fixed) {
        return !feed.contains(fixed.first) || is_fixed_value(*feed.at(fixed.first), fixed.second);
      };
      const auto fits = [&](const ShardSummary& shard) {
        return std::ranges::all_of(shard.inputs,
                                   [&](const ShardInput& input) { return has_sizes(feed, input); });
      };
      if (!std::ranges::all_of(route.variant.settings.fixed_inputs, is_as_fixed)) continue;
      if (routes_.size() == 1 || std::ranges::all_of(route.variant.shards, fits)) return route;
      if (nearest == nullptr) nearest = &route;
    }
    if (nearest == nullptr)
      throw UsageError(
          "an input that the shards have fixed is fed a value that they were not made for; leave it out");
    return *nearest;
  }

  /// Walking backwards, the first reader that we meet is the last to run.
  static std::vector<Step> steps_for(const Variant& variant, const Names& wanted) {
    std::vector<Step> steps;
    Names missing = wanted;
    Names kept = wanted;
    for (size_t index = variant.shards.size(); index-- > 0;) {
      Step step{.index = index, .gives = {}, .frees = {}};
      for (const ShardOutput& output : variant.shards[index].outputs)
        if (missing.erase(output.name) > 0) step.gives.push_back(output.name.c_str());
      if (step.gives.empty()) continue;

      for (const ShardInput& input : variant.shards[index].inputs) {
        if (!input.from) continue;
        missing.insert(input.name);
        if (kept.insert(input.name).second) step.frees.emplace_back(input.name);
      }
      steps.push_back(std::move(step));
    }

    if (!missing.empty())
      throw UsageError("no shard gives '" + std::string(*missing.begin()) +
                       "'; manifest().outputs lists the model's outputs");
    std::ranges::reverse(steps);
    return steps;
  }

  void run_step(Route& route, const Step& step, const Ort::RunOptions& options, const Feed& feed,
                std::map<std::string_view, Ort::Value>& made) {
    const ShardSummary& shard = route.variant.shards[step.index];
    std::vector<const char*> names;
    std::vector<const OrtValue*> values;
    for (const ShardInput& input : shard.inputs) {
      if (!input.from && !feed.contains(input.name)) continue;  // it may have a default
      names.push_back(input.name.c_str());
      values.push_back(input.from ? made.at(input.name) : *feed.at(input.name));
    }

    // The C++ call wants its values side by side, which would take them from the caller.
    std::vector<OrtValue*> results(step.gives.size());
    const Ort::Status status(Ort::GetApi().Run(session(route, step.index), options, names.data(),
                                               values.data(), values.size(), step.gives.data(),
                                               step.gives.size(), results.data()));
    if (!status.IsOK())
      throw Error("shard " + std::to_string(step.index) + " (" + shard.file +
                  ") failed: " + status.GetErrorMessage());
    for (size_t i = 0; i < results.size(); ++i) made.insert_or_assign(step.gives[i], Ort::Value(results[i]));
  }

  const Ort::Env& env_;
  std::filesystem::path folder_;
  Manifest manifest_;
  Ort::SessionOptions options_;
  std::vector<Route> routes_;
  std::unique_ptr<std::mutex> opening_ = std::make_unique<std::mutex>();
};

}  // namespace onnxsplit
