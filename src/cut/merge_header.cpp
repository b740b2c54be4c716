#include "cut/merge_header.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/messages.h"
#include "model/versions.h"

namespace onnxsplit {
namespace {

/// The version of a domain in the merged model, and the model that it is from.
struct ChosenOpset {
  int version = 0;
  const Model* user = nullptr;
};

using ChosenOpsets = std::map<std::string, ChosenOpset, std::less<>>;

/// Calls `visit` for each node at any depth, with the version at which its graph or function has its domain.
void for_each_versioned_node(const Model& model, const std::function<void(const Node&, int)>& visit) {
  const auto under = [&](const auto& imports) {
    return
        [&visit, &imports](const Node& node) { visit(node, opset_version(imports, node.proto->domain())); };
  };
  for (const Node& node : model.graph.nodes) for_each_nested(node, under(model.proto->opset_import()));
  for (const Function& function : model.functions)
    for_each_node(function, under(function.proto->opset_import()));
}

/// Optimizers import every domain that they know, so only a model that uses one has a say in its version.
ChosenOpsets choose_opsets(const std::vector<Model*>& models) {
  ChosenOpsets chosen;
  for (const Model* model : models) {
    for_each_versioned_node(*model, [&](const Node& node, int own) {
      const int imported = opset_version(model->proto->opset_import(), node.proto->domain());
      const int version = imported != 0 ? imported : own;
      ChosenOpset& choice = chosen[std::string(plain_domain(node.proto->domain()))];
      if (choice.user == nullptr || version > choice.version) choice = {.version = version, .user = model};
    });
  }
  return chosen;
}

bool is_raised(const Model& model, std::string_view domain, const ChosenOpsets& chosen) {
  const auto choice = chosen.find(plain_domain(domain));
  return choice != chosen.end() &&
         opset_version(model.proto->opset_import(), domain) != choice->second.version;
}

void require_same_meaning(const Model& model, const ChosenOpsets& chosen) {
  for_each_versioned_node(model, [&](const Node& node, int own) {
    const std::string domain(plain_domain(node.proto->domain()));
    const bool is_own_function = node.callee != kNone && !is_runtimes_domain(node.proto->domain());
    if (is_own_function || !is_raised(model, domain, chosen)) return;

    const ChosenOpset& choice = chosen.at(domain);
    if (!is_defined_alike(domain, node.op, own, choice.version))
      fail<PlanError>(
          "{0} uses opset {1} of {2}, but {3} uses opset {4}, where its {5} is not known to mean the same; "
          "convert {0} to opset {4}, as with onnx.version_converter",
          model.path().string(), own, domain.empty() ? "ai.onnx" : domain, choice.user->path().string(),
          choice.version, node.op);
  });
}

/// ONNX's checker wants a function's ops to have the versions that they would have in the model.
void raise_functions(Model& model, const ChosenOpsets& chosen) {
  for (onnx::FunctionProto& function : *model.proto->mutable_functions())
    for (onnx::OperatorSetIdProto& import : *function.mutable_opset_import())
      if (is_raised(model, import.domain(), chosen))
        import.set_version(chosen.find(plain_domain(import.domain()))->second.version);
}

/// Gives `merged`, and the functions of `models`, the highest version of each domain that the models use.
/// Throws a PlanError, which names both sides and the op, if that would change what a node means.
void merge_opsets(const std::vector<Model*>& models, onnx::ModelProto& merged) {
  const ChosenOpsets chosen = choose_opsets(models);
  merged.clear_opset_import();
  std::set<std::string_view> listed;

  for (Model* model : models) {
    require_same_meaning(*model, chosen);
    raise_functions(*model, chosen);
    for (const onnx::OperatorSetIdProto& import : model->proto->opset_import()) {
      const std::string_view domain = plain_domain(import.domain());
      if (!listed.insert(domain).second) continue;
      const auto choice = chosen.find(domain);
      (*merged.add_opset_import() = import)
          .set_version(choice != chosen.end() ? choice->second.version
                                              : opset_version(model->proto->opset_import(), domain));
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

}  // namespace

Model merge_headers(const std::vector<Model*>& models) {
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

}  // namespace onnxsplit
