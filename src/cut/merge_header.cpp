#include "cut/merge_header.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/messages.h"
#include "shapes/type.h"

namespace onnxsplit {
namespace {

std::set<std::string_view> domains_in_use(const Model& model) {
  std::set<std::string_view> domains;
  const auto note = [&](const Node& node) { domains.insert(plain_domain(node.proto->domain())); };
  for (const Node& node : model.graph.nodes) for_each_nested(node, note);
  for (const Function& function : model.functions) for_each_node(function, note);
  return domains;
}

/// Optimizers import every domain that they know, so only a model that uses one has a say in its version.
void merge_opsets(const std::vector<const Model*>& models, onnx::ModelProto& merged) {
  struct Choice {
    int index;
    const Model* user;
  };
  std::map<std::string_view, Choice> choices;
  merged.clear_opset_import();

  for (const Model* model : models) {
    const std::set<std::string_view> used = domains_in_use(*model);
    for (const onnx::OperatorSetIdProto& import : model->proto->opset_import()) {
      const std::string_view domain = plain_domain(import.domain());
      const auto [choice, is_new] = choices.try_emplace(domain, Choice{.index = merged.opset_import_size()});
      if (is_new) *merged.add_opset_import() = import;
      if (!used.contains(domain)) continue;

      onnx::OperatorSetIdProto& chosen = *merged.mutable_opset_import(choice->second.index);
      if (choice->second.user != nullptr && chosen.version() != import.version())
        fail<PlanError>(
            "{} uses opset {} of {}, but {} uses opset {}; bring them to one version, as with "
            "onnx.version_converter",
            choice->second.user->path().string(), chosen.version(), domain.empty() ? "ai.onnx" : domain,
            model->path().string(), import.version());
      chosen = import;
      choice->second.user = model;
    }
  }
}

/// On a clash the first stays.
template <class Message>
void add_missing(const google::protobuf::RepeatedPtrField<Message>& items,
                 google::protobuf::RepeatedPtrField<Message>& merged, const auto& key_of) {
  for (const Message& item : items)
    if (std::ranges::none_of(merged, [&](const Message& known) { return key_of(known) == key_of(item); }))
      *merged.Add() = item;
}

void merge_side_files(const Model& model, Model& merged) {
  for (const auto& [location, payload] : model.side_files) {
    const Payload& known = merged.side_files.try_emplace(location, payload).first->second;
    if (!have_same_bytes(known, payload))
      fail<PlanError>(
          "{} and {} differ, and one model cannot have two files of that name; compile one of them under "
          "another name",
          known.file->path.string(), payload.file->path.string());
  }
}

bool shapes_agree(const Tensor& a, const Tensor& b) {
  const auto may_be_equal = [](const Dimension& x, const Dimension& y) {
    return x == y || std::holds_alternative<std::string>(x) || std::holds_alternative<std::string>(y);
  };
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, may_be_equal);
}

}  // namespace

Model merge_headers(const std::vector<const Model*>& models) {
  Model merged = empty_like(*models.front());
  onnx::ModelProto& proto = *merged.proto;
  merge_opsets(models, proto);

  for (const Model* model : models) {
    merged.has_external_data |= model->has_external_data;
    proto.set_ir_version(std::max(proto.ir_version(), model->proto->ir_version()));
    add_missing(model->proto->metadata_props(), *proto.mutable_metadata_props(),
                std::mem_fn(&onnx::StringStringEntryProto::key));
    add_missing(model->proto->configuration(), *proto.mutable_configuration(),
                std::mem_fn(&onnx::DeviceConfigurationProto::name));
    merge_side_files(*model, merged);
  }
  return merged;
}

void require_agreeing_types(const onnx::ValueInfoProto& first, const Model& first_model,
                            const onnx::ValueInfoProto& second, const Model& second_model,
                            bool compares_shapes) {
  const Tensor a = describe_tensor(first.name(), first.type());
  const Tensor b = describe_tensor(second.name(), second.type());
  const bool elements_agree = a.type == b.type || a.type.empty() || b.type.empty();
  if (!elements_agree || (compares_shapes && !shapes_agree(a, b)))
    fail<PlanError>("'{}' is {} in {}, but {} in {}; give it one type in both, or another name in one",
                    first.name(), describe_type(a), first_model.path().string(), describe_type(b),
                    second_model.path().string());
}

}  // namespace onnxsplit
