#pragma once

#include <functional>

#include "model/tensors.h"
#include "onnxsplit/common.h"
#include "shapes/dim/dim.h"

namespace onnxsplit {

using Shape = std::vector<Dim>;

/// One element of a small tensor. An integer or a bool is just `value`. A float is `value / divisor`
/// where it comes from sizes or is such a fraction exactly, and `number` where it is a constant.
struct Element {
  Dim value;
  Dim divisor = 1;
  std::optional<double> number;
  double inverted = 0;  ///< the x, where this is a Div of 1 by x

  static Element of_number(double number);
  /// Whether a float can hold it without rounding, given sizes below 2^24.
  [[nodiscard]] bool is_exact() const;
};

using Elements = std::vector<Element>;

/// Contents are followed only through tensors of at most this many elements.
inline constexpr int64_t kMaxTrackedElements = 64;

enum class Container : uint8_t { kTensor, kSequence, kOptional, kOptionalSequence, kOther };

/// All that is known of a value. In a sequence, `element` and `shape` hold for each item.
struct Type {
  int element = TensorProto::UNDEFINED;
  Container container = Container::kTensor;
  std::optional<Shape> shape;
  std::shared_ptr<const Elements> contents;
  std::shared_ptr<const std::vector<Type>> items;  ///< of a sequence whose length is known
  std::shared_ptr<const onnx::TypeProto> other;    ///< a map, say
  /// Set where the rank itself depends on sizes, as behind a Squeeze with no axes. No stored rank is true
  /// then.
  bool rank_varies = false;
  bool has_no_zero = false;          ///< known of a filled tensor, however large
  std::optional<uint32_t> max_rank;  ///< where the rank is unknown
  const TensorProto* constant = nullptr;
  const onnx::NodeProto* blocked_by = nullptr;  ///< the first cause, where the type or the rank is unknown

  /// Whether it can be declared as an input or an output of a graph.
  [[nodiscard]] bool is_declarable() const;
  /// Whether each dimension follows from those of the model's inputs.
  [[nodiscard]] bool is_exact() const;
  /// The number of elements, if the shape is static.
  [[nodiscard]] std::optional<int64_t> static_count() const;
  /// Its one element, as far as that is known.
  [[nodiscard]] Dim scalar() const;

  /// Keeps `elements` if they fit the shape and are few enough.
  void set_contents(Elements elements);
  void set_integers(const Shape& values);
};

Dim product(const Shape& shape, size_t from = 0, size_t to = SIZE_MAX);
std::optional<std::vector<int64_t>> constants_of(const Shape& dims);
std::string to_text(const Shape& shape);

/// A small tensor whose elements are all constants, as a runtime would compute it bit for bit.
std::optional<TensorProto> known_tensor(const Type& type);

Type type_of(const TensorProto& tensor);
Type type_of(const onnx::SparseTensorProto& tensor);

/// What is true of a value that is either `a` or `b`: the first where `condition` holds.
Type either(const Type& a, const Type& b, const Dim& condition = {});

using DimReader = std::function<Dim(const std::string& dim_param)>;
using DimWriter = std::function<std::string(const Dim&)>;
Type from_proto(const onnx::TypeProto& proto, const DimReader& read);
onnx::TypeProto to_proto(const Type& type, const DimWriter& write);

/// A declaration as the public API shows it.
Tensor describe_tensor(std::string name, const onnx::TypeProto& type);

}  // namespace onnxsplit
