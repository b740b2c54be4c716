#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <vector>

#include "prove/conditions.h"
#include "prove/inner_types.h"
#include "prove/numbers.h"

namespace onnxsplit::proof {

/// What a declaration claims. Each name of a size is a symbol, whatever it spells.
Type claims_of(const onnx::ValueInfoProto& declared);

/// The sources of knowledge about a value of the other side, from the cheapest to the dearest.
enum class Witness : uint8_t {
  kProven,    ///< what holds on every input
  kDeclared,  ///< what the source declares of the same value
  kInferred,  ///< what follows from the source's declarations
};

class Witnesses {
 public:
  Witnesses(const Numbering& numbering, const Conditions& conditions);

  /// The types that a witness gives the value. Those that are proven have symbols of their own.
  std::vector<Type> types_of(std::string_view name, Witness witness);

 private:
  /// Those of the source's values or declarations that have the number of `name`, in a scope that runs too.
  template <class Item>
  std::vector<Item> twins_among(
      const absl::flat_hash_map<Number, std::vector<std::pair<ScopeId, Item>>>& items,
      std::string_view name) const;
  void infer();

  const Numbering& numbering_;
  const DimSizes& dims_;
  absl::flat_hash_map<Number, std::vector<std::pair<ScopeId, const Origin*>>> declared_;
  absl::flat_hash_map<Number, std::vector<std::pair<ScopeId, std::string_view>>> twins_;
  std::optional<TypesByName> source_types_;
  TypesByName other_types_;
};

}  // namespace onnxsplit::proof
