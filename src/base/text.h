#pragma once

#include <string>
#include <string_view>

namespace onnxsplit {

// A name in a model is any bytes, as from a machine that writes GBK, but JSON holds only Unicode.

bool is_utf8(std::string_view bytes);

/// With C's \x escapes for all but printable ASCII.
std::string as_ascii(std::string_view bytes);

/// Unicode text that `from_json_text` turns back into the same bytes. A byte that is no UTF-8 becomes
/// U+FFFD and two hex digits; all else stays.
std::string to_json_text(std::string_view bytes);
std::string from_json_text(std::string_view text);

/// A JSON value with each of its strings and keys converted.
template <class Json>
Json map_text(Json json, std::string (*convert)(std::string_view)) {
  if (json.is_string()) return convert(json.template get_ref<const std::string&>());
  if (!json.is_structured()) return json;

  bool keeps_keys = true;
  for (const auto& [key, value] : json.items()) {
    value = map_text(std::move(value), convert);
    keeps_keys = keeps_keys && (json.is_array() || convert(key) == key);
  }
  if (keeps_keys) return json;

  Json renamed = Json::object();
  for (const auto& [key, value] : json.items()) renamed[convert(key)] = std::move(value);
  return renamed;
}

}  // namespace onnxsplit
