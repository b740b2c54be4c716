// A table that is divided by rows is looked up once in each piece, with ids that are clamped to it. Wheres
// then choose the right result, or put ones in the place of the wrong ones so that a product gives the right
// one. We do not look for the nodes that our own rewrite writes. We work out what the nodes do for every id
// from -rows to rows - 1, a range at a time: each lookup must stay inside its piece, and the result must be
// the id's row. Ids that inference knows are tried one by one instead.
//
// A Gather refuses other ids, and its pieces may not. So this rule only ever takes the pieces for the whole,
// never the reverse. GatherBlockQuantized gives zeros for other ids, so its pieces must do that too.
//
// We walk the nodes and not their numbers, as inference may know a choice among integers to be a constant.
#include "prove/lookups.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "prove/id_range.h"

namespace onnxsplit::proof {
namespace {

/// Bounds the work on arithmetic that changes course far more often than there are pieces.
constexpr int64_t kMaxRangesForEachPiece = 256;
/// Digits of the rows' numbers change course too, but no more often than once in this many rows.
constexpr int64_t kShortestDigit = 256;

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
  Choice(NumberTable& table, Pieces& pieces, const Numbers& numbers, const Lookup& whole)
      : table_(table), known_(pieces), numbers_(numbers), whole_(whole), lists_(table) {
    const Integers dims = *weight_dims(table, whole.step.input(0));
    axis_ = row_axis(whole.step, dims);
    rows_ = dims.end()[axis_];
    rank_ = dims.size();
    block_ = rows_in_block(whole.step, dims);
  }

  /// Throws NotFollowed, or returns false, unless the choice is right for every id.
  bool check(const Numbered& root) {
    if (!std::in_range<int32_t>(rows_) || rows_ == 0 || block_ < 1 || !find_nodes(root)) return false;
    int64_t rows = 0;
    for (const Leaf& leaf : leaves_) rows += leaf.rows;
    if (rows != rows_) return false;

    ranges_left_ = (kMaxRangesForEachPiece * std::ssize(leaves_)) + (rows_ / kShortestDigit);
    if (!(whole_.has_known_ids ? check_known_ids() : check_all_ids())) return false;
    const auto starts_block = [&](const auto& piece) { return piece.first % block_ == 0; };
    return covered_ == rows_ && pieces_.size() == leaves_.size() &&
           std::ranges::all_of(pieces_, starts_block);
  }

  [[nodiscard]] Number join() const {
    Ids operands;
    for (size_t input = 0; input < whole_.step.input_count(); ++input) {
      Ids parts;
      for (const auto& [start, leaf] : pieces_) parts.push_back(leaves_[leaf].step.input(input));
      const bool is_left_out = std::ranges::count(parts, kNone) == std::ssize(parts);
      if (input == kIdsInput || is_left_out) {
        operands.push_back(is_left_out ? kNone : whole_.step.input(kIdsInput));
        continue;
      }
      operands.push_back(known_.joined(parts, axis_));
      if (operands.back() == kNone) return kNone;
    }

    for (const Number step : steps_) known_.add_part(step);
    const Definition whole{.operation = &whole_.step.operation(),
                           .operands = operands,
                           .index = static_cast<uint32_t>(operands.size())};
    const Number found = table_.number(table_.output_of(table_.number(whole), 0));
    return quantizer_ ? known_.with_input(*quantizer_, 0, found) : found;
  }

 private:
  /// An index into `results_`.
  using Slot = size_t;
  /// An index into `leaves_`, or one of the two that stand for a scalar one and for a product of several.
  using Result = size_t;
  static constexpr Result kOne = SIZE_MAX;
  static constexpr Result kMixed = SIZE_MAX - 1;

  struct Leaf {
    Step step;
    int64_t rows = 0;
    IdRange::Line index;  ///< for the current range
  };

  /// A Where, or with no condition a Mul.
  struct Fork {
    size_t position = 0;
    Slot result = 0;
    Number condition = kNone;
    Slot first = 0;
    Slot second = 0;
  };

  /// It holds kOne until a leaf or a fork fills it.
  Slot slot_of(const Numbered& value) {
    const auto [found, is_new] = slots_.try_emplace(value.name, results_.size());
    if (is_new) results_.push_back(kOne);
    return found->second;
  }

  std::optional<Step> visit(const Numbered& value) {
    if (value.node == nullptr) return std::nullopt;
    steps_.insert(value.step);
    return Step::of(table_, value.step);
  }

