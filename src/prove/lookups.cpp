// A table that is divided by rows is looked up once in each piece, with ids that are clamped to it, and
// Wheres choose the right result. We do not look for the nodes that our own rewrite writes. We work out what
// the nodes do for every id from -rows to rows - 1, a range at a time: each lookup must stay inside its
// piece, and the chosen one must be at the id's row.
//
// The whole table refuses other ids, and the pieces may not. So this rule only ever takes the pieces for the
// whole, never the reverse.
#include "prove/lookups.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "prove/id_range.h"

namespace onnxsplit::proof {
namespace {

/// Bounds the work on arithmetic that changes course far more often than there are pieces.
constexpr size_t kMaxRangesForEachPiece = 64;

constexpr size_t kIdsInput = 1;

/// The axis of the table that ids index, from the end; 0 if the node is not valid.
int64_t row_axis(const Step& lookup, const Integers& dims) {
  const auto from_end = [&](int64_t axis) { return axis < 0 ? axis : axis - std::ssize(dims); };
  const int64_t axis = from_end(lookup.integer(lookup.is("Gather") ? "axis" : "gather_axis", 0));
  const bool cuts_blocks = !lookup.is("Gather") && axis == from_end(lookup.integer("quantize_axis", 1));
  return cuts_blocks || axis >= 0 || axis < -std::ssize(dims) ? 0 : axis;
}

class Choice {
 public:
  Choice(NumberTable& table, const Step& where, const Lookup& whole)
      : table_(table), root_(where), whole_(whole) {
    const Integers dims = *weight_dims(table, whole.step.input(0));
    axis_ = row_axis(whole.step, dims);
    rows_ = dims.end()[axis_];
  }

  /// Throws NotFollowed, or returns false, unless the choice is right for every id.
  bool check() {
    if (!std::in_range<int32_t>(rows_) || rows_ == 0 || !find_nodes()) return false;

    // The ids from 0 up show which pieces there are, and the negative ones must then find the same.
    size_t ranges_left = kMaxRangesForEachPiece * leaves_.size();
    for (const int64_t offset : {int64_t{0}, -rows_}) {
      for (int64_t row = 0; row < rows_;) {
        const int64_t length = ranges_left-- == 0 ? 0 : check_range(row, row + offset);
        if (length == 0) return false;
        row += length;
      }
    }
    return covered_ == rows_ && pieces_.size() == leaves_.size();
  }

  Number join(Pieces& pieces) const {
    Ids operands;
    for (size_t input = 0; input < whole_.step.input_count(); ++input) {
      Ids parts;
      for (const auto& [start, leaf] : pieces_) parts.push_back(leaves_.at(leaf).step.input(input));
      const bool is_left_out = std::ranges::count(parts, kNone) == std::ssize(parts);
      if (input == kIdsInput || is_left_out) {
        operands.push_back(is_left_out ? kNone : whole_.step.input(kIdsInput));
        continue;
      }
      operands.push_back(pieces.joined(parts, axis_));
      if (operands.back() == kNone) return kNone;
    }

    for (const Number value : seen_) pieces.add(value);
    const Definition whole{.operation = &whole_.step.operation(),
                           .operands = operands,
                           .index = static_cast<uint32_t>(operands.size())};
    return table_.number(table_.output_of(table_.number(whole), 0));
  }

 private:
  struct Leaf {
    Step step;
    int64_t rows = 0;
  };

  bool find_nodes() {
    wheres_.emplace(kNone, root_);
    for (std::vector<Number> pending = {root_.input(1), root_.input(2)}; !pending.empty();) {
      const Number value = pending.back();
      pending.pop_back();
      const std::optional<Step> step = Step::behind(table_, value);
      if (!step) return false;
      if (!seen_.insert(value).second) continue;

      if (step->is("Where")) {
        wheres_.emplace(value, *step);
        pending.insert(pending.end(), {step->input(1), step->input(2)});
      } else if (!add_leaf(value, *step)) {
        return false;
      }
    }
    return true;
  }

