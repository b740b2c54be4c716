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
  /// `sizes` fixes symbols; a name that the model lacks is an error. With `ignore_names`, each open axis of
  /// an input is a symbol of its own, so that nothing rests on its name being true. With `trusts_caches` too,
  /// the caches of all layers still share their symbols, as far as they are declared alike.
  Symbols(const Model& model, DimSizes sizes, bool ignore_names, bool trusts_caches = false);

  /// The type of each of the graph's inputs. A dimension that has no name gets one of its own.
  [[nodiscard]] const std::vector<Type>& input_types() const { return input_types_; }
  [[nodiscard]] const std::set<std::string>& input_symbols() const { return input_symbols_; }
  /// A stored type. Symbols that the inputs lack count as unknowns.
  Type stored_type(const onnx::TypeProto& type);
  /// A declared type with the sizes that follow from the fixed ones filled in, and all else spelt as it was.
  /// A placeholder name that several axes of the inputs share is left out.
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
  void separate_axes(const Graph& graph, bool trusts_caches);
  std::string name_axis(const std::string& input, size_t axis);
  void require_known_names(const std::set<std::string>& params) const;

  DimSizes sizes_;
  uint32_t newest_ = 0;
  std::vector<Type> input_types_;
  std::set<std::string> input_symbols_;
  std::set<std::string> reserved_;
  std::map<std::string, int> placeholder_uses_;          // on the inputs
  std::unordered_map<std::string, Dim> stored_dims_;     // by dim_param
  std::map<std::string, std::string> spellings_;         // by canonical text
  std::unordered_map<std::string, Dim> stored_symbols_;  // those that no input has
};

/// Whether an input holds a decoder's keys and values, as far as its name and its rank tell.
bool is_cache(std::string_view name, size_t rank);

/// The symbols in a dimension, each once.
std::set<std::string> symbols_in(const Dim& dim);

}  // namespace onnxsplit
