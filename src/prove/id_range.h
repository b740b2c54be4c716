#pragma once

#include <absl/container/flat_hash_map.h>

#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "prove/id_lists.h"

namespace onnxsplit::proof {

/// Works out elementwise arithmetic on a tensor of ids, for a range of ids at once.
///
/// Over a short enough range each such value is a straight line, so the range shrinks whenever a comparison
/// would come out otherwise further on. Lines that were given earlier stay true. Each is kept for as
/// long as it holds itself, so the next range works out only those that change.
class IdRange {
 public:
  /// The value is not arithmetic that we can follow.
  struct NotFollowed : std::exception {};

  struct Line {
    int64_t start = 0;  ///< the value for the first id
    int64_t slope = 0;
    /// How many axes of 1 follow those of the ids. Nothing for a scalar.
    std::optional<int64_t> added_axes;
    bool is_float = false;  ///< such a line is only looked up, and turned back
  };

  /// `rank` is that of the ids, if it is known.
  IdRange(const NumberTable& table, IdLists& lists, Number ids, std::optional<size_t> rank, int64_t first,
          int64_t length);

  /// For ids that are a constant: just the one at this position. Arithmetic on such ids is folded, so each
  /// constant with their dims counts as its element there.
  static IdRange at_position(const NumberTable& table, IdLists& lists, Number ids, size_t position);

  [[nodiscard]] int64_t length() const { return length_; }
  [[nodiscard]] int64_t last_value(const Line& line) const { return line.start + line.slope * (length_ - 1); }

  Line line_of(Number value, int depth = 0);
  /// Goes on with at most `most` of the ids that the range was made with, after the next `count` of them.
  void advance(int64_t count, int64_t most);

  /// Each node that has been worked out since the last call.
  std::vector<Number> take_steps() { return std::exchange(steps_, {}); }

 private:
  /// A line, and the ids for which it holds, counted from the very first.
  struct Stretch {
    Line line;
    int64_t begin = 0;
    int64_t end = 0;
  };

  Line constant(Number value);
  Line apply(const Step& step, int depth);
  Line looked_up(const Step& gather, int depth);
  Line stored_line(const Integers& entries, int64_t position, const Line& index);
  [[nodiscard]] Line converted(const Step& cast, Line line) const;
  Line combine(const Step& step, const Line& a, const Line& b);
  [[nodiscard]] Line unsqueezed(const Step& step, Line line) const;
  Line divided(const Step& step, const Line& a, const Line& b);
  /// The sign of a - b.
  int compare(const Line& a, const Line& b);

  const NumberTable& table_;
  IdLists& lists_;
  std::optional<size_t> rank_;
  int64_t total_;
  int64_t passed_ = 0;
  int64_t length_;
  // Constants with these dims count as their element at this position.
  std::optional<Integers> constant_dims_;
  Line position_;
  std::vector<Number> steps_;
  absl::flat_hash_map<Number, Stretch> lines_;
};

}  // namespace onnxsplit::proof
