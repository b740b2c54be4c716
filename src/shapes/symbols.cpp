#include "shapes/symbols.h"

#include <absl/strings/ascii.h>

#include "base/messages.h"
#include "shapes/dim/dim_parser.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kFreshPrefix = "unknown_";

void collect_params(const onnx::ValueInfoProto* info, std::set<std::string>& params) {
  if (info == nullptr) return;
  from_proto(info->type(), [&](const std::string& param) {
    params.insert(param);
    return Dim();
  });
}

std::set<std::string> symbols_of(const std::set<std::string>& params) {
  std::set<std::string> symbols;
  for (const std::string& param : params) symbols.merge(symbols_in(parse_dim(param)));
  return symbols;
}

}  // namespace

std::set<std::string> symbols_in(const Dim& dim) {
  std::set<std::string> names;
  substitute(dim, [&](const Dim& symbol) {
    names.insert(symbol.text());
    return Dim();
  });
  return names;
}

Symbols::Symbols(const Model& model, DimSizes sizes, bool opaque)
    : sizes_(std::move(sizes)), opaque_(opaque) {
  const Graph& graph = model.graph;
  std::set<std::string> params;
  for (const ValueId id : graph.inputs) collect_params(graph.values[id].input, params);
  input_symbols_ = symbols_of(params);
  for (const std::string& param : params)
    if (const Dim dim = parse_dim(param); dim.polynomial() != nullptr)
      spellings_.try_emplace(dim.text(), param);
  reserve_names(graph);
  for (const ValueId id : graph.inputs) add_input(*graph.values[id].input);
  for (const ValueId id : graph.outputs) collect_params(graph.values[id].output, params);
  const std::set<std::string> symbols = symbols_of(params);
  for (const auto& [name, size] : sizes_) {
    if (size < 0) fail<UsageError>("the size of '{}' is {}; give a size of 0 or more", name, size);
    if (input_symbols_.contains(name) || symbols.contains(name) ||
        (params.contains(name) && parse_dim(name).is_known()))
      continue;
    const std::vector<std::string> known(input_symbols_.begin(), input_symbols_.end());
    fail<PlanError>("the model has no dimension '{}'{}; its symbols are: {}", name, suggest(name, known),
                    list_names(known, 32));
  }
}

void Symbols::add_input(const onnx::ValueInfoProto& input) {
  Type type = from_proto(input.type(), [&](const std::string& param) {
    auto [known, is_new] = stored_dims_.try_emplace(param);
    if (is_new) known->second = read(param);
    return known->second;
  });
  for (size_t axis = 0; type.shape && type.container == Container::kTensor && axis < type.shape->size();
       ++axis) {
    if ((*type.shape)[axis].is_known()) continue;
    std::string name = fmt::format("dim{}_of_{}", axis, input.name());
    std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '_');
    while (!reserved_.insert(name).second) name += '_';
    input_symbols_.insert(name);
    (*type.shape)[axis] = read(name);
  }
  input_types_.push_back(std::move(type));
}

void Symbols::reserve_names(const Graph& graph) {
  std::set<std::string> params;
  for (const Value& value : graph.values)
    for (const auto* info : {value.input, value.output, value.stored}) collect_params(info, params);
  reserved_.merge(symbols_of(params));
  for (const Node& node : graph.nodes)
    for (const Subgraph& subgraph : node.subgraphs) reserve_names(subgraph.graph);
}

Dim Symbols::read(const std::string& dim_param) const {
  if (const auto fixed = sizes_.find(dim_param); fixed != sizes_.end()) return fixed->second;
  const Dim dim = substitute(parse_dim(dim_param), [&](const Dim& symbol) {
    const auto fixed = sizes_.find(symbol.text());
    return fixed == sizes_.end() ? symbol : Dim(fixed->second);
  });
  if (dim.constant().value_or(0) < 0)
    fail<PlanError>("with these sizes the dimension '{}' is {}; change the sizes given by --dim", dim_param,
                    dim.text());
  if (opaque_ && dim.polynomial() != nullptr) return Dim::symbol("<" + dim_param + ">");
  return dim.at_least(0);
}

Type Symbols::stored_type(const onnx::TypeProto& type) {
  const auto as_unknown = [&](const Dim& symbol) {
    if (input_symbols_.contains(symbol.text())) return symbol;
    auto [known, is_new] = stored_symbols_.try_emplace(symbol.text());
    if (is_new) known->second = Dim::symbol(symbol.text(), ++newest_);
    return known->second;
  };
  return from_proto(type, [&](const std::string& param) {
    auto [known, is_new] = stored_dims_.try_emplace(param);
    if (is_new) known->second = substitute(read(param), as_unknown).at_least(0);
    return known->second;
  });
}

onnx::TypeProto Symbols::with_sizes(const onnx::TypeProto& declared, const Type& inferred) const {
  onnx::TypeProto type = declared;
  if (sizes_.empty() || !type.tensor_type().has_shape()) return type;
  auto& dims = *type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  const Shape known =
      inferred.shape && std::ssize(*inferred.shape) == dims.size() ? *inferred.shape : Shape(dims.size());
  for (int axis = 0; axis < dims.size(); ++axis) {
    auto& dim = dims[axis];
    const Dim sized = known[axis].constant() ? known[axis] : read(dim.dim_param());
    if (const auto size = sized.constant())
      dim.set_dim_value(*size);
    else if (sized.is_known())
      dim.set_dim_param(spell(sized));
  }
  return type;
}

bool Symbols::follows_from_inputs(const Dim& dim) const {
  return dim.is_known() && std::ranges::includes(input_symbols_, symbols_in(dim));
}

Dim Symbols::fresh() {
  for (;;) {
    std::string name = fmt::format("{}{}", kFreshPrefix, ++newest_);
    if (!reserved_.contains(name)) return Dim::symbol(std::move(name), newest_);
  }
}

std::string Symbols::spell(const Dim& dim) const {
  const auto own = spellings_.find(dim.text());
  return own == spellings_.end() ? dim.text() : own->second;
}

onnx::TypeProto Symbols::spell(const Type& type) const {
  return to_proto(type, [&](const Dim& dim) { return spell(dim); });
}

}  // namespace onnxsplit
