#pragma once

#include "cut/merge.h"
#include "shapes/type.h"

// What holds where two models meet at a tensor.
namespace onnxsplit {

/// An input or an output of one of the models.
struct JoinEnd {
  const onnx::ValueInfoProto* declared = nullptr;
  const Model* model = nullptr;
  std::optional<Shape> shape;  ///< as inferred, in the merged model's symbols
};

/// Fills in each part's `connected`, from pairs of an output and an input. Throws a PlanError for a pair that
/// joins nothing.
void connect_parts(std::vector<MergePart>& parts,
                   const std::vector<std::pair<std::string, std::string>>& connections);

/// Throws a PlanError, which names both sides, if no tensor can be both `given` and `taken`.
void require_agreeing_types(const JoinEnd& given, const JoinEnd& taken, bool compares_shapes);

/// Warns if `taken` fixes a size that varies in `given`. Nothing checks that inside one model.
void warn_of_fixed_sizes(const JoinEnd& given, const JoinEnd& taken, const Observer& observer);

/// Adds to the declaration of an input the rank and the fixed sizes that another reader asks of it.
void narrow_input(onnx::ValueInfoProto& input, const onnx::ValueInfoProto& other);

/// The value_info for an output that becomes an inner tensor. Behind a custom op nothing else tells its type.
onnx::ValueInfoProto declare_joined(const JoinEnd& output);

}  // namespace onnxsplit
