#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>
#include <vector>

#include "prove/step.h"

namespace onnxsplit::proof {

/// A float holds each integer up to this.
inline constexpr int64_t kLargestExactFloat = int64_t{1} << 24;

/// The elements of a weight of floats, if each is a whole number that a float holds exactly.
std::optional<Integers> whole_floats_in(const NumberTable& table, Number value);

/// A list that is 0, 1, 2 and so on.
struct Count {
  int64_t length = 0;
  Ids steps;  ///< that make it
};

/// A node that gives, for each id, the entry of a constant list.
struct ListLookup {
  Number list = kNone;  ///< for a Gather, which fails on an id that is out of range
  Integers scales;      ///< else the list itself, and such an id gives 0
  int64_t length = 0;
  Number ids = kNone;
  Ids steps;  ///< that make the result, apart from those of the list and the ids
};

/// Recognizes the constant lists in which ids are looked up on the way to a table's pieces.
class IdLists {
 public:
  explicit IdLists(const NumberTable& table) : table_(table) {}

  const std::optional<Count>& count_in(Number value);
  const std::optional<ListLookup>& lookup_in(const Step& gather);

 private:
  [[nodiscard]] std::optional<Count> find_count(Number value) const;
  [[nodiscard]] std::optional<Count> start_of_square(const Step& slice) const;
  [[nodiscard]] bool holds_multiples(Number value, int64_t step) const;
  [[nodiscard]] std::optional<ListLookup> plain_lookup(const Step& gather) const;
  [[nodiscard]] std::optional<ListLookup> lookup_in_scales(const Step& gather) const;
  [[nodiscard]] bool holds_ones(const Step& quantized, int64_t rows) const;
  [[nodiscard]] int64_t length_of(Number list) const;

  const NumberTable& table_;
  absl::node_hash_map<Number, std::optional<Count>> counts_;
  absl::node_hash_map<Number, std::optional<ListLookup>> lookups_;  // by step
};

}  // namespace onnxsplit::proof
