#include "plan/settings.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "plan/device_list.h"

namespace onnxsplit {
namespace {

constexpr std::array<std::string_view, 5> kWeightsNames = {"auto", "external", "embed", "reference",
                                                           "shared"};

Weights weights_named(const std::string& name) {
  const auto* found = std::ranges::find(kWeightsNames, name);
  if (found == kWeightsNames.end())
    fail<PlanError>("the plan's weights are '{}'; write one of {}", name, fmt::join(kWeightsNames, ", "));
  return static_cast<Weights>(found - kWeightsNames.begin());
}

uint64_t bytes_in(const nlohmann::json& value, std::string_view key) {
  const std::optional<uint64_t> bytes =
      parse_size(value.is_string() ? value.get<std::string>() : value.dump());
  if (!bytes) fail<PlanError>("the plan's setting '{}' is no size; write a whole number of bytes", key);
  return *bytes;
}

}  // namespace

nlohmann::ordered_json settings_to_json(const Settings& settings) {
  nlohmann::ordered_json json = {
      {"weights", kWeightsNames.at(static_cast<size_t>(settings.weights.value_or(Weights::kAuto)))}};
  if (!settings.blocks.empty()) json["block"] = settings.blocks;
  if (!settings.fixed_inputs.empty()) json["fix_input"] = settings.fixed_inputs;
  if (settings.fix_defaults) json["fix_defaults"] = true;
  if (!settings.dims.empty()) json["dim"] = settings.dims;
  if (settings.max_tensor_size) json["max_tensor_size"] = *settings.max_tensor_size;
  if (settings.max_file_size) json["max_file_size"] = *settings.max_file_size;
  if (!settings.divided.empty()) json["divided"] = settings.divided;
  if (settings.recompute) json["recompute"] = true;
  if (settings.inline_functions) json["inline_functions"] = true;
  if (settings.length_inputs) json["length_inputs"] = true;
  return json;
}

Settings settings_from_json(const nlohmann::json& object) {
  Settings settings;
  settings.blocks = object.value("block", settings.blocks);
  settings.fixed_inputs = object.value("fix_input", settings.fixed_inputs);
  settings.dims = object.value("dim", settings.dims);
  settings.weights = weights_named(object.value("weights", "auto"));
  settings.fix_defaults = object.value("fix_defaults", false);
  settings.recompute = object.value("recompute", false);
  settings.inline_functions = object.value("inline_functions", false);
  settings.length_inputs = object.value("length_inputs", false);

  if (object.contains("max_tensor_size"))
    settings.max_tensor_size = bytes_in(object.at("max_tensor_size"), "max_tensor_size");
  if (object.contains("max_file_size"))
    settings.max_file_size = bytes_in(object.at("max_file_size"), "max_file_size");
  const nlohmann::json divided = object.value("divided", nlohmann::json::object());
  for (const auto& [name, bytes] : divided.items()) settings.divided[name] = bytes_in(bytes, "divided");
  return settings;
}

nlohmann::ordered_json limits_to_json(const Limits& limits) {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
  if (limits.max_size) json["max_size"] = *limits.max_size;
  for (const Device& device : limits.devices)
    json["devices"].push_back({{"memory_bytes", device.memory_bytes},
                               {device.is_absolute ? "flops_per_second" : "speed", device.speed}});
  if (limits.link) json["link"] = *limits.link;
  if (!limits.supported_ops.empty()) json["supported_ops"] = limits.supported_ops;
  if (!limits.unsupported_ops.empty()) json["unsupported_ops"] = limits.unsupported_ops;
  return json;
}

Limits limits_from_json(const nlohmann::json& object) {
  Limits limits;
  if (object.contains("max_size")) limits.max_size = bytes_in(object.at("max_size"), "max_size");
  for (const nlohmann::json& device : object.value("devices", nlohmann::json::array()))
    limits.devices.push_back({.memory_bytes = bytes_in(device.at("memory_bytes"), "memory_bytes"),
                              .speed = device.value("flops_per_second", device.value("speed", 1.0)),
                              .is_absolute = device.contains("flops_per_second")});
  if (const nlohmann::json link = object.value("link", nlohmann::json()); !link.is_null())
    limits.link = link.is_string() ? parse_link(link.get<std::string>()) : link.get<double>();
  try {
    require_valid(limits.devices, limits.link);
  } catch (const UsageError& error) {
    fail<PlanError>("in the plan's limits, {}", error.what());
  }
  limits.supported_ops = object.value("supported_ops", limits.supported_ops);
  limits.unsupported_ops = object.value("unsupported_ops", limits.unsupported_ops);
  return limits;
}

Settings completed_by(Settings settings, const Settings& recorded) {
  if (settings.blocks.empty()) settings.blocks = recorded.blocks;
  if (!settings.weights) settings.weights = recorded.weights;
  if (!settings.max_tensor_size) settings.max_tensor_size = recorded.max_tensor_size;
  if (!settings.max_file_size) settings.max_file_size = recorded.max_file_size;
  settings.fix_defaults |= recorded.fix_defaults;
  settings.recompute |= recorded.recompute;
  settings.inline_functions |= recorded.inline_functions;
  settings.length_inputs |= recorded.length_inputs;

  settings.fixed_inputs.insert(recorded.fixed_inputs.begin(), recorded.fixed_inputs.end());
  settings.dims.insert(recorded.dims.begin(), recorded.dims.end());
  settings.divided.insert(recorded.divided.begin(), recorded.divided.end());
  return settings;
}

}  // namespace onnxsplit
