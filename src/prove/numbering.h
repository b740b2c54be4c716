#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>
#include <vector>

#include "prove/facts.h"
#include "prove/number_table.h"
#include "prove/wiring.h"

namespace onnxsplit::proof {

/// A value of a flat model, seen through any Identity.
struct Numbered {
  std::string_view name;
  Number number = kNone;
  const Node* node = nullptr;  ///< null for an input or a weight
  Number step = kNone;         ///< the number of that node
  size_t position = 0;         ///< in running order
};

/// The numbers of one side.
struct Numbers {
  const Side& side;
  const Facts& facts;
  absl::flat_hash_map<std::string_view, Numbered> values;  ///< by name
  absl::flat_hash_map<Number, std::string_view> names;     ///< the first value with each number

  [[nodiscard]] const Origin& origin(const Numbered& value) const { return side.flat.origins.at(value.name); }
  /// Null for a value of a subgraph.
  [[nodiscard]] const Type* type(std::string_view name) const;
};

struct Numbering {
  Numbers source;
  Numbers other;
  /// Values of the other side that neither the source nor a rule accounts for. Their nodes might fail.
  std::vector<std::string_view> unbacked;
};

/// Numbers every value of both sides, which `numbering` must name and have no numbers for yet.
void number_values(NumberTable& table, Numbering& numbering);

}  // namespace onnxsplit::proof
