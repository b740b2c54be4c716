#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

#include "onnxsplit/common.h"
#include "onnxsplit/wording.h"

namespace onnxsplit {

template <class Kind, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

// A message names an option or a command only through these, so that each front end can spell it.
std::string spell(const Option& option);
std::string command(const std::string& name, const std::vector<Option>& options = {});
inline std::string option(const std::string& name) { return spell({.name = name}); }
std::string option(const std::string& name, const auto& value) {
  return spell({.name = name, .value = fmt::to_string(value)});
}

void warn(const Observer& observer, const std::string& message);
/// For an option that changes nothing in this call.
void warn_of_no_effect(const Observer& observer, const std::string& name, std::string_view why);
void explain(const Observer& observer, const std::string& message);

/// "'a', 'b' and 3 more", or "none".
std::string list_names(const std::vector<std::string>& names, size_t most = 8);

/// Empty if no candidate is close.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& candidates);

/// " (did you mean 'x'?)", or nothing if no candidate is close.
std::string suggest(std::string_view typed, const std::vector<std::string>& candidates);

/// " (did you mean 'x', 'y' or 'z'?)": the closest few, and those that hold the typed text.
std::string suggest_several(std::string_view typed, const std::vector<std::string>& candidates);

/// "1 shard", "2 shards"
std::string count_of(size_t count, std::string_view noun);

/// "model.layers.0 to model.layers.5", or the one name, or nothing.
std::string name_range(const std::vector<std::string>& names);

}  // namespace onnxsplit
