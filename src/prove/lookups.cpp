// A table that is divided by rows is looked up once in each piece, with ids that are clamped to it. Wheres
// then choose the right result, or put ones in the place of the wrong ones so that a product gives the right
// one. We do not look for the nodes that our own rewrite writes. We work out what the nodes do for every id
// from -rows to rows - 1, a range at a time: each lookup must stay inside its piece, and the result must be
// the id's row. Ids that inference knows are tried one by one instead.
//
// The whole table refuses other ids, and the pieces may not. So this rule only ever takes the pieces for the
// whole, never the reverse.
#include "prove/lookups.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <ranges>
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
  const int64_t stated = lookup.integer(lookup.is("Gather") ? "axis" : "gather_axis", 0);
  const int64_t axis = stated < 0 ? stated : stated - std::ssize(dims);
  return axis >= 0 || axis < -std::ssize(dims) ? 0 : axis;
}

/// How many rows of a quantized table share a scale.
int64_t rows_in_block(const Step& lookup, const Integers& dims) {
  const int64_t stated = lookup.integer("quantize_axis", 1);
  const bool has_blocks =
      !lookup.is("Gather") && (stated < 0 ? stated : stated - std::ssize(dims)) == row_axis(lookup, dims);
  return has_blocks ? lookup.integer("block_size", 128) : 1;
}

/// Whether a Cast to `wide` and back changes no value.
bool holds_exactly(int64_t wide, int element) {
  if (wide == TensorProto::FLOAT) return element == TensorProto::BFLOAT16 || element == TensorProto::FLOAT16;
  const bool is_narrow = element == TensorProto::BOOL || (is_integer(element) && element_bits(element) < 32);
  return wide == TensorProto::INT32 && is_narrow;
}

bool is_scalar_one(const NumberTable& table, Number value) {
  const ViewId id = table.view_of(value);
  if (id == kNone || !table.views()[id].dims.empty()) return false;
  const View& view = table.views()[id];

  constexpr int64_t kFloat16One = 0x3c00;
  int64_t bits = is_integer(view.element) ? 1 : 0;
  if (view.element == TensorProto::FLOAT16) bits = kFloat16One;
  if (view.element == TensorProto::FLOAT) bits = std::bit_cast<int32_t>(1.0F);
  if (view.element == TensorProto::DOUBLE) bits = std::bit_cast<int64_t>(1.0);
  return bits != 0 && view.held == integer_tensor(view.element, {}, {bits}).raw_data();
}

class Choice {
 public:
  Choice(NumberTable& table, Pieces& pieces, const Lookup& whole)
      : table_(table), known_(pieces), whole_(whole) {
    const Integers dims = *weight_dims(table, whole.step.input(0));
    axis_ = row_axis(whole.step, dims);
    rows_ = dims.end()[axis_];
    rank_ = dims.size();
    block_ = rows_in_block(whole.step, dims);
  }

  /// Throws NotFollowed, or returns false, unless the choice is right for every id.
  bool check(const Step& root) {
    if (!std::in_range<int32_t>(rows_) || rows_ == 0 || block_ < 1 || !find_nodes(root)) return false;
    int64_t rows = 0;
    for (const auto& [value, leaf] : leaves_) rows += leaf.rows;
    if (rows != rows_) return false;

    if (!(whole_.has_known_ids ? check_known_ids() : check_all_ids())) return false;
    const auto starts_block = [&](const auto& piece) { return piece.first % block_ == 0; };
    return covered_ == rows_ && pieces_.size() == leaves_.size() &&
           std::ranges::all_of(pieces_, starts_block);
  }

