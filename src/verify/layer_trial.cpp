// Each layer runs three times: the source's, the copy's on what the copy has computed so far, and the copy's
// on the source's tensors. The second shows how the noise piles up, and the third where it comes from. Only
// one layer is loaded at a time, and a tensor is dropped after its last reader. Before all that, the source
// runs through by itself, to find inputs that it accepts.
#include "verify/layer_trial.h"

#include <algorithm>

#include "base/messages.h"
#include "base/paging.h"
#include "cut/declared_dims.h"
#include "cut/extract.h"
#include "cut/loadable_part.h"
#include "model/op_types.h"
#include "prepare/prepare.h"
#include "verify/extract_command.h"

namespace onnxsplit {
namespace {

/// A single file may still have the functions that were inlined in the source.
Model with_functions_as_in(const Settings& source, Model copy) {
  Settings settings{.inline_functions = source.inline_functions};
  prepare(copy, settings, {.of_weights = false, .are_found = false}, {});
  return copy;
}

/// Static shards no longer have the dimensions that were fixed.
DimSizes sizes_in(const Model& model, DimSizes dims) {
  const std::set<std::string> names = dim_params_in(*model.proto);
  std::erase_if(dims, [&](const auto& size) { return !names.contains(size.first); });
  return dims;
}

/// A layer as a model. An input whose type inference does not know takes that of its value.
Model make_layer(const ModelAnalysis& analysis, const Shard& part, const RuntimeValues& inputs) {
  const auto make = [&] {
    Model model = extract_part(analysis.model, analysis.shapes, part, NodeCopies::kOwn);
    const auto is_untyped = [](const onnx::ValueInfoProto& info) {
      return describe_tensor("", info.type()).type.empty();
    };
    for (onnx::ValueInfoProto& output : *model.proto->mutable_graph()->mutable_output())
      if (is_untyped(output)) output.clear_type();
    for (onnx::ValueInfoProto& input : *model.proto->mutable_graph()->mutable_input())
      if (is_untyped(input) && inputs.contains(input.name()) && is_tensor(inputs.at(input.name())))
        input.mutable_type()->mutable_tensor_type()->set_elem_type(element_type(inputs.at(input.name())));
    return model;
  };
  std::set<std::string> opened;
  return loadable_part(analysis, make, UnusedInputs::kKeep, opened);
}

RunEdits edits_of_layer(const Model& layer) {
  return {.seeds_noise = has_unseeded_noise(layer), .is_edited_already = true};
}

RuntimeValue as_element(const RuntimeValue& value, int element) {
  if (!is_tensor(value) || !is_real(element) || element_type(value) == element) return value;
  return to_runtime({{"", with_element(std::move(to_arrays(value).front()), element)}}).at("");
}

Distortion worst_distortion(const LayerPair& pair, const RuntimeValues& actual,
                            const RuntimeValues& expected) {
  Distortion worst;
  for (const TwinNames& names : pair.compared) {
    std::vector<Array> got = to_arrays(actual.at(names.copy));
    std::vector<Array> wanted = to_arrays(expected.at(names.source));
    const size_t count = std::max(got.size(), wanted.size());
    got.resize(count, {.dims = {-1}});
    wanted.resize(count, {.dims = {-1}});
    for (size_t i = 0; i < count; ++i) {
      const Distortion next = measure_distortion(got[i], wanted[i]);
      worst = {.snr_db = std::min(worst.snr_db, next.snr_db),
               .max_error = std::max(worst.max_error, next.max_error)};
    }
  }
  return worst;
}

}  // namespace

LayerTrial::LayerTrial(const Trial& trial, Model copy, const Settings& settings, const DimSizes& dims)
    : trial_(trial),
      copy_model_(with_functions_as_in(settings, std::move(copy))),
      source_(analyze_model(trial.model, settings.blocks, dims)),
      copy_(analyze_model(copy_model_, {}, sizes_in(copy_model_, dims))),
      pairs_(pair_layers(source_, copy_,
                         trial.provider ? LayerStart::kBeforeQuantizing : LayerStart::kBehindQuantizing,
                         trial.observer)) {
  for (size_t index = 0; index < pairs_.size(); ++index) {
    const LayerPair& pair = pairs_[index];
    for (const auto* ids : {&pair.source.inputs, &pair.source.outputs})
      for (const ValueId id : *ids) last_reader_in_source_[trial.model.graph.name(id)] = index;
    for (const ValueId id : pair.copy.outputs) last_reader_in_copy_[copy_model_.graph.name(id)] = index;
    for (const auto& [input, names] : pair.fed)
      last_reader_in_source_[names.source] = last_reader_in_copy_[names.copy] = index;
  }
  for (const onnx::ValueInfoProto& output : trial.model.proto->graph().output())
    last_reader_in_source_[output.name()] = last_reader_in_copy_[output.name()] = pairs_.size();
}

void LayerTrial::run_source(size_t index, RuntimeValues& values) const {
  const Model layer = make_layer(source_, pairs_[index].source, values);
  values.merge(open_whole_model(layer, edits_of_layer(layer), {}).run(values));
}

LayerTrial::LayerRun LayerTrial::run_copy(const LayerPair& pair, Values& values) const {
  RuntimeValues chained;
  RuntimeValues alone;
  for (const auto& [input, names] : pair.fed) {
    if (!values.copy.contains(names.copy)) continue;  // it has a default
    const int element = copy_.shapes.types[copy_model_.graph.find(input)].element;
    chained[input] = as_element(values.copy.at(names.copy), element);
    alone[input] = as_element(values.source.at(names.source), element);
  }

  const Model layer = make_layer(copy_, pair.copy, chained);
  const auto open = [&] { return open_edited(layer, edits_of_layer(layer), {.provider = trial_.provider}); };
  Session session = open();
  NodePlaces places = session.places();

  RuntimeValues given = session.run(chained);
  // A second run would draw other random numbers.
  const auto is_random = [&](NodeId id) {
    return copy_.flow.step_of[id] != kNone && copy_.flow.steps[copy_.flow.step_of[id]].is_random;
  };
  if (std::ranges::any_of(pair.copy.nodes, is_random)) session = open();
  const Distortion own = worst_distortion(pair, session.run(alone), values.source);
  const LayerComparison figures{.name = pair.name,
                                .snr_db = worst_distortion(pair, given, values.source).snr_db,
                                .own_snr_db = own.snr_db,
                                .max_error = own.max_error,
                                .on_cpu = std::move(places.on_cpu)};
  values.copy.merge(given);
  return {.figures = figures, .inputs = std::move(alone), .is_on_provider = !places.on_provider.empty()};
}

void LayerTrial::forget_after(size_t index, Values& values) const {
  const auto forget = [&](RuntimeValues& side, const std::map<std::string, size_t>& last_reader) {
    std::erase_if(side, [&](const auto& value) {
      return !last_reader.contains(value.first) || last_reader.at(value.first) <= index;
    });
  };
  forget(values.source, last_reader_in_source_);
  forget(values.copy, last_reader_in_copy_);
  release_free_memory();
}

/// `extract` works sizes out in its own way, so it is asked which inputs its part will take.
void LayerTrial::keep_worst(const LayerPair& pair, RuntimeValues inputs, const RuntimeValues& feed,
                            LayerFindings& findings) const {
  const Graph& graph = copy_model_.graph;
  PartEdges edges;
  for (const TwinNames& names : pair.compared) edges.to.push_back(graph.find(names.copy));
  std::ranges::remove_copy_if(pair.copy.inputs, std::back_inserter(edges.from),
                              [&](ValueId id) { return copy_model_.is_input(id); });

  Shard part;
  try {
    part = select_part(copy_, edges, {});
  } catch (const PlanError&) {
    edges.from.clear();  // a tensor with no twin bypasses them
    part = select_part(copy_, edges, {});
  }

  RuntimeValues taken;
  for (const ValueId id : part.inputs) {
    const std::string name = graph.name(id);
    if (inputs.contains(name))
      taken.insert(inputs.extract(name));
    else if (feed.contains(name))
      taken[name] = as_element(feed.at(name), copy_.shapes.types[id].element);
  }
  findings.keep_worst(extract_command(trial_, copy_, edges), std::move(taken));
}

VerifyRun LayerTrial::run(const FeedSource& feeds, LayerFindings& findings) const {
  const auto run_whole = [&](const RuntimeValues& inputs) {
    Values values{.source = inputs};
    for (size_t index = 0; index < pairs_.size(); ++index) {
      run_source(index, values.source);
      forget_after(index, values);
    }
    return values.source;
  };
  const Reference reference = run_reference(run_whole, feeds, trial_.observer);

  VerifyRun run{.inputs = reference.origin};
  Values values{.source = reference.inputs, .copy = reference.inputs};
  bool uses_provider = false;
  std::optional<std::pair<size_t, RuntimeValues>> worst;
  for (size_t index = 0; index < pairs_.size() && run.fault.empty(); ++index) {
    explain(trial_.observer, "running " + pairs_[index].name);
    run_source(index, values.source);
    try {
      LayerRun layer = run_copy(pairs_[index], values);
      uses_provider |= layer.is_on_provider;
      if (findings.add(layer.figures)) worst.emplace(index, std::move(layer.inputs));
    } catch (const RuntimeError& error) {
      run.fault = fmt::format("the layer {} does not run: {}", pairs_[index].name, error.what());
    }
    forget_after(index, values);
  }
  if (worst) keep_worst(pairs_[worst->first], std::move(worst->second), reference.inputs, findings);
  if (!run.fault.empty()) return run;
  if (trial_.provider && !uses_provider)
    fail_on_idle_provider(*trial_.provider, count_ops(copy_model_.graph));

  // Within a tolerance, outputs may be of another type of floats.
  for (auto& [name, value] : values.copy)
    if (const ValueId id = trial_.model.graph.find(name); id != kNone && !trial_.tolerance.is_exact())
      value = as_element(value, source_.shapes.types[id].element);
  judge_outputs(trial_.model, values.copy, values.source, trial_.tolerance, run);
  return run;
}

}  // namespace onnxsplit
