#pragma once

#include <nlohmann/json.hpp>

#include "onnxsplit/common.h"

namespace onnxsplit {

using Json = nlohmann::ordered_json;

Json json_of(const Tensor& tensor);

/// ASCII only, so that no name from a model can reach a terminal as a control code. Ends in a newline.
std::string dump(const Json& json);

template <class Value>
Json json_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_array(const auto& items, const auto& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace onnxsplit