  [[nodiscard]] Number join() const {
    Ids operands;
    for (size_t input = 0; input < whole_.step.input_count(); ++input) {
      Ids parts;
      for (const auto& [start, leaf] : pieces_) parts.push_back(leaves_.at(leaf).step.input(input));
      const bool is_left_out = std::ranges::count(parts, kNone) == std::ssize(parts);
      if (input == kIdsInput || is_left_out) {
        operands.push_back(is_left_out ? kNone : whole_.step.input(kIdsInput));
        continue;
      }
      operands.push_back(known_.joined(parts, axis_));
      if (operands.back() == kNone) return kNone;
    }

    for (const Number value : seen_) known_.add(value);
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

  bool find_nodes(Step root) {
    if (root.is("Cast")) {
      const std::optional<Step> before = Step::behind(table_, root.input(0));
      if (!before || whole_.element == 0 || root.integer("to", 0) != whole_.element) return false;
      seen_.insert(root.input(0));
      is_widened_ = true;
      root = *before;
    }

    std::vector<Number> pending;
    if (!add_choice(kNone, root, pending)) return false;
    while (!pending.empty()) {
      const Number value = pending.back();
      pending.pop_back();
      if (!seen_.insert(value).second || is_scalar_one(table_, value)) continue;
      const std::optional<Step> step = known_.step_behind(value);
      if (!step || (!add_choice(value, *step, pending) && !add_leaf(value, *step))) return false;
    }
    return true;
  }

  bool add_choice(Number value, const Step& step, std::vector<Number>& pending) {
    const size_t count = step.input_count();
    const bool is_choice = (step.is("Where") && count == 3) || (step.is("Mul") && count == 2);
    if (!is_choice) return false;
    choices_.emplace(value, step);
    pending.insert(pending.end(), {step.input(count - 2), step.input(count - 1)});
    return true;
  }

  /// A piece's scales and zero points must cover just its rows.
  bool add_leaf(Number value, Step step) {
    if (is_widened_) {
      const std::optional<Step> before = known_.step_behind(step.input(0));
      if (!before || !step.is("Cast") || !holds_exactly(step.integer("to", 0), whole_.element)) return false;
      seen_.insert(step.input(0));
      step = *before;
    }
    if (step.operation() != whole_.step.operation() || step.input_count() != whole_.step.input_count())
      return false;

    const auto rows_of = [&](size_t input) {
      const std::optional<Integers> dims = weight_dims(table_, step.input(input));
      return dims && dims->size() == rank_ ? dims->end()[axis_] : 0;
    };
    const int64_t rows = rows_of(0);
    for (size_t input = kIdsInput + 1; input < step.input_count(); ++input)
      if (step.input(input) != kNone && rows_of(input) != (rows - 1) / block_ + 1) return false;
    leaves_.emplace(value, Leaf{.step = step, .rows = rows});
    last_to_first_.push_back(value);
    return rows > 0;
  }

  /// The lookup whose result comes out for a range of ids, or kNone if that is ones or a product of several.
  Number chosen_in(IdRange& range) const {
    absl::flat_hash_map<Number, Number> results;
    const auto result_of = [&](Number value) { return choices_.contains(value) ? results.at(value) : value; };
    const auto is_one = [&](Number value) { return is_scalar_one(table_, value); };

    for (const auto& [value, choice] : choices_) {
      const Number first = result_of(choice.input(choice.input_count() - 2));
      const Number second = result_of(choice.input(choice.input_count() - 1));
      if (choice.is("Where"))
        results[value] = range.line_of(choice.input(0)).start != 0 ? first : second;
      else if (is_one(first) || is_one(second))
        results[value] = is_one(first) ? second : first;
      else
        results[value] = kNone;
    }
    return leaves_.contains(results.at(kNone)) ? results.at(kNone) : kNone;
  }

  /// The ids from 0 up show which pieces there are, and the negative ones must then find the same.
  bool check_all_ids() {
    size_t ranges_left = kMaxRangesForEachPiece * leaves_.size();
    for (const int64_t offset : {int64_t{0}, -rows_}) {
      for (int64_t row = 0; row < rows_;) {
        const auto next = pieces_.upper_bound(row);
        const int64_t end = next == pieces_.end() ? rows_ : next->first;
        IdRange range(table_, whole_.step.input(kIdsInput), whole_.id_rank, row + offset, end - row);
        const int64_t length = ranges_left-- == 0 ? 0 : check_range(row, range);
        if (length == 0) return false;
        row += length;
      }
    }
    return true;
  }

  /// A few ids need not meet each piece, so the pieces are taken in the order of the operands. If that is
  /// wrong, they only join into another table than the source's.
  bool check_known_ids() {
    for (const Number leaf : std::views::reverse(last_to_first_)) add_piece(leaf);

    const Integers ids = integers_in(table_, whole_.step.input(kIdsInput)).value_or(Integers());
    for (size_t position = 0; position < ids.size(); ++position) {
      const int64_t row = ids[position] < 0 ? ids[position] + rows_ : ids[position];
      IdRange range = IdRange::at_position(table_, whole_.step.input(kIdsInput), position);
      if (row < 0 || row >= rows_ || check_range(row, range) == 0) return false;
    }
    return !ids.empty();
  }

  void add_piece(Number leaf) {
    pieces_[covered_] = leaf;
    covered_ += leaves_.at(leaf).rows;
  }

  /// Returns for how many ids of the range the rows from `row` on are chosen; 0 if that one is not.
  int64_t check_range(int64_t row, IdRange& range) {
    for (const auto& [value, choice] : choices_) {
      if (!choice.is("Where")) continue;
      const IdRange::Line condition = range.line_of(choice.input(0));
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

    const Number chosen = chosen_in(range);
    if (chosen == kNone) return 0;
    const Leaf& leaf = leaves_.at(chosen);
    if (row == covered_) add_piece(chosen);

    const auto& [start, piece] = *std::prev(pieces_.upper_bound(row));
    const IdRange::Line index = range.line_of(leaf.step.input(kIdsInput));
    const int64_t found = index.start < 0 ? index.start + leaf.rows : index.start;
    if (piece != chosen || found != row - start) return 0;
    return index.slope == 1 ? std::min(range.length(), leaf.rows - found) : 1;
  }

  NumberTable& table_;
  Pieces& known_;

  const Lookup& whole_;
  int64_t axis_ = 0;
  int64_t rows_ = 0;
  size_t rank_ = 0;
  int64_t block_ = 1;
  bool is_widened_ = false;  // the pieces are chosen in a wider type

  std::map<Number, Step> choices_;  // the Wheres and Muls in running order, with the root at kNone
  absl::flat_hash_map<Number, Leaf> leaves_;
  Ids last_to_first_;  // the leaves
  absl::flat_hash_set<Number> seen_;
  std::map<int64_t, Number> pieces_;  // by the row at which each starts
  int64_t covered_ = 0;               // the rows in those
};

}  // namespace

bool is_lookup(const NumberTable& table, const Step& step) {
  if (!step.is("Gather") && !step.is_known_op("GatherBlockQuantized")) return false;
  const std::optional<Integers> dims = weight_dims(table, step.input(0));
  return dims && step.input(kIdsInput) != kNone && row_axis(step, *dims) != 0;
}

Number chosen_lookup(NumberTable& table, Pieces& pieces, const Step& root, const Lookup& whole) {
  try {
    Choice choice(table, pieces, whole);
    return choice.check(root) ? choice.join() : kNone;
  } catch (const IdRange::NotFollowed&) {
    return kNone;
  }
}

}  // namespace onnxsplit::proof
