#include "manifest/json.h"

#include "base/text.h"

namespace onnxsplit {

Json json_of(const Tensor& tensor) {
  const auto dimension = [](const Dimension& dim) {
    return std::visit([](const auto& size) { return Json(size); }, dim);
  };
  return {{"name", tensor.name},
          {"type", tensor.type.empty() ? Json() : Json(tensor.type)},
          {"shape", tensor.shape ? json_array(*tensor.shape, dimension) : Json()}};
}

std::string dump(const Json& json) { return map_text(json, to_json_text).dump(2, ' ', true) + "\n"; }

}  // namespace onnxsplit
