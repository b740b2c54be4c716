#include "prove/id_range.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

namespace onnxsplit::proof {
namespace {

using Line = IdRange::Line;

constexpr int kMaxArithmeticDepth = 32;

void require(bool is_followed) {
  if (!is_followed) throw IdRange::NotFollowed();
}

}  // namespace

IdRange::IdRange(const NumberTable& table, IdLists& lists, Number ids, std::optional<size_t> rank,
                 int64_t first, int64_t length)
    : table_(table), lists_(lists), rank_(rank), total_(length), length_(length) {
  lines_[ids] = {.line = {.start = first, .slope = 1, .added_axes = 0}, .end = length};
}

IdRange IdRange::at_position(const NumberTable& table, IdLists& lists, Number ids, size_t position) {
  const Integers& dims = table.views()[table.view_of(ids)].dims;
  IdRange range(table, lists, ids, dims.size(), 0, 1);
  range.position_.start = static_cast<int64_t>(position);
  range.constant_dims_ = dims;
  range.lines_[ids].line = range.constant(ids);
  return range;
}

Line IdRange::line_of(Number value, int depth) {
  if (const auto known = lines_.find(value); known != lines_.end() && known->second.end > passed_) {
    Line line = known->second.line;
    line.start += line.slope * (passed_ - known->second.begin);
    length_ = std::min(length_, known->second.end - passed_);
    return line;
  }
  require(depth < kMaxArithmeticDepth && value != kNone);

  const int64_t outer_length = std::exchange(length_, total_ - passed_);
  Line line;
  if (const std::optional<Count>& count = lists_.count_in(value)) {
    require(constant_dims_ == Integers{count->length});
    steps_.insert(steps_.end(), count->steps.begin(), count->steps.end());
    line = {.start = position_.start, .slope = position_.slope, .added_axes = 0};
  } else if (const std::optional<Step> step = Step::behind(table_, value)) {
    steps_.push_back(step->number());
    line = apply(*step, depth);
  } else {
    line = constant(value);
  }

  // What fits an int32 is the same in either type of id, and overflows nothing here.
  require(std::in_range<int32_t>(line.start) && std::abs(line.slope) <= 1 &&
          std::in_range<int32_t>(last_value(line)));
  lines_[value] = {.line = line, .begin = passed_, .end = passed_ + length_};
  length_ = std::min(length_, outer_length);
  return line;
}

void IdRange::advance(int64_t count, int64_t most) {
  passed_ += count;
  length_ = std::min(most, total_ - passed_);
}

Line IdRange::constant(Number value) {
  require(table_.view_of(value) != kNone);
  const View& view = table_.views()[table_.view_of(value)];
  const Integers& dims = view.dims;
  const bool is_float = view.element == TensorProto::FLOAT && view.kind == View::Kind::kHeld;
  const std::optional<Integers> elements =
      is_float ? whole_floats_in(table_, value) : integers_in(table_, value);
  require(elements.has_value());
  if (dims.empty() && dims != constant_dims_) return {.start = elements->front(), .is_float = is_float};

  require(constant_dims_ && dims.size() >= constant_dims_->size());
  Integers padded = *constant_dims_;
  padded.resize(dims.size(), 1);
  require(dims == padded);
  if (position_.slope != 0) length_ = 1;
  return {.start = (*elements)[position_.start],
          .added_axes = std::ssize(dims) - std::ssize(*constant_dims_),
          .is_float = is_float};
}

Line IdRange::apply(const Step& step, int depth) {
  if (step.is("Unsqueeze")) return unsqueezed(step, line_of(step.input(0), depth + 1));
  if (step.is("Gather")) return looked_up(step, depth);
  if (step.is("Cast")) return converted(step, line_of(step.input(0), depth + 1));

  std::vector<Line> inputs;
  std::optional<int64_t> added_axes;
  for (size_t i = 0; i < step.input_count(); ++i) {
    const Line& input = inputs.emplace_back(line_of(step.input(i), depth + 1));
    require(!input.is_float);
    require(!added_axes || !input.added_axes || added_axes == input.added_axes);
    if (input.added_axes) added_axes = input.added_axes;
  }

  Line line;
  if (inputs.size() == 1 && step.is("Not")) {
    line.start = compare(inputs[0], {}) == 0 ? 1 : 0;
  } else if (inputs.size() == 3 && step.is("Where")) {
    line = compare(inputs[0], {}) != 0 ? inputs[1] : inputs[2];
  } else if (inputs.size() == 3 && step.is("Clip")) {
    line = compare(inputs[0], inputs[1]) < 0 ? inputs[1] : inputs[0];
    if (compare(line, inputs[2]) > 0) line = inputs[2];
  } else {
    require(inputs.size() == 2);
    line = combine(step, inputs[0], inputs[1]);
  }
  line.added_axes = added_axes;
  return line;
}

/// The entries of a list that is computed from counts and constants are lines over its positions.
Line IdRange::looked_up(const Step& gather, int depth) {
  const std::optional<ListLookup>& lookup = lists_.lookup_in(gather);
  require(lookup.has_value());
  steps_.insert(steps_.end(), lookup->steps.begin(), lookup->steps.end());

  const Line index = line_of(lookup->ids, depth + 1);
  require(!index.is_float);
  const bool is_inside =
      compare(index, {.start = -lookup->length}) >= 0 && compare(index, {.start = lookup->length}) < 0;
  require(is_inside || lookup->list == kNone);
  if (!is_inside) return {.added_axes = index.added_axes, .is_float = true};

  const int64_t wrap = compare(index, {}) < 0 ? lookup->length : 0;
  if (lookup->list == kNone) return stored_line(lookup->scales, index.start + wrap, index);

  IdRange entries(table_, lists_, kNone, 1, 0, length_);
  entries.constant_dims_ = Integers{lookup->length};
  entries.position_ = {.start = index.start + wrap, .slope = index.slope};

  Line entry = entries.line_of(lookup->list, depth + 1);
  require(entry.added_axes == 0);
  entry.added_axes = index.added_axes;
  length_ = entries.length_;
  steps_.insert(steps_.end(), entries.steps_.begin(), entries.steps_.end());
  return entry;
}

/// The range ends where the entries leave their line.
Line IdRange::stored_line(const Integers& entries, int64_t position, const Line& index) {
  Line line{.start = entries[position], .added_axes = index.added_axes, .is_float = true};
  if (index.slope == 0 || length_ == 1) return line;

  const auto entry = [&](int64_t offset) -> int64_t { return entries[position + (offset * index.slope)]; };
  line.slope = std::clamp<int64_t>(entry(1) - line.start, -1, 1);
  int64_t run = 1;
  while (run < length_ && entry(run) == line.start + (run * line.slope)) ++run;
  length_ = run;
  return line;
}

Line IdRange::converted(const Step& cast, Line line) const {
  const int64_t element = cast.integer("to", 0);
  line.is_float = element == TensorProto::FLOAT;
  require(line.is_float ? std::max(std::abs(line.start), std::abs(last_value(line))) <= kLargestExactFloat
                        : element == TensorProto::INT64 || element == TensorProto::INT32);
  return line;
}

Line IdRange::combine(const Step& step, const Line& a, const Line& b) {
  const auto truth = [](bool holds) { return Line{.start = holds ? 1 : 0}; };
  if (step.is("Add")) return {.start = a.start + b.start, .slope = a.slope + b.slope};
  if (step.is("Sub")) return {.start = a.start - b.start, .slope = a.slope - b.slope};
  if (step.is("Min")) return compare(a, b) < 0 ? a : b;
  if (step.is("Max")) return compare(a, b) > 0 ? a : b;
  if (step.is("Less")) return truth(compare(a, b) < 0);
  if (step.is("LessOrEqual")) return truth(compare(a, b) <= 0);
  if (step.is("Greater")) return truth(compare(a, b) > 0);
  if (step.is("GreaterOrEqual")) return truth(compare(a, b) >= 0);
  if (step.is("Equal")) return truth(compare(a, b) == 0);
  if (step.is("And")) return truth(compare(a, {}) != 0 && compare(b, {}) != 0);
  if (step.is("Or")) return truth(compare(a, {}) != 0 || compare(b, {}) != 0);
  if (step.is("Div") || step.is("Mod")) return divided(step, a, b);

  require(step.is("Mul") && a.slope == 0 && b.slope == 0);
  return {.start = a.start * b.start};
}

Line IdRange::divided(const Step& step, const Line& a, const Line& b) {
  // Only a plain Mod floors what is negative.
  const bool floors = a.start >= 0 || (step.is("Mod") && step.integer("fmod", 0) == 0);
  require(floors && b.slope == 0 && b.start > 0);

  const int64_t rest = (a.start % b.start + b.start) % b.start;
  if (a.slope != 0) length_ = std::min(length_, a.slope > 0 ? b.start - rest : rest + 1);
  return step.is("Mod") ? Line{.start = rest, .slope = a.slope} : Line{.start = a.start / b.start};
}

Line IdRange::unsqueezed(const Step& step, Line line) const {
  std::optional<Integers> axes = step.list("axes", 1);
  require(axes && line.added_axes);
  *line.added_axes += std::ssize(*axes);

  Integers last(axes->size());
  std::iota(last.begin(), last.end(), -std::ssize(last));
  for (int64_t& axis : *axes) {
    if (axis < 0) continue;
    require(rank_.has_value());
    axis -= static_cast<int64_t>(*rank_) + *line.added_axes;
  }
  require(std::ranges::is_permutation(*axes, last));
  return line;
}

int IdRange::compare(const Line& a, const Line& b) {
  const int64_t gap = a.start - b.start;
  const int64_t slope = a.slope - b.slope;
  if (slope != 0 && gap * slope <= 0)
    length_ = std::min(length_, gap == 0 ? 1 : (std::abs(gap) - 1) / std::abs(slope) + 1);
  return gap < 0 ? -1 : static_cast<int>(gap > 0);
}

}  // namespace onnxsplit::proof
