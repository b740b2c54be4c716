#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prove/number_table.h"

namespace onnxsplit::proof {

using Integers = std::vector<int64_t>;

/// A numbered node, as the rules for divided weights read it.
class Step {
 public:
  Step(const NumberTable& table, Number node) : table_(&table), definition_(&table[node]), number_(node) {}

  /// The node whose only output a value is, unless that node is random or has tensors or graphs of its own.
  static std::optional<Step> behind(const NumberTable& table, Number value);

  /// The same for the number of the node itself.
  static std::optional<Step> of(const NumberTable& table, Number node);

  [[nodiscard]] Number number() const { return number_; }
  [[nodiscard]] const Definition& definition() const { return *definition_; }
  [[nodiscard]] const Operation& operation() const { return *definition_->operation; }
  /// Whether it is this op, in a domain and with attributes that the rules know.
  [[nodiscard]] bool is(std::string_view op) const;

  [[nodiscard]] size_t input_count() const { return definition_->index; }
  /// kNone if it is left out.
  [[nodiscard]] Number input(size_t index) const;

  [[nodiscard]] int64_t integer(const std::string& attribute, int64_t otherwise) const;
  /// A list that older opsets have as an attribute and newer ones as an input. It is empty if there is
  /// neither, and nothing if the input is no constant.
  [[nodiscard]] std::optional<Integers> list(const std::string& attribute, size_t index) const;

 private:
  const NumberTable* table_;
  const Definition* definition_;
  Number number_;
};

/// The elements of a small weight of int32, int64 or bool.
std::optional<Integers> integers_in(const NumberTable& table, Number value);

/// The dims of a weight, also behind nodes that only convert or rearrange it.
std::optional<Integers> weight_dims(const NumberTable& table, Number value);

/// The dims that a Reshape gives a weight, with any 0 or -1 worked out.
std::optional<Integers> reshaped_dims(const NumberTable& table, const Step& reshape);

/// The order of a Transpose's axes, or nothing if it is not valid for this rank.
std::optional<Integers> permutation_of(const Step& transpose, size_t rank);

/// How many nodes may lie between a weight and the op that it is divided for.
inline constexpr int kMaxWeightDepth = 20;

}  // namespace onnxsplit::proof
