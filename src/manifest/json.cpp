#include "manifest/json.h"

namespace onnxsplit {

Json json_of(const Tensor& tensor) {
  const auto dimension = [](const Dimension& dim) {
    return std::visit([](const auto& size) { return Json(size); }, dim);
  };
  return {{"name", tensor.name},
          {"type", tensor.type.empty() ? Json() : Json(tensor.type)},
          {"shape", tensor.shape ? json_array(*tensor.shape, dimension) : Json()}};
}

std::string dump(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

}  // namespace onnxsplit
