#include <onnx/common/version.h>
#include <onnx/defs/schema.h>

#include "onnxsplit/common.h"

namespace onnxsplit {

Versions versions() {
  const auto& opsets = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  return {.onnxsplit = ONNXSPLIT_VERSION,
          .onnx = onnx::LAST_RELEASE_VERSION,
          .highest_opset = opsets.at("").second};
}

}  // namespace onnxsplit
