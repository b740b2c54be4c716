// A dim_param is free text, and a runtime checks none of it. We read it in one of three ways:
//
//   `batch`, `past + seq`   an expression over symbols, where one symbol is one size;
//   `*`, `dynamic`, `1`     a placeholder, which says nothing: the axis gets a symbol of its own,
//   `dim0_of_x`; any name, in a proof    likewise a symbol of its own, as a model may be fed sizes that belie
//   its names.
//
// Sizes that no input decides get symbols too, `unknown_7`, so that two tensors can be seen to share one.
// Each name that we make avoids all that the model uses, at any depth: a runtime takes equal names for equal
// sizes when it reuses a buffer.
#include "shapes/symbols.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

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

bool is_cache(std::string_view name, size_t rank) {
  return rank > 2 &&
         (absl::StrContainsIgnoreCase(name, "past") || absl::StrContainsIgnoreCase(name, "cache"));
}

std::set<std::string> symbols_in(const Dim& dim) {
  std::set<std::string> names;
  substitute(dim, [&](const Dim& symbol) {
    names.insert(symbol.text());
    return Dim();
  });
  return names;
}

Symbols::Symbols(const Model& model, DimSizes sizes, bool ignore_names, bool trusts_caches)
    : sizes_(std::move(sizes)) {
  const Graph& graph = model.graph;
  std::set<std::string> params;
  for (const ValueId id : graph.inputs) collect_params(graph.values[id].input, params);
  for (const std::string& param : params) {
    if (is_placeholder(param)) continue;
    const Dim dim = parse_dim(param);
    input_symbols_.merge(symbols_in(dim));
    spellings_.try_emplace(dim.text(), param);
  }

  reserve_names(graph);
  for (const ValueId id : graph.inputs) add_input(*graph.values[id].input);
  for (const ValueId id : graph.outputs) collect_params(graph.values[id].output, params);
  require_known_names(params);
  if (ignore_names) separate_axes(graph, trusts_caches);
}

void Symbols::require_known_names(const std::set<std::string>& params) const {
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
    if (is_placeholder(param)) ++placeholder_uses_[param];
    auto [known, is_new] = stored_dims_.try_emplace(param);
    if (is_new) known->second = read(param);
    return known->second;
  });
  if (type.shape && type.container == Container::kTensor) {
    for (size_t axis = 0; axis < type.shape->size(); ++axis)
      if (Dim& dim = (*type.shape)[axis]; !dim.is_known()) dim = read(name_axis(input.name(), axis));
  }
  input_types_.push_back(std::move(type));
}

void Symbols::separate_axes(const Graph& graph, bool trusts_caches) {
  std::map<std::tuple<std::string, size_t, std::string>, Dim>
      of_caches;  // by name but for digits, axis and declared size
  for (size_t input = 0; input < input_types_.size(); ++input) {
    Type& type = input_types_[input];
    const std::string name = graph.name(graph.inputs[input]);
    std::string family = name;
    std::erase_if(family, absl::ascii_isdigit);

    for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
      Dim& dim = (*type.shape)[axis];
      if (dim.constant()) continue;
      const bool is_one_size = type.container == Container::kTensor;  // a sequence's items may differ
      Dim own = is_one_size ? Dim::symbol(name_axis(name, axis)) : Dim();
      if (trusts_caches && is_one_size && is_cache(name, type.shape->size()))
        own = of_caches.try_emplace({family, axis, dim.text()}, own).first->second;
      dim = own;
    }
  }
}

std::string Symbols::name_axis(const std::string& input, size_t axis) {
  std::string name = fmt::format("dim{}_of_{}", axis, input);
  std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '_');
  while (!reserved_.insert(name).second) name += '_';
  input_symbols_.insert(name);
  return name;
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
    fail<PlanError>("with these sizes the dimension '{}' is {}; change the sizes given by {}", dim_param,
                    dim.text(), option("dim"));
  const bool is_fixed = dim.constant() && !parse_dim(dim_param).constant();
  return is_fixed || !is_placeholder(dim_param) ? dim.at_least(0) : Dim();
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
  if (!type.tensor_type().has_shape()) return type;
  auto& dims = *type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  const Shape known =
      inferred.shape && std::ssize(*inferred.shape) == dims.size() ? *inferred.shape : Shape(dims.size());
  for (int axis = 0; axis < dims.size(); ++axis) {
    auto& dim = dims[axis];
    const auto uses = placeholder_uses_.find(dim.dim_param());
    const bool is_shared_placeholder = uses != placeholder_uses_.end() && uses->second > 1;
    Dim sized;
    if (!sizes_.empty()) sized = known[axis].constant() ? known[axis] : read(dim.dim_param());

    if (const auto size = sized.constant())
      dim.set_dim_value(*size);
    else if (sized.is_known())
      dim.set_dim_param(spell(sized));
    else if (is_shared_placeholder && dim.has_dim_param())
      dim.clear_dim_param();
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
