#include "cut/edges.h"

#include <onnx/defs/parser.h>

#include <algorithm>
#include <set>

#include "analysis/selection.h"
#include "base/messages.h"
#include "rewrite/editor.h"

namespace onnxsplit {
namespace {

/// Takes a type such as ":float[1, n]" off the end of a text that is no name as it stands.
std::optional<onnx::TypeProto> take_type(const Selector& selector, std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || !text.ends_with(']') || selector.is_name(text)) return std::nullopt;

  // ONNX's syntax writes a scalar with no brackets.
  std::string spelt = text.substr(colon + 1);
  if (spelt.ends_with("[]")) spelt.resize(spelt.size() - 2);
  onnx::TypeProto type;
  onnx::OnnxParser parser(spelt.c_str());
  if (!parser.Parse(type).IsOK() || !parser.EndOfInput())
    fail<UsageError>("cannot read the type in '{}'; write it as in NAME:float[1,3,height,width]", text);
  text.resize(colon);
  return type;
}

void add_once(const std::vector<ValueId>& values, std::vector<ValueId>& list) {
  for (const ValueId id : values)
    if (std::ranges::count(list, id) == 0) list.push_back(id);
}

}  // namespace

NamedEdges find_edges(const ModelAnalysis& analysis, const std::vector<std::string>& from,
                      const std::vector<std::string>& to) {
  const Selector selector(analysis);
  NamedEdges found;
  const auto add = [&](std::string name, Selector::Side side) {
    const std::optional<onnx::TypeProto> type = take_type(selector, name);
    const std::vector<ValueId> values = selector.find(name, side);
    if (type && values.size() != 1)
      fail<PlanError>("'{}' stands for {}, so it cannot have one type; name each tensor", name,
                      count_of(values.size(), "tensor"));
    if (type) found.types[analysis.model.graph.name(values.front())] = *type;

    PartEdges& edges = found.edges;
    if (side == Selector::Side::kLeaving)
      add_once(values, edges.to);
    else
      add_once(values, selector.is_module(name) || values.size() > 1 ? edges.offered : edges.from);
  };

  for (const std::string& text : from)
    for (const std::string& name : selector.split_list(text)) add(name, Selector::Side::kEntering);
  for (const std::string& text : to)
    for (const std::string& name : selector.split_list(text)) add(name, Selector::Side::kLeaving);

  // The whole model keeps even the inputs that nothing reads.
  if (from.empty() && to.empty())
    std::ranges::copy_if(analysis.model.graph.inputs, std::back_inserter(found.edges.from),
                         [&](ValueId id) { return analysis.model.is_input(id); });
  return found;
}

void require_typed_edges(const Model& part, const Observer& observer) {
  for (const auto* infos : {&part.proto->graph().input(), &part.proto->graph().output()}) {
    for (const onnx::ValueInfoProto& info : *infos) {
      const Tensor tensor = describe_tensor(info.name(), info.type());
      if (tensor.type.empty())
        fail<PlanError>(
            "the type of '{0}' is unknown; give it with the name, as in '{0}:float[1,n]', or choose another "
            "tensor",
            info.name());
      if (info.type().has_tensor_type() && !tensor.shape)
        warn(observer, fmt::format("the rank of '{0}' is unknown, which ONNX's checker refuses; you can give "
                                   "it as in '{0}:{1}[1,n]'",
                                   info.name(), tensor.type));
    }
  }
}

void rename_tensors(Model& part, const std::map<std::string, std::string>& renames) {
  if (renames.empty()) return;
  GraphEditor editor(part);
  std::set<std::string> given;
  for (const auto& [old_name, name] : renames) {
    const ValueId id = part.graph.find(old_name);
    if (id == kNone) {
      std::vector<std::string> names;
      names.reserve(part.graph.values.size());
      for (const Value& value : part.graph.values) names.emplace_back(value.name);
      fail<PlanError>("cannot rename '{}': the part has no such tensor{}", old_name,
                      suggest_several(old_name, names));
    }

    const bool is_free = renames.contains(name) || editor.unique_name(name) == name;
    if (name.empty() || !is_free || !given.insert(name).second)
      fail<PlanError>("cannot rename '{}' to '{}', which is taken; choose another name", old_name, name);
    editor.rename_value(id, name);
  }
  editor.commit();
}

}  // namespace onnxsplit