  /// A piece has as many rows in its scales and zero points as in its table.
  bool add_leaf(Number value, const Step& step) {
    if (step.operation() != whole_.step.operation() || step.input_count() != whole_.step.input_count())
      return false;
    const size_t rank = weight_dims(table_, whole_.step.input(0))->size();
    std::optional<int64_t> rows;
    for (size_t input = 0; input < step.input_count(); ++input) {
      if (input == kIdsInput || step.input(input) == kNone) continue;
      const std::optional<Integers> dims = weight_dims(table_, step.input(input));
      if (!dims || dims->size() != rank || rows.value_or(dims->end()[axis_]) != dims->end()[axis_])
        return false;
      rows = dims->end()[axis_];
    }
    leaves_.emplace(value, Leaf{.step = step, .rows = rows.value_or(0)});
    return rows > 0;
  }

  /// Returns for how many ids, from `id` on, the rows from `row` on are chosen; 0 if that one is not.
  int64_t check_range(int64_t row, int64_t id) {
    const auto next = pieces_.upper_bound(row);
    const int64_t end = next == pieces_.end() ? rows_ : next->first;
    IdRange range(table_, whole_.step.input(kIdsInput), whole_.id_rank, id, end - row);
    for (const auto& [value, where] : wheres_) {
      const IdRange::Line condition = range.line_of(where.input(0));
      if (condition.added_axes != -axis_ - 1 || condition.slope != 0) return 0;
    }
    for (const auto& [value, leaf] : leaves_) range.line_of(leaf.step.input(kIdsInput));

    // The range is final now.
    for (const auto& [value, leaf] : leaves_) {
      const IdRange::Line index = range.line_of(leaf.step.input(kIdsInput));
      const auto is_inside = [&](int64_t position) { return -leaf.rows <= position && position < leaf.rows; };
      if (index.added_axes != 0 || !is_inside(index.start) || !is_inside(range.last_value(index))) return 0;
    }
    for (const auto& [value, line] : range.lines()) seen_.insert(value);

    Number chosen = kNone;
    for (auto where = wheres_.find(chosen); where != wheres_.end(); where = wheres_.find(chosen))
      chosen = where->second.input(range.line_of(where->second.input(0)).start != 0 ? 1 : 2);
    const Leaf& leaf = leaves_.at(chosen);
    if (row == covered_) {
      pieces_[row] = chosen;
      covered_ += leaf.rows;
    }

    const auto& [start, piece] = *std::prev(pieces_.upper_bound(row));
    const IdRange::Line index = range.line_of(leaf.step.input(kIdsInput));
    const int64_t found = index.start < 0 ? index.start + leaf.rows : index.start;
    if (piece != chosen || found != row - start) return 0;
    return index.slope == 1 ? std::min(range.length(), leaf.rows - found) : 1;
  }

  NumberTable& table_;
  const Step& root_;
  const Lookup& whole_;
  int64_t axis_ = 0;
  int64_t rows_ = 0;

  absl::flat_hash_map<Number, Step> wheres_;  // the root is at kNone
  absl::flat_hash_map<Number, Leaf> leaves_;
  absl::flat_hash_set<Number> seen_;
  std::map<int64_t, Number> pieces_;  // by the row at which each starts
  int64_t covered_ = 0;               // the rows in those
};

}  // namespace

bool is_lookup(const NumberTable& table, const Step& step) {
  if (!step.is("Gather") && !step.is_contrib("GatherBlockQuantized")) return false;
  const std::optional<Integers> dims = weight_dims(table, step.input(0));
  return dims && step.input(kIdsInput) != kNone && row_axis(step, *dims) != 0;
}

Number chosen_lookup(NumberTable& table, Pieces& pieces, const Step& where, const Lookup& whole) {
  try {
    Choice choice(table, where, whole);
    return choice.check() ? choice.join(pieces) : kNone;
  } catch (const IdRange::NotFollowed&) {
    return kNone;
  }
}

}  // namespace onnxsplit::proof
