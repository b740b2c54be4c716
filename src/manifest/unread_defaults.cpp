#include "manifest/unread_defaults.h"

#include <set>

#include "base/messages.h"
#include "manifest/manifest.h"

namespace onnxsplit {
namespace {

/// For all values together. Most are counters, but a whole matrix may be unread too.
constexpr uint64_t kMaxRecordedBytes = uint64_t{1} << 20;

/// The names that each variant has a shard to take.
std::set<std::string> taken_in_each_variant(const Manifest& manifest) {
  std::optional<std::set<std::string>> common;
  for (const Variant& variant : variants_of(manifest)) {
    std::set<std::string> taken;
    for (const ShardSummary& shard : variant.shards)
      for (const ShardInput& input : shard.inputs)
        if (!common || common->contains(input.name)) taken.insert(input.name);
    common = std::move(taken);
  }
  return std::move(*common);
}

std::string with_values_inline(TensorProto tensor, const WeightStore& weights) {
  if (const Payload* payload = weights.payload_of(tensor)) {
    tensor.set_raw_data(read_payload(*payload));
    tensor.clear_data_location();
    tensor.clear_external_data();
  }
  return tensor.SerializeAsString();
}

}  // namespace

void record_unread_defaults(const Model& source, Manifest& manifest) {
  const std::set<std::string> taken = taken_in_each_variant(manifest);
  uint64_t room = kMaxRecordedBytes;
  for (const Tensor& input : manifest.inputs) {
    const Value& value = source.graph.values[source.graph.find(input.name)];
    if (!value.has_weight() || taken.contains(input.name)) continue;

    std::optional<std::string>& recorded = manifest.unread_defaults[input.name];
    if (value.initializer == nullptr || tensor_bytes(*value.initializer) > room) continue;
    room -= tensor_bytes(*value.initializer);
    recorded = with_values_inline(*value.initializer, *source.weights);
  }
}

TensorProto recorded_default(const std::string& bytes, const Tensor& input) {
  TensorProto tensor;
  if (!tensor.ParseFromString(bytes) || tensor.name() != input.name ||
      element_name(tensor.data_type()) != input.type || tensor.data_location() == TensorProto::EXTERNAL)
    fail<ModelError>("the manifest's default for '{}' is damaged; split the model again", input.name);
  return tensor;
}

}  // namespace onnxsplit
