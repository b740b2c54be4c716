#pragma once

#include "model/graph.h"
#include "onnxsplit/common.h"

namespace onnxsplit {

/// "Conv", or with another domain than ONNX's own, "com.microsoft.QLinearAdd".
inline std::string op_type_in(std::string_view domain, std::string_view op) {
  return (plain_domain(domain).empty() ? "" : std::string(domain) + ".").append(op);
}

inline std::string op_type_of(const Node& node) {
  return node.is_standard ? node.op : op_type_in(node.proto->domain(), node.op);
}

/// Not those in its subgraphs.
inline OpCounts count_ops(const Graph& graph) {
  OpCounts counts;
  for (const Node& node : graph.nodes) ++counts[op_type_of(node)];
  return counts;
}

}  // namespace onnxsplit
