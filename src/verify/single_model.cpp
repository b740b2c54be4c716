#include "verify/single_model.h"

#include <algorithm>

#include "analysis/closed_body.h"
#include "base/messages.h"
#include "shapes/inference.h"

namespace onnxsplit {
namespace {

void note_fixed_sizes(const Shape& open, const std::vector<Dimension>& given, DimSizes& sizes) {
  for (size_t axis = 0; axis < std::min(open.size(), given.size()); ++axis) {
    const auto* size = std::get_if<int64_t>(&given[axis]);
    const bool is_symbol = symbols_in(open[axis]).contains(open[axis].text());
    if (size != nullptr && *size >= 0 && is_symbol) sizes.try_emplace(open[axis].text(), *size);
  }
}

}  // namespace

Manifest as_single_shard(const fs::path& path, const Model& source) {
  if (path.extension() == ".json")
    fail<FileError>("{} is no model; give the folder of shards, or an .onnx file", path.string());
  const Model model = load_model(path);
  const Inference shapes = infer_shapes(source);

  Manifest manifest;
  // A random op is seeded by the name of its output, which inlining changes.
  manifest.settings.inline_functions = has_body_in_functions(source) && !has_body_in_functions(model);
  ShardSummary& shard = manifest.shards.emplace_back(ShardSummary{.file = path.filename().string()});
  for (const onnx::ValueInfoProto& input : model.proto->graph().input()) {
    const Tensor& tensor = shard.inputs.emplace_back(ShardInput{describe_tensor(input.name(), input.type())});
    if (const ValueId id = source.graph.find(input.name()); id != kNone && tensor.shape)
      note_fixed_sizes(shapes.types[id].shape.value_or(Shape()), *tensor.shape, manifest.settings.dims);
  }
  for (const onnx::ValueInfoProto& output : model.proto->graph().output())
    shard.outputs.push_back({describe_tensor(output.name(), output.type())});
  return manifest;
}

}  // namespace onnxsplit
