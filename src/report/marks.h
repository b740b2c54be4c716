#pragma once

#include <absl/strings/str_replace.h>

#include <array>
#include <string>
#include <string_view>

// How each part of a report writes a name, a shard and a layer.
namespace onnxsplit {

inline std::string escape(std::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

inline std::string_view shard_colour(size_t shard) {
  static constexpr std::array kColours = {"#0067a5", "#b85400", "#007a5a", "#9a4d87",
                                          "#6a5acd", "#7a6a00", "#a8323e", "#46606e"};
  return kColours[shard % kColours.size()];
}

/// The number that a layer has in its block.
inline std::string_view layer_number(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace onnxsplit
