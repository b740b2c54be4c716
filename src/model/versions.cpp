#include "model/versions.h"

#include <onnx/common/version.h>
#include <onnx/defs/schema.h>

#include <algorithm>

#include "onnxsplit/common.h"

namespace onnxsplit {

int linked_opset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

Versions versions() {
  constexpr int kNewestOpsetWithRules = 29;
  return {.onnxsplit = ONNXSPLIT_VERSION,
          .onnx = onnx::LAST_RELEASE_VERSION,
          .highest_opset = std::max(linked_opset(), kNewestOpsetWithRules)};
}

}  // namespace onnxsplit
