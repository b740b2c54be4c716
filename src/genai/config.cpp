#include "genai/config.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace onnxsplit {
namespace {

/// Whether `name` is `pattern`, in which "%d" stands for the number of a layer.
bool fits_pattern(std::string_view name, std::string_view pattern) {
  const size_t hole = pattern.find("%d");
  if (hole == std::string_view::npos) return name == pattern;

  const std::string_view before = pattern.substr(0, hole);
  const std::string_view after = pattern.substr(hole + 2);
  if (name.size() <= before.size() + after.size() || !name.starts_with(before) || !name.ends_with(after))
    return false;
  return std::ranges::all_of(name.substr(hole, name.size() - before.size() - after.size()),
                             absl::ascii_isdigit);
}

}  // namespace

const Json& setting(const Json& config, const char* pointer) {
  static const Json kAbsent;
  const Json::json_pointer path(pointer);
  return config.contains(path) ? config.at(path) : kAbsent;
}

int64_t number_at(const Json& config, const char* pointer, int64_t fallback) {
  const Json& value = setting(config, pointer);
  return value.is_number() ? value.get<int64_t>() : fallback;
}

std::map<std::string, Json> providers_of(const Json& config) {
  std::map<std::string, Json> providers;
  for (const Json& entry : setting(config, "/model/decoder/session_options/provider_options"))
    for (const auto& [name, options] : entry.items()) providers[absl::AsciiStrToLower(name)] = options;
  return providers;
}

Bindings::Bindings(const Json& config) {
  for (const auto& [role, name] : setting(config, "/model/decoder/inputs").items())
    if (name.is_string()) patterns_[role] = name;
  for (const auto& [role, name] : setting(config, "/model/decoder/outputs").items())
    if (name.is_string() && (role == "logits" || role.starts_with("present"))) patterns_[role] = name;
}

std::string Bindings::role_of(std::string_view name) const {
  for (const auto& [role, pattern] : patterns_)
    if (fits_pattern(name, pattern)) return role;
  return "";
}

}  // namespace onnxsplit