  /// An input of a node, seen through what the root's quantizing makes void.
  const Numbered& operand(const Numbered& value, size_t index) {
    const Numbered* input = &numbers_.input(value, index);
    while (quantizer_ && input->node != nullptr) {
      const std::optional<Step> restored = Step::of(table_, input->step);
      if (!restored || !known_.is_requantized(*restored, *quantizer_)) break;
      const Numbered& twin = numbers_.input(*input, 0);
      if (twin.node == nullptr || twin.step != Step::behind(table_, restored->input(0))->number()) break;
      steps_.insert({input->step, twin.step});
      input = &numbers_.input(twin, 0);
    }
    return *input;
  }

  bool find_nodes(const Numbered& root) {
    const std::optional<Step> last = visit(root);
    if (!last || last->input(0) == kNone) return false;
    is_widened_ = last->is("Cast");
    if (is_widened_ && (whole_.element == 0 || last->integer("to", 0) != whole_.element)) return false;
    if (last->is("QuantizeLinear")) quantizer_ = last;

    std::vector<const Numbered*> pending = {is_widened_ || quantizer_ ? &operand(root, 0) : &root};
    absl::flat_hash_set<std::string_view> seen;
    while (!pending.empty()) {
      const Numbered& value = *pending.back();
      pending.pop_back();
      if (!seen.insert(value.name).second) continue;
      const std::optional<Step> step = visit(value);
      if (!step || (!add_fork(value, *step, pending) && !add_leaf(value, *step))) return false;
    }
    std::ranges::stable_sort(forks_, {}, &Fork::position);
    return !forks_.empty();
  }

  bool add_fork(const Numbered& value, const Step& step, std::vector<const Numbered*>& pending) {
    const size_t count = step.input_count();
    const bool is_fork = (step.is("Where") && count == 3) || (step.is("Mul") && count == 2 && !quantizer_);
    if (!is_fork || std::ranges::count(step.definition().operands, kNone) > 0) return false;

    const auto follow = [&](size_t index) {
      const Numbered& input = operand(value, index);
      if (input.node != nullptr || !is_scalar_one(table_, input.number)) pending.push_back(&input);
      return slot_of(input);
    };
    forks_.push_back({.position = value.position,
                      .result = slot_of(value),
                      .condition = count == 3 ? step.input(0) : kNone,
                      .first = follow(count - 2),
                      .second = follow(count - 1)});
    return true;
  }

