#include "cut/merge_pools.h"

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// Enough to tell nearly all weights apart without reading them.
std::string fingerprint(const TensorProto& tensor, const Payload& payload) {
  const uint64_t sample_bytes = std::min<uint64_t>(64, payload.bytes / 2);
  std::string text = fmt::format("{} {} ", tensor.data_type(), fmt::join(tensor.dims(), " "));
  const std::string decoded = payload.varint_bits != 0 ? read_payload(payload) : "";
  const File file(payload.file->path);
  for (const uint64_t offset : {uint64_t{0}, payload.bytes / 2, payload.bytes - sample_bytes})
    text += decoded.empty() ? file.read(payload.offset + offset, sample_bytes)
                            : decoded.substr(offset, sample_bytes);
  return text;
}

// The index only reads the protos, but the models are ours to change.
template <class Message>
Message& editable(const Message& message) {
  return const_cast<Message&>(message);
}

}  // namespace

void PayloadPool::add(Model& model) {
  std::multimap<std::string, Known> added;
  for_each_tensor(*model.proto, [&](const TensorProto& tensor) {
    const Payload* payload = weights_.payload_of(tensor);
    if (payload == nullptr) return;

    std::string key = fingerprint(tensor, *payload);
    const auto [first, last] = known_.equal_range(key);
    const auto equal = std::find_if(
        first, last, [&](const auto& entry) { return have_same_bytes(*entry.second.payload, *payload); });
    if (equal != last)
      editable(tensor).mutable_external_data(0)->set_value(equal->second.mark);
    else
      added.emplace(std::move(key), Known{.payload = payload, .mark = tensor.external_data(0).value()});
  });
  known_.merge(added);
}

void FunctionPool::add(Model& model) {
  std::vector<std::string> names(model.functions.size());
  for (uint32_t index = 0; index < names.size(); ++index) add_function(model, index, names);
  for (const Node& outer : model.graph.nodes) {
    for_each_nested(outer, [&](const Node& node) {
      if (node.callee != kNone) editable(*node.proto).set_op_type(names[node.callee]);
    });
  }
}

/// Its callees come first, since two functions are equal only if those are.
const std::string& FunctionPool::add_function(Model& model, uint32_t index, std::vector<std::string>& names) {
  if (!names[index].empty()) return names[index];
  for_each_node(model.functions[index], [&](const Node& node) {
    if (node.callee != kNone) editable(*node.proto).set_op_type(add_function(model, node.callee, names));
  });

  onnx::FunctionProto function = *model.functions[index].proto;
  const std::string body = function.SerializeAsString();
  const std::string wanted = function.name();
  for (int attempt = 1;; ++attempt) {
    const auto [known, is_new] =
        bodies_.try_emplace(Key(plain_domain(function.domain()), function.name(), function.overload()), body);
    if (is_new) *merged_.add_functions() = function;
    if (known->second == body) return names[index] = function.name();
    function.set_name(fmt::format("{}_{}", wanted, attempt));
  }
}

}  // namespace onnxsplit
