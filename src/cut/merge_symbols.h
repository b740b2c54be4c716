#pragma once

#include "cut/merge.h"
#include "shapes/inference.h"

namespace onnxsplit {

/// By input of a part: the shape of the earlier tensor that it is joined to, in the merged model's symbols.
using JoinedShapes = std::map<ValueId, std::optional<Shape>>;

/// Gives the axes of several models names that can stand side by side in one.
class SymbolPool {
 public:
  explicit SymbolPool(const std::vector<MergePart>& parts);

  /// Rewrites the declarations of the next part. `shapes` was inferred from them as they were.
  void add(MergePart& part, const Inference& shapes, const JoinedShapes& joined);

  /// A shape that was inferred for the latest part, in the merged model's symbols. A size that does not
  /// follow from named axes is unknown.
  [[nodiscard]] std::optional<Shape> translate(std::optional<Shape> shape) const;

 private:
  void choose_names(MergePart& part);
  void rename(onnx::TensorShapeProto::Dimension& dim, bool is_confirmed) const;

  std::set<std::string> reserved_;  // all that any part uses
  std::set<std::string> used_;      // those that have their meaning in the merged model

  // About the latest part, by its own symbols.
  std::map<std::string, std::string> names_;
  std::map<std::string, Dim> sizes_;
};

}  // namespace onnxsplit
