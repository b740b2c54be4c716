#include "layers/paths.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

/// The number in "p2o.Conv.28" counts operators.
std::string without_counter(std::string path, std::string_view op) {
  const size_t dot = path.rfind('.');
  if (dot == std::string::npos || !is_number(std::string_view(path).substr(dot + 1))) return path;
  const std::string_view stem = std::string_view(path).substr(0, dot);
  if (absl::EqualsIgnoreCase(stem.substr(stem.rfind('.') + 1), op)) path.resize(dot);
  return path;
}

std::string node_path(const onnx::NodeProto& node) {
  // A fusion drops the module path from the node's name, but its output keeps that of the last node.
  const bool fused = !absl::StrContains(node.name(), '/') && !absl::StrContains(node.name(), '.') &&
                     node.output(0).starts_with('/');
  return without_counter(without_repeats(fused ? node.output(0) : node.name()), node.op_type());
}

/// The strings in the text of a Python list.
std::vector<std::string_view> quoted_parts(std::string_view list) {
  std::vector<std::string_view> parts;
  bool inside = false;
  for (const std::string_view part : absl::StrSplit(list, absl::ByAnyChar("'\""))) {
    if (inside && !part.empty()) parts.push_back(part);
    inside = !inside;
  }
  return parts;
}

bool is_name_scopes(const onnx::StringStringEntryProto& entry) {
  return entry.key().ends_with(".name_scopes");
}

std::string metadata_path(const onnx::NodeProto& node) {
  for (const auto& entry : node.metadata_props()) {
    if (!is_name_scopes(entry)) continue;
    std::vector<std::string_view> scopes = quoted_parts(entry.value());
    // PyTorch's scopes are each a whole path, and the last names the node; onnxscript's are relative.
    if (entry.key() == "pkg.torch.onnx.name_scopes") {
      if (scopes.size() < 2) return "";
      scopes = {scopes[scopes.size() - 2]};
    }
    scopes.push_back(node.op_type());
    return dotted(fmt::to_string(fmt::join(scopes, ".")));
  }
  return "";
}

/// Equal weights are merged across layers and keep one name, so only those that one step reads can place it.
std::string weight_path(const Flow& flow, const Step& step) {
  const Weight* best = nullptr;
  for (const WeightId id : step.weights) {
    const Weight& weight = flow.weights[id];
    const bool has_path = absl::StrContains(weight.name, '.') || absl::StrContains(weight.name, '/');
    const bool places_step = has_path && weight.readers == 1 && weight.tensor->dims_size() > 0;
    if (places_step && (best == nullptr || weight.bytes > best->bytes)) best = &weight;
  }
  return best == nullptr ? "" : without_repeats(best->name);
}

}  // namespace

std::string_view evidence_name(Evidence evidence) {
  constexpr std::array kNames = {"node_names", "node_metadata", "weight_names"};
  return kNames.at(static_cast<size_t>(evidence));
}

std::string dotted(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, absl::ByAnyChar("./"), absl::SkipEmpty());
  return fmt::to_string(fmt::join(parts, "."));
}

std::string without_repeats(std::string_view name) {
  std::string path;
  path.reserve(name.size());
  std::string_view previous;
  for (const std::string_view part : absl::StrSplit(name, '/', absl::SkipEmpty())) {
    const bool repeats_container = !previous.empty() && part.size() > previous.size() &&
                                   part.starts_with(previous) && part[previous.size()] == '.';
    if (repeats_container) {
      path += part.substr(previous.size());
    } else {
      if (!path.empty()) path += '.';
      path += part;
    }
    previous = part;
  }

  const bool has_empty_part = path.starts_with('.') || path.ends_with('.') || absl::StrContains(path, "..");
  return has_empty_part ? dotted(path) : path;
}

bool has_name_scopes(const onnx::NodeProto& node) {
  return std::ranges::any_of(node.metadata_props(), is_name_scopes);
}

std::string path_of(const Model& model, const Flow& flow, const Step& step, Evidence evidence) {
  const onnx::NodeProto& node = *model.graph.nodes[step.node].proto;
  if (evidence == Evidence::kWeightNames) return weight_path(flow, step);
  return evidence == Evidence::kNodeNames ? node_path(node) : metadata_path(node);
}

bool is_number(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

}  // namespace onnxsplit
