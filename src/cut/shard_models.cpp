// A node may be in several shards: a constant, or a size that is worked out again. Tools that join shards
// refuse a name that two of them define, so only the shard of its first reader keeps the node's names, and
// the others add their number:
//
//   split_0: dims = Shape(x)          split_2: dims_split2 = Shape(h)
//
// Weights keep their names everywhere, since those tools take equal weights for one.
#include "cut/shard_models.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

#include "base/messages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cut/extract.h"
#include "cut/loadable_part.h"
#include "model/compiled_contexts.h"
#include "rewrite/editor.h"
#include "rewrite/open_sizes.h"

namespace onnxsplit {
namespace {

/// A rewrite may have left a later shard with no need for something that this one was to give it.
void drop_untaken_outputs(Model& shard, const Graph& source,
                          const absl::flat_hash_set<std::string_view>& taken) {
  const auto is_untaken = [&](const onnx::ValueInfoProto& output) {
    const ValueId id = source.find(output.name());
    return !taken.contains(output.name()) && (id == kNone || source.values[id].output == nullptr);
  };
  auto& outputs = *shard.proto->mutable_graph()->mutable_output();
  // A model must give something.
  if (std::ranges::none_of(outputs, is_untaken) || std::ranges::all_of(outputs, is_untaken)) return;

  erase_fields_if(outputs, is_untaken);
  index_model(shard);
  remove_unused(shard, UnusedInputs::kRemove);
}

/// A tensor whose sizes one shard leaves open has them open on each side of its cuts.
void declare_alike(Model& shard, const std::set<std::string>& opened, const Graph& source) {
  onnx::GraphProto& graph = *shard.proto->mutable_graph();
  for (auto* infos : {graph.mutable_input(), graph.mutable_output()}) {
    for (onnx::ValueInfoProto& info : *infos) {
      if (!opened.contains(info.name())) continue;
      const Value& value = source.values[source.find(info.name())];
      if (value.input == nullptr && value.output == nullptr) open_sizes(info, source);
    }
  }
}

}  // namespace

ShardCutter::ShardCutter(const ModelAnalysis& analysis, Observer observer)
    : analysis_(analysis), observer_(std::move(observer)), home_(analysis.flow.step_of) {
  const Graph& graph = analysis.model.graph;
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    for (const ValueId read : graph.nodes[id].reads) {
      const NodeId producer = graph.values[read].producer;
      if (producer != kNone && analysis.flow.step_of[producer] == kNone)
        home_[producer] = std::min(home_[producer], home_[id]);
    }
  }
}

void ShardCutter::name_apart(Model& model, const Shard& shard, size_t index) const {
  const Graph& source = analysis_.model.graph;
  const Graph& graph = model.graph;
  std::vector<StepId> steps = shard.steps;
  std::ranges::sort(steps);

  const auto is_at_home = [&](ValueId id) {
    const ValueId original = source.find(graph.values[id].name);
    if (original == kNone) return false;
    const Value& value = source.values[original];
    if (value.producer == kNone) return graph.values[id].producer == kNone;
    return value.output == nullptr && std::ranges::binary_search(steps, home_[value.producer]);
  };

  GraphEditor editor(model);
  bool has_renamed = false;
  const auto rename = [&](ValueId id, std::string name) {
    while (source.find(name) != kNone) name += '_';
    editor.rename_value(id, editor.unique_name(name));
    has_renamed = true;
  };

  // A shard that is split again already has names with the suffix.
  absl::flat_hash_set<std::string_view> node_names;
  for (const Node& node : graph.nodes) node_names.insert(node.proto->name());

  const std::string suffix = fmt::format("_split{}", index);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    const Value& value = graph.values[id];
    const bool is_edge = value.output != nullptr || model.is_input(id);
    if (is_edge && !is_utf8(value.name)) {
      // Python cannot pass a tensor by such a name. The model's own inputs and outputs must keep theirs.
      const Value& original = source.values[source.find(value.name)];
      if (original.input == nullptr && original.output == nullptr) rename(id, as_ascii(value.name));
    }
    if (is_edge || is_at_home(id)) continue;

    rename(id, graph.name(id) + suffix);
    if (value.producer == kNone) continue;
    const onnx::NodeProto& node = *graph.nodes[value.producer].proto;
    std::string name = (node.name().empty() ? graph.name(id) : node.name()) + suffix;
    while (node_names.contains(name)) name += '_';
    editor.rename_node(value.producer, std::move(name));
  }
  if (has_renamed) editor.commit();
}

Model ShardCutter::cut(const Shard& shard, size_t index, std::set<std::string>& opened) const {
  const auto make_part = [&] {
    return extract_part(analysis_.model, analysis_.shapes, shard, NodeCopies::kBorrowed);
  };
  Model model = loadable_part(analysis_, make_part, UnusedInputs::kRemove, opened);
  name_apart(model, shard, index);
  return model;
}

Model ShardCutter::cut(const Shard& shard, size_t index) const {
  std::set<std::string> opened;
  return cut(shard, index, opened);
}

std::vector<Model> ShardCutter::cut(const std::vector<Shard>& shards) const {
  std::vector<Model> models(shards.size());
  std::vector<std::set<std::string>> opened_by(shards.size());
  // Protobuf builds its descriptors on first use, behind a lock that ThreadSanitizer cannot see.
  std::ignore = onnx::ModelProto::descriptor();
  for_each_in_parallel(shards.size(),
                       [&](size_t index) { models[index] = cut(shards[index], index, opened_by[index]); });

  absl::flat_hash_set<std::string_view> taken;
  std::set<std::string> opened;
  for (size_t index = shards.size(); index-- > 0;) {
    Model& model = models[index];
    opened.merge(opened_by[index]);
    drop_untaken_outputs(model, analysis_.model.graph, taken);
    require_whole_contexts(analysis_.model, model, fmt::format("shard {}", index));
    for (const ValueId id : model.graph.inputs) taken.insert(model.graph.values[id].name);
  }

  for (Model& model : models) declare_alike(model, opened, analysis_.model.graph);
  warn_of_open_sizes(opened, observer_);
  return models;
}

}  // namespace onnxsplit
