#include "prove/witnesses.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/messages.h"
#include "shapes/dim/dim_parser.h"

namespace onnxsplit::proof {
namespace {

/// Each call of a function may have other sizes, so the names in its body say nothing outside.
onnx::ValueInfoProto declared_at(const Origin& origin, const DimSizes& dims) {
  onnx::ValueInfoProto info = with_dims(*origin.declared, dims);
  if (origin.call == 0 || !info.type().tensor_type().has_shape()) return info;
  for (auto& dim : *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim())
    if (dim.has_dim_param())
      dim.set_dim_param(fmt::format("call{}_{}", origin.call, absl::BytesToHexString(dim.dim_param())));
  return info;
}

void store_declarations(onnx::GraphProto& graph, const FlatModel& flat, const DimSizes& dims) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (const std::string& name : node.output()) {
      if (name.empty() || flat.origins.at(name).declared == nullptr) continue;
      onnx::ValueInfoProto& info = *graph.add_value_info() = declared_at(flat.origins.at(name), dims);
      info.set_name(name);
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.has_g()) store_declarations(*attribute.mutable_g(), flat, dims);
  }
}

/// A name is spelt as inference spells its expression, so that the two can be seen to be one size.
Type as_inference_reads(const onnx::ValueInfoProto& declared) {
  return from_proto(declared.type(), [](const std::string& name) {
    return is_placeholder(name) ? Dim::symbol(name) : parse_dim(name);
  });
}

}  // namespace

Type claims_of(const onnx::ValueInfoProto& declared) {
  return from_proto(declared.type(),
                    [](const std::string& name) { return name.empty() ? Dim() : Dim::symbol(name); });
}

Witnesses::Witnesses(const Numbering& numbering, const Conditions& conditions)
    : numbering_(numbering), dims_(conditions.dims) {
  const Numbers& source = numbering.source;
  for (const Declaration& declaration : source.side.flat.declarations)
    if (const auto value = source.values.find(declaration.value); value != source.values.end())
      declared_[value->second.number].emplace_back(value->second.scope, &declaration.origin);
}

template <class Item>
std::vector<Item> Witnesses::twins_among(
    const absl::flat_hash_map<Number, std::vector<std::pair<ScopeId, Item>>>& items,
    std::string_view name) const {
  const Numbered& value = numbering_.other.values.at(name);
  std::vector<Item> twins;
  if (const auto found = items.find(value.number); found != items.end())
    for (const auto& [scope, item] : found->second)
      if (numbering_.implies(value.scope, scope)) twins.push_back(item);
  return twins;
}

void Witnesses::infer() {
  const FlatModel& flat = numbering_.source.side.flat;
  Model declared = empty_like(flat.model);
  store_declarations(*declared.proto->mutable_graph() = flat.model.proto->graph(), flat, dims_);
  index_model(declared);
  source_types_ = trusted_types(declared, "unknown_in_source");
  for (const auto& [name, value] : numbering_.source.values)
    twins_[value.number].emplace_back(value.scope, name);

  // The other side's main graph declares only the source's inputs, but its subgraphs are its own word.
  const Model& other = numbering_.other.side.flat.model;
  other_types_ = trusted_types(other, "unknown_in_other");
  absl::erase_if(other_types_, [&](const auto& entry) { return other.graph.find(entry.first) == kNone; });
}

std::vector<Type> Witnesses::types_of(std::string_view name, Witness witness) {
  const std::string_view original = numbering_.other.values.at(name).name;
  std::vector<Type> types;
  if (witness == Witness::kProven) {
    types.push_back(numbering_.other.local_type(name));
  } else if (witness == Witness::kDeclared) {
    for (const Origin* origin : twins_among(declared_, name))
      types.push_back(as_inference_reads(declared_at(*origin, dims_)));
  } else {
    if (!source_types_) infer();
    if (const auto own = other_types_.find(original); own != other_types_.end()) types.push_back(own->second);
    for (const std::string_view twin : twins_among(twins_, name))
      if (const auto type = source_types_->find(twin); type != source_types_->end())
        types.push_back(type->second);
  }
  return types;
}

}  // namespace onnxsplit::proof