  /// A piece's scales and zero points must cover just its rows.
  bool add_leaf(const Numbered& value, Step step) {
    if (is_widened_) {
      if (!step.is("Cast") || step.input(0) == kNone || !holds_exactly(step.integer("to", 0), whole_.element))
        return false;
      const Numbered& narrow = numbers_.input(value, 0);
      const std::optional<Step> before = visit(narrow);
      if (!before || numbers_.local_type(narrow.name).element != whole_.element) return false;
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
    const Slot slot = slot_of(value);
    results_[slot] = leaves_.size();
    leaves_.push_back({.step = step, .rows = rows});
    return rows > 0;
  }

  /// What comes out for a range of ids. Nothing if a condition does not hold for whole rows.
  std::optional<Result> chosen_in(IdRange& range) {
    for (const Fork& fork : forks_) {
      const Result first = results_[fork.first];
      const Result second = results_[fork.second];
      Result& result = results_[fork.result];
      if (fork.condition != kNone) {
        const IdRange::Line condition = range.line_of(fork.condition);
        if (condition.added_axes != -axis_ - 1 || condition.slope != 0) return std::nullopt;
        result = condition.start != 0 ? first : second;
      } else if (first == kOne || second == kOne) {
        result = first == kOne ? second : first;
      } else {
        result = kMixed;
      }
    }
    return results_[forks_.back().result];
  }

  /// The ids from 0 up show which pieces there are, and the negative ones must then find the same.
  bool check_all_ids() {
    for (const int64_t offset : {int64_t{0}, -rows_}) {
      IdRange range = range_from(offset, rows_);
      for (int64_t row = 0, length = 0; row < rows_; row += length) {
        const auto next = pieces_.upper_bound(row);
        range.advance(length, (next == pieces_.end() ? rows_ : next->first) - row);
        length = ranges_left_-- == 0 ? 0 : check_range(row, range);
        if (length == 0) return false;
      }
    }

    const int64_t farthest = std::numeric_limits<int32_t>::max() - rows_;
    return whole_.step.is("Gather") ||
           (check_other_ids(rows_, farthest) && check_other_ids(-farthest, -rows_));
  }

  bool check_other_ids(int64_t first, int64_t end) {
    for (IdRange range = range_from(first, end - first); range.length() > 0;
         range.advance(range.length(), end - first))
      if (ranges_left_-- == 0 || !finds_nothing(range)) return false;
    return true;
  }

  /// A few ids need not meet each piece, so the pieces are taken in the order of the operands. If that is
  /// wrong, they only join into another table than the source's.
  bool check_known_ids() {
    for (Result leaf = leaves_.size(); leaf-- > 0;) add_piece(leaf);

    const Integers ids = integers_in(table_, whole_.step.input(kIdsInput)).value_or(Integers());
    for (size_t position = 0; position < ids.size(); ++position) {
      const int64_t row = ids[position] < 0 ? ids[position] + rows_ : ids[position];
      IdRange range = IdRange::at_position(table_, lists_, whole_.step.input(kIdsInput), position);
      if (row < 0 || row >= rows_ ? whole_.step.is("Gather") || !finds_nothing(range)
                                  : check_range(row, range) == 0)
        return false;
    }
    return !ids.empty();
  }

  IdRange range_from(int64_t first, int64_t length) {
    return {table_, lists_, whole_.step.input(kIdsInput), whole_.id_rank, first, length};
  }

  void add_piece(Result leaf) {
    pieces_[covered_] = leaf;
    covered_ += leaves_[leaf].rows;
  }

  /// Works out each condition and each index, after which the range is final. Returns the chosen lookup, if
  /// all others stay inside their pieces.
  std::optional<Result> work_out(IdRange& range) {
    const std::optional<Result> chosen = chosen_in(range);
    if (!chosen || *chosen >= leaves_.size()) return std::nullopt;
    for (Leaf& leaf : leaves_) {
      leaf.index = range.line_of(leaf.step.input(kIdsInput));
      if (leaf.index.added_axes != 0 || leaf.index.is_float) return std::nullopt;
    }
    for (const Number step : range.take_steps()) steps_.insert(step);

    const auto is_harmless = [&](const Leaf& leaf) {
      return &leaf == &leaves_[*chosen] || stays_inside(leaf, range);
    };
    return std::ranges::all_of(leaves_, is_harmless) ? chosen : std::nullopt;
  }

  static std::pair<int64_t, int64_t> index_bounds(const Leaf& leaf, const IdRange& range) {
    return std::minmax({leaf.index.start, range.last_value(leaf.index)});
  }

  static bool stays_inside(const Leaf& leaf, const IdRange& range) {
    const auto [least, most] = index_bounds(leaf, range);
    return -leaf.rows <= least && most < leaf.rows;
  }

  bool finds_nothing(IdRange& range) {
    const std::optional<Result> chosen = work_out(range);
    if (!chosen) return false;
    const Leaf& leaf = leaves_[*chosen];
    const auto [least, most] = index_bounds(leaf, range);
    return most < -leaf.rows || least >= leaf.rows;
  }

  /// Returns for how many ids of the range the rows from `row` on are chosen; 0 if that one is not.
  int64_t check_range(int64_t row, IdRange& range) {
    const std::optional<Result> chosen = work_out(range);
    if (!chosen || !stays_inside(leaves_[*chosen], range)) return 0;
    const Leaf& leaf = leaves_[*chosen];
    if (row == covered_) add_piece(*chosen);

    const auto& [start, piece] = *std::prev(pieces_.upper_bound(row));
    const int64_t found = leaf.index.start < 0 ? leaf.index.start + leaf.rows : leaf.index.start;
    if (piece != *chosen || found != row - start) return 0;
    return leaf.index.slope == 1 ? std::min(range.length(), leaf.rows - found) : 1;
  }

  NumberTable& table_;
  Pieces& known_;
  const Numbers& numbers_;

  const Lookup& whole_;
  int64_t axis_ = 0;
  int64_t rows_ = 0;
  size_t rank_ = 0;
  int64_t block_ = 1;
  bool is_widened_ = false;  // the pieces are chosen in a wider type
  std::optional<Step> quantizer_;

  IdLists lists_;
  int64_t ranges_left_ = 0;
  std::vector<Fork> forks_;   // in running order
  std::vector<Leaf> leaves_;  // from the last operand to the first
  absl::flat_hash_map<std::string_view, Slot> slots_;
  std::vector<Result> results_;
  absl::flat_hash_set<Number> steps_;
  std::map<int64_t, Result> pieces_;  // by the row at which each starts
  int64_t covered_ = 0;               // the rows in those
};

}  // namespace

int64_t rows_looked_up(const NumberTable& table, const Step& step) {
  if (!step.is("Gather") && !step.is("GatherBlockQuantized")) return 0;
  const std::optional<Integers> dims = weight_dims(table, step.input(0));
  const int64_t axis = dims && step.input(kIdsInput) != kNone ? row_axis(step, *dims) : 0;
  return axis == 0 ? 0 : dims->end()[axis];
}

Number chosen_lookup(NumberTable& table, Pieces& pieces, const Numbers& numbers, const Numbered& root,
                     const Lookup& whole) {
  try {
    Choice choice(table, pieces, numbers, whole);
    return choice.check(root) ? choice.join() : kNone;
  } catch (const IdRange::NotFollowed&) {
    return kNone;
  }
}

}  // namespace onnxsplit::proof
