#include "model/versions.h"

#include <onnx/common/version.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>

#include "onnxsplit/common.h"

namespace onnxsplit {
namespace {

/// A schema does not show what an op computes, so the exceptions below are known only up to this opset.
constexpr int kNewestComparedOpset = 27;

/// Definitions that look like the one before them, and cannot stand in for it.
bool is_break(const onnx::OpSchema& schema) {
  // The pools changed their ceil_mode, and ONNX Runtime has no kernel for the others.
  constexpr auto kInOpset22 = std::to_array<std::string_view>(
      {"AveragePool", "LpPool", "MaxPool", "Bernoulli", "GlobalLpPool", "MaxRoiPool", "Multinomial",
       "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "RoiAlign"});
  if (schema.SinceVersion() == 22) return std::ranges::count(kInOpset22, schema.Name()) > 0;
  if (schema.SinceVersion() == 11) return schema.Name() == "ConvTranspose";  // it pads the other side
  return schema.SinceVersion() > kNewestComparedOpset;
}

/// Whether `later` has the operands and the attributes of `earlier`, and takes all the types that it took.
bool only_adds_types(const onnx::OpSchema& earlier, const onnx::OpSchema& later) {
  const auto takes_more = [](const auto& old, const auto& now) {
    return old.GetOption() == now.GetOption() && std::ranges::all_of(old.GetTypes(), [&](const auto& type) {
             return now.GetTypes().contains(type);
           });
  };
  const auto is_kept = [&](const auto& entry) {
    const auto& [name, old] = entry;
    const auto now = later.attributes().find(name);
    return now != later.attributes().end() && old.type == now->second.type &&
           old.required == now->second.required &&
           old.default_value.SerializeAsString() == now->second.default_value.SerializeAsString();
  };
  return !later.Deprecated() && std::ranges::equal(earlier.inputs(), later.inputs(), takes_more) &&
         std::ranges::equal(earlier.outputs(), later.outputs(), takes_more) &&
         earlier.attributes().size() == later.attributes().size() &&
         std::ranges::all_of(earlier.attributes(), is_kept);
}

}  // namespace

int linked_opset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

bool is_defined_alike(const std::string& domain, const std::string& op, int from, int to) {
  if (from == to) return true;
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto range = ranges.find(domain);
  if (range == ranges.end() || std::max(from, to) > range->second.second) return false;

  const onnx::OpSchema* first = onnx::OpSchemaRegistry::Schema(op, from, domain);
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, to, domain);
  if (first == nullptr) return false;
  while (schema != nullptr && schema->SinceVersion() > first->SinceVersion()) {
    const onnx::OpSchema* earlier = onnx::OpSchemaRegistry::Schema(op, schema->SinceVersion() - 1, domain);
    if (is_break(*schema) || !only_adds_types(*earlier, *schema)) return false;
    schema = earlier;
  }
  return schema == first;
}

Versions versions() {
  constexpr int kNewestOpsetWithRules = 29;
  return {.onnxsplit = ONNXSPLIT_VERSION,
          .onnx = onnx::LAST_RELEASE_VERSION,
          .highest_opset = std::max(linked_opset(), kNewestOpsetWithRules)};
}

}  // namespace onnxsplit
