#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>
#include <vector>

#include "prove/facts.h"
#include "prove/number_table.h"
#include "prove/wiring.h"

namespace onnxsplit::proof {

/// The main graph, or one subgraph, of a flat model.
using ScopeId = uint32_t;
inline constexpr ScopeId kMainScope = 0;

/// A value of a flat model, seen through any Identity.
struct Numbered {
  std::string_view name;
  Number number = kNone;
  const Node* node = nullptr;  ///< null for an input or a weight
  Number step = kNone;         ///< the number of that node
  size_t position = 0;         ///< in running order
  ScopeId scope = kMainScope;  ///< in which it is made, or passed on by an Identity
};

/// The numbers of one side.
struct Numbers {
  /// A subgraph runs only under its guard: one side of a condition, or the passes of one loop.
  struct Nesting {
    ScopeId parent = kMainScope;
    Number guard = kNone;
  };

  const Side& side;
  const Facts& facts;
  absl::flat_hash_map<std::string_view, Numbered> values;  ///< by name
  absl::flat_hash_map<Number, std::string_view> names;     ///< the first value with each number
  std::vector<std::string_view> made;                      ///< by nodes, in running order
  std::vector<Nesting> scopes = {{}};

  [[nodiscard]] const Origin& origin(const Numbered& value) const { return side.flat.origins.at(value.name); }
  /// Null for a value of a subgraph.
  [[nodiscard]] const Type* type(std::string_view name) const;
  /// At any depth. The symbols of a subgraph's types mean nothing outside it.
  [[nodiscard]] const Type& local_type(std::string_view name) const;
  [[nodiscard]] const Numbered& input(const Numbered& value, size_t index) const {
    return values.at(value.node->proto->input(static_cast<int>(index)));
  }
};

struct Numbering {
  Numbers source;
  Numbers other;
  /// The nodes that a rule has taken for a part of some other computation, each with the values that these
  /// give. Such a node runs wherever its value can be computed.
  absl::flat_hash_map<Number, Ids> parts_of;

  /// Whether the source's scope runs whenever the other side's does, so that what holds there holds here.
  [[nodiscard]] bool implies(ScopeId ours, ScopeId theirs) const;
};

}  // namespace onnxsplit::proof
