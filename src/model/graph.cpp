#include "model/graph.h"

#include <algorithm>
#include <array>

#include "base/messages.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using ValueInfos = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

/// Depth-first from each node in file order, so a graph that is already sorted keeps its order.
std::vector<NodeId> topological_order(const Graph& graph) {
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(graph.nodes.size(), Mark::kNew);
  std::vector<NodeId> order;
  std::vector<std::pair<NodeId, size_t>> path;  // each with the next of its reads to follow
  for (NodeId root = 0; root < graph.nodes.size(); ++root) {
    if (marks[root] == Mark::kNew) path.emplace_back(root, 0);
    while (!path.empty()) {
      auto& [id, next] = path.back();
      marks[id] = Mark::kOpen;
      if (next == graph.nodes[id].reads.size()) {
        marks[id] = Mark::kDone;
        order.push_back(id);
        path.pop_back();
        continue;
      }
      const Value& read = graph.values[graph.nodes[id].reads[next++]];
      if (read.producer == kNone || marks[read.producer] == Mark::kDone) continue;
      if (marks[read.producer] == Mark::kOpen)
        fail<ModelError>("the graph has a cycle through '{}', which {} reads; export the model again",
                         read.name, describe_node(*graph.nodes[id].proto));
      path.emplace_back(read.producer, 0);
    }
  }
  return order;
}

class Indexer {
 public:
  explicit Indexer(int depth) : depth_(depth) {
    if (depth > kMaxSubgraphDepth)
      fail<ModelError>(
          "the model nests deeper than the limit of {} subgraphs; export it with flatter control flow",
          kMaxSubgraphDepth);
  }

  Graph index(const onnx::GraphProto& proto) {
    reserve(proto.node_size(), proto.initializer_size() + proto.input_size());
    for (const auto& input : proto.input()) add_input(input.name()).input = &input;
    for (const auto& tensor : proto.initializer()) add_weight(tensor.name()).initializer = &tensor;
    for (const auto& sparse : proto.sparse_initializer()) add_weight(sparse.values().name()).sparse = &sparse;
    add_nodes(proto.node());
    for (const auto& output : proto.output()) add_output(output.name()).output = &output;
    return finish(proto.value_info());
  }

  Graph index(const onnx::FunctionProto& proto) {
    for (const std::string& input : proto.input()) add_input(input);
    add_nodes(proto.node());
    for (const std::string& output : proto.output()) add_output(output);
    return finish(proto.value_info());
  }

 private:
  void reserve(size_t nodes, size_t other_values) {
    graph_.nodes.reserve(nodes);
    graph_.values.reserve(nodes + other_values);
    graph_.ids.reserve(nodes + other_values);
  }

  ValueId define(std::string_view name) {
    const auto id = static_cast<ValueId>(graph_.values.size());
    if (!graph_.ids.try_emplace(name, id).second)
      fail<ModelError>("the name '{}' is defined twice in one graph; export the model again", name);
    graph_.values.push_back({.name = name});
    return id;
  }

  /// In a subgraph, a name that it does not define is left for an enclosing graph to find.
  ValueId resolve(std::string_view name, const onnx::NodeProto* reader) {
    if (const ValueId id = graph_.find(name); id != kNone) return id;
    if (depth_ == 0)
      fail<ModelError>("the name '{}' is undefined, yet {} reads it; export the model again", name,
                       reader != nullptr ? describe_node(*reader) : "the list of outputs");
    graph_.outer.push_back(define(name));
    graph_.values.back().is_outer = true;
    return graph_.outer.back();
  }

  /// Most inputs were made just before, and in a large graph each look-up in the table is a cache miss.
  ValueId resolve_input(std::string_view name, const Node& node) {
    constexpr ValueId kLookBack = 4;
    const ValueId own = node.outputs.empty() || node.outputs[0] == kNone ? 0 : node.outputs[0];
    for (ValueId back = 1; back <= std::min(own, kLookBack); ++back)
      if (graph_.values[own - back].name == name) return own - back;
    return resolve(name, node.proto);
  }

  Value& add_input(std::string_view name) { return graph_.values[graph_.inputs.emplace_back(define(name))]; }

