#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "prove/number_table.h"
#include "shapes/type.h"

namespace onnxsplit::proof {

/// Spells the sizes of one side so that they can be held against those of another.
class SizeKeys {
 public:
  struct Made {
    Number number = kNone;
    const Type* type = nullptr;
  };

  /// `signatures` is shared by both sides.
  explicit SizeKeys(absl::flat_hash_map<std::string, size_t>& signatures) : signatures_(signatures) {}

  /// Names the symbols that first appear in an input, or in the outputs of one node.
  void meet(std::span<const Made> values);

  /// Two tensors with the same key are equal. Only small integer tensors whose elements are known have one.
  [[nodiscard]] std::optional<std::string> key_of(const Type& type) const;

 private:
  void name_hidden_symbols(std::span<const Made> values, std::vector<Dim> hidden);
  [[nodiscard]] Dim respelt(const Dim& dim) const;

  absl::flat_hash_map<std::string, size_t>& signatures_;
  absl::flat_hash_map<std::string, Dim> symbols_;  // by the name that inference gave
  absl::flat_hash_set<std::string> met_;           // expressions
};

}  // namespace onnxsplit::proof
