#include "model/model.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/messages.h"
#include "model/limits.h"
#include "model/proto_shell.h"
#include "model/weights.h"

namespace onnxsplit {
namespace {

void link_calls(Model& model) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Key, uint32_t> indexes;
  for (const Function& function : model.functions) {
    const onnx::FunctionProto& proto = *function.proto;
    const Key key(plain_domain(proto.domain()), proto.name(), proto.overload());
    if (!indexes.try_emplace(key, indexes.size()).second)
      fail<ModelError>("the function '{}' is defined twice; export the model again", proto.name());
  }
  const auto link = [&](Node& node) {
    const auto found = indexes.find(Key(plain_domain(node.proto->domain()), node.op, node.proto->overload()));
    if (found != indexes.end()) node.callee = found->second;
  };
  for (Node& node : model.graph.nodes) for_each_nested(node, link);
  for (Function& function : model.functions) for_each_node(function, link);
}

/// Measures what calls would expand to, without expanding them, and refuses what is past the limits.
class CallChecker {
 public:
  explicit CallChecker(Model& model) : model_(model), expansions_(model.functions.size()) {}

  void check() {
    for (uint32_t index = 0; index < expansions_.size(); ++index)
      model_.functions[index].expanded_nodes = expand(index, 1).nodes;
    calls_in(model_.graph, 0);
  }

 private:
  struct Expansion {
    uint64_t nodes = 0;
    int depth = 0;
    bool in_progress = false;
  };

  Expansion calls_in(const Graph& graph, int depth) {
    Expansion total;
    for (const Node& outer : graph.nodes) {
      for_each_nested(outer, [&](const Node& node) {
        if (node.callee == kNone) return;
        const Expansion call = expand(node.callee, depth + 1);
        total.nodes += call.nodes;
        total.depth = std::max(total.depth, call.depth);
      });
    }
    if (total.nodes > kMaxExpandedNodes)
      fail<ModelError>(
          "function calls expand to more than the limit of {} nodes; split a smaller part of the model",
          kMaxExpandedNodes);
    return total;
  }

  Expansion expand(uint32_t index, int depth) {
    Expansion& known = expansions_[index];
    const Function& function = model_.functions[index];
    if (known.in_progress)
      fail<ModelError>("the function '{}' is recursive, which ONNX forbids; export the model again",
                       function.proto->name());
    if (depth + known.depth > kMaxCallDepth + (known.depth > 0 ? 1 : 0))
      fail<ModelError>("function calls nest deeper than the limit of {}, at '{}'; inline some of them",
                       kMaxCallDepth, function.proto->name());
    if (known.depth == 0) {
      known.in_progress = true;
      Expansion inside = calls_in(function.body, depth);
      for (const Graph& graph : function.default_graphs) {
        const Expansion more = calls_in(graph, depth);
        inside = {.nodes = inside.nodes + more.nodes, .depth = std::max(inside.depth, more.depth)};
      }
      known = {.nodes = inside.nodes, .depth = inside.depth + 1};
      for_each_node(function, [&](const Node&) { ++known.nodes; });
    }
    return known;
  }

  Model& model_;
  std::vector<Expansion> expansions_;
};

Model new_model(const fs::path& source, std::shared_ptr<WeightStore> weights) {
  google::protobuf::ArenaOptions blocks;
  blocks.max_block_size = size_t{1} << 20;
  Model model{.arena = std::make_unique<google::protobuf::Arena>(blocks),
              .source = source,
              .weights = std::move(weights)};
  model.proto = google::protobuf::Arena::Create<onnx::ModelProto>(model.arena.get());
  return model;
}

}  // namespace

bool Model::is_input(ValueId id) const {
  const Value& value = graph.values[id];
  return value.input != nullptr && (!value.has_weight() || proto->ir_version() >= 4);
}

Model load_model(const fs::path& path, std::shared_ptr<WeightStore> weights) {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    fail<FileError>("cannot open {}: {}; give the path of an .onnx file", path.string(),
                    error ? reason_of(error) : "it is not a regular file");

  Model model = new_model(path, std::move(weights));
  const SourceFile& file = model.weights->add_file(path, true);
  const SkippedFields skipped = read_model_proto(file, *model.proto);
  if (model.proto->opset_import().empty())
    fail<ModelError>(
        "{} imports no opset: it is truncated, or older than IR version 3; download or export it again",
        path.string());

  locate_weights(model, file, skipped);
  index_model(model);
  locate_side_files(model, file);
  return model;
}

Model empty_like(const Model& model) {
  Model empty = new_model(model.source, model.weights);
  empty.has_external_data = model.has_external_data;
  empty.side_files = model.side_files;
  *empty.proto = shell_of(*model.proto);
  *empty.proto->mutable_graph() = shell_of(model.proto->graph());
  return empty;
}

void index_model(Model& model) {
  model.graph = index_graph(model.proto->graph());
  model.functions.clear();
  for (const onnx::FunctionProto& proto : model.proto->functions()) {
    Function& function = model.functions.emplace_back(&proto, index_function(proto));
    for (const onnx::AttributeProto& fallback : proto.attribute_proto()) {
      if (fallback.has_g()) function.default_graphs.push_back(index_subgraph(fallback.g()));
      for (const onnx::GraphProto& graph : fallback.graphs())
        function.default_graphs.push_back(index_subgraph(graph));
    }
  }
  if (model.functions.empty()) return;
  link_calls(model);
  CallChecker(model).check();
}

int opset_version(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  std::string_view domain) {
  for (const onnx::OperatorSetIdProto& import : std::views::reverse(imports))
    if (plain_domain(import.domain()) == plain_domain(domain))
      return static_cast<int>(std::clamp<int64_t>(import.version(), 0, std::numeric_limits<int>::max()));
  return 0;
}

std::vector<uint32_t> called_functions(const Model& model, const std::vector<NodeId>& nodes) {
  if (model.functions.empty()) return {};
  std::set<uint32_t> called;
  std::vector<uint32_t> pending;
  const auto note = [&](const Node& node) {
    if (node.callee != kNone && called.insert(node.callee).second) pending.push_back(node.callee);
  };
  for (const NodeId id : nodes) for_each_nested(model.graph.nodes[id], note);
  while (!pending.empty()) {
    const Function& function = model.functions[pending.back()];
    pending.pop_back();
    for_each_node(function, note);
  }
  return {called.begin(), called.end()};
}

}  // namespace onnxsplit
