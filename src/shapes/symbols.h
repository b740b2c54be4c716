#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "model/model.h"
#include "shapes/type.h"

namespace onnxsplit {

/// The symbols of one model: those that its inputs declare, and those that stand in for unknown sizes.
class Symbols {
 public:
  /// `sizes` fixes symbols; a name that the model lacks is an error. With `opaque`, a declared
  /// `past + seq` is taken as one more symbol, so that nothing rests on that text being true.
  Symbols(const Model& model, DimSizes sizes, bool opaque);

  /// The type of each of the graph's inputs. A dimension that has no name gets one of its own.
  [[nodiscard]] const std::vector<Type>& input_types() const { return input_types_; }
  /// A stored type. Symbols that the inputs lack count as unknowns.
  Type stored_type(const onnx::TypeProto& type);
  /// A declared type with the sizes that follow from the fixed ones filled in, and all else spelt as it was.
  [[nodiscard]] onnx::TypeProto with_sizes(const onnx::TypeProto& declared, const Type& inferred) const;

  /// Whether the model's inputs declare each symbol in a dimension.
  [[nodiscard]] bool follows_from_inputs(const Dim& dim) const;

  /// A symbol that stands for no other size.
  Dim fresh();
  [[nodiscard]] uint32_t newest() const { return newest_; }

  /// The text of a dimension, spelt as the model's inputs spell it.
  [[nodiscard]] std::string spell(const Dim& dim) const;
  [[nodiscard]] onnx::TypeProto spell(const Type& type) const;

 private:
  [[nodiscard]] Dim read(const std::string& dim_param) const;
  void reserve_names(const Graph& graph);
  void add_input(const onnx::ValueInfoProto& input);

  DimSizes sizes_;
  bool opaque_;
  uint32_t newest_ = 0;
  std::vector<Type> input_types_;
  std::set<std::string> input_symbols_;
  std::set<std::string> reserved_;
  std::unordered_map<std::string, Dim> stored_dims_;     // by dim_param
  std::map<std::string, std::string> spellings_;         // by canonical text
  std::unordered_map<std::string, Dim> stored_symbols_;  // those that no input has
};

/// The symbols in a dimension, each once.
std::set<std::string> symbols_in(const Dim& dim);

}  // namespace onnxsplit