  Value& add_output(std::string_view name) {
    return graph_.values[graph_.outputs.emplace_back(resolve(name, nullptr))];
  }

  Value& add_weight(std::string_view name) {
    const ValueId input = graph_.find(name);
    return graph_.values[input != kNone && !graph_.values[input].has_weight() ? input : define(name)];
  }

  void add_nodes(const NodeProtos& protos) {
    for (const onnx::NodeProto& proto : protos) {
      Node& node = graph_.nodes.emplace_back();
      node.proto = &proto;
      node.op = proto.op_type();
      node.is_standard = plain_domain(proto.domain()).empty();
      for (const std::string& name : proto.output())
        node.outputs.push_back(name.empty() ? kNone : define(name));
    }
    for (Node& node : graph_.nodes) connect(node);
  }

  void connect(Node& node) {
    for (const std::string& name : node.proto->input()) {
      node.inputs.push_back(name.empty() ? kNone : resolve_input(name, node));
      if (!name.empty()) node.reads.push_back(node.inputs.back());
    }
    const auto add_subgraph = [&](std::string_view attribute, const onnx::GraphProto& proto) {
      node.subgraphs.push_back({.attribute = attribute, .graph = Indexer(depth_ + 1).index(proto)});
      const Graph& inner = node.subgraphs.back().graph;
      for (const ValueId captured : inner.outer)
        node.reads.push_back(resolve(inner.values[captured].name, node.proto));
    };
    for (const onnx::AttributeProto& attribute : node.proto->attribute()) {
      if (attribute.has_g()) add_subgraph(attribute.name(), attribute.g());
      for (const onnx::GraphProto& proto : attribute.graphs()) add_subgraph(attribute.name(), proto);
    }
  }

  void number_producers() {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id)
      for (const ValueId output : graph_.nodes[id].outputs)
        if (output != kNone) graph_.values[output].producer = id;
  }

  Graph finish(const ValueInfos& stored) {
    for (const onnx::ValueInfoProto& info : stored)
      if (const ValueId id = graph_.find(info.name()); id != kNone) graph_.values[id].stored = &info;
    number_producers();
    if (const std::vector<NodeId> order = topological_order(graph_); !std::ranges::is_sorted(order)) {
      std::vector<Node> unsorted = std::exchange(graph_.nodes, {});
      for (const NodeId id : order) graph_.nodes.push_back(std::move(unsorted[id]));
      number_producers();
    }
    return std::move(graph_);
  }

  int depth_;
  Graph graph_;
};

}  // namespace

const onnx::AttributeProto* Node::attribute(std::string_view name) const {
  const auto found = std::ranges::find(proto->attribute(), name, &onnx::AttributeProto::name);
  return found == proto->attribute().end() ? nullptr : &*found;
}

int64_t Node::integer(std::string_view name, int64_t otherwise) const {
  const onnx::AttributeProto* found = attribute(name);
  return found == nullptr ? otherwise : found->i();
}

const Subgraph* Node::subgraph(std::string_view attribute) const {
  const auto found = std::ranges::find(subgraphs, attribute, &Subgraph::attribute);
  return found == subgraphs.end() ? nullptr : &*found;
}

ValueId Graph::find(std::string_view name) const {
  const auto found = ids.find(name);
  return found == ids.end() ? kNone : found->second;
}

Graph index_graph(const onnx::GraphProto& graph) { return Indexer(0).index(graph); }

Graph index_function(const onnx::FunctionProto& function) { return Indexer(0).index(function); }

Graph index_subgraph(const onnx::GraphProto& graph) { return Indexer(1).index(graph); }

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

bool is_runtimes_domain(std::string_view domain) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"ai.onnx", "com.microsoft", "com.ms.", "org.pytorch.aten", "org.openvinotoolkit", "trt"});
  return domain.empty() ||
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return domain.starts_with(prefix); });
}

std::string describe_node(const onnx::NodeProto& node) {
  if (!node.name().empty()) return fmt::format("{} node '{}'", node.op_type(), node.name());
  return fmt::format("the {} node that makes '{}'", node.op_type(),
                     node.output().empty() ? "" : node.output(0));
}

}  // namespace onnxsplit
