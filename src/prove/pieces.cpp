// Concat(MatMul(x, a), MatMul(x, b)) is MatMul(x, Concat(a, b)): each column of the result comes from one
// column of the weight. So we push a Concat up through the ops that keep an axis apart, until it meets
// weights, and join those as a view. A rule says for each input of an op whether the pieces share it, or
// along which axis it is divided. No rule divides an axis that is summed over.
#include "prove/pieces.h"

#include <algorithm>
#include <span>
#include <utility>

#include "prove/node_form.h"

namespace onnxsplit::proof {
namespace {

/// By input: the axis along which it is divided, from the end, or kShared.
using Roles = std::vector<int64_t>;
constexpr int64_t kShared = 0;
constexpr int64_t kMaxRank = 64;

/// The size along an axis that is counted from the end; 1 if there is none, as broadcasting has it.
int64_t size_along(const Integers& dims, int64_t axis) {
  return -axis > std::ssize(dims) ? 1 : dims.end()[axis];
}

/// Works out the roles for nodes that are alike and whose outputs are joined along `axis`.
class RoleFinder {
 public:
  RoleFinder(const NumberTable& table, std::span<const Step> steps, int64_t axis)
      : table_(table),
        steps_(steps),
        first_(steps.front()),
        axis_(axis),
        roles_(first_.input_count(), kShared) {}

  std::optional<Roles> find() {
    bool holds = false;
    if (first_.is("Cast")) holds = divide(0, axis_);
    if (first_.is("Transpose")) holds = transpose();
    if (first_.is("DequantizeLinear")) holds = dequantize();
    if (first_.is("Gather")) holds = gather();
    if (first_.is("MatMul")) holds = mat_mul();
    if (first_.is("MatMulInteger")) holds = axis_ == -1 && rank(1) == 2 && divide(1, -1) && follow(3, -1);
    if (first_.is("Gemm")) holds = gemm();
    if (first_.is("Conv")) holds = conv();
    if (first_.is_contrib("MatMulNBits")) holds = mat_mul_n_bits();
    return holds ? std::optional(std::move(roles_)) : std::nullopt;
  }

 private:
  /// -1 unless the input is a weight.
  [[nodiscard]] int64_t rank(size_t input) const {
    const std::optional<Integers> dims = weight_dims(table_, first_.input(input));
    return dims ? std::ssize(*dims) : -1;
  }

  /// Each piece's size along an axis of an input; empty unless all are weights.
  [[nodiscard]] Integers sizes(size_t input, int64_t axis) const {
    Integers found;
    for (const Step& step : steps_) {
      const std::optional<Integers> dims = weight_dims(table_, step.input(input));
      if (!dims) return {};
      found.push_back(size_along(*dims, axis));
    }
    return found;
  }

  /// This input's axis is the one that the output has.
  bool divide(size_t input, int64_t axis) {
    widths_ = sizes(input, axis);
    if (widths_.empty() || -axis > rank(input)) return false;
    roles_[input] = axis;
    return true;
  }

  /// A bias or a scale has an entry for each position along the axis, or one for all.
  bool follow(size_t input, int64_t axis) {
    if (first_.input(input) == kNone) return true;
    const Integers own = sizes(input, axis);
    if (own != widths_ || -axis > rank(input)) return own == Integers(steps_.size(), 1);
    roles_[input] = axis;
    return true;
  }

  bool transpose() {
    const int64_t count = rank(0);
    const std::optional<Integers> order = count < -axis_ ? std::nullopt : permutation_of(first_, count);
    return order && divide(0, order->end()[axis_] - count);
  }

  bool dequantize() {
    if (!divide(0, axis_)) return false;
    const int64_t stated = first_.integer("axis", 1);
    const bool is_quantized_axis = (stated < 0 ? stated : stated - rank(0)) == axis_;
    const int64_t block = first_.integer("block_size", 0);
    if (block == 0) return !is_quantized_axis || (follow(1, -1) && follow(2, -1));
    if (block < 0 || rank(1) != rank(0)) return false;

    if (is_quantized_axis) {
      const auto fills_blocks = [&](int64_t width) { return width % block == 0; };
      if (!std::all_of(widths_.begin(), widths_.end() - 1, fills_blocks)) return false;
      for (int64_t& width : widths_) width = (width - 1) / block + 1;
    }
    return sizes(1, axis_) == widths_ && follow(1, axis_) && follow(2, axis_);
  }

  bool gather() {
    const int64_t stated = first_.integer("axis", 0);
    return (stated < 0 ? stated : stated - rank(0)) < axis_ && divide(0, axis_);
  }

  bool mat_mul() {
    if (axis_ == -1) return rank(1) >= 2 && divide(1, -1);
    return axis_ == -2 && rank(0) == 2 && divide(0, -2);
  }

  bool gemm() {
    if (axis_ == -1) return divide(1, first_.integer("transB", 0) != 0 ? -2 : -1) && follow(2, -1);
    return axis_ == -2 && divide(0, first_.integer("transA", 0) != 0 ? -1 : -2) && follow(2, -2);
  }

  bool conv() {
    const bool joins_channels = rank(1) > 2 && axis_ == 1 - rank(1);
    if (!joins_channels || first_.integer("group", 1) != 1 || !divide(1, -rank(1))) return false;
    return first_.input(2) == kNone || (sizes(2, -1) == widths_ && follow(2, -1));
  }

  bool mat_mul_n_bits() {
    constexpr size_t kScales = 2;
    constexpr size_t kZeroPoints = 3;
    constexpr size_t kBias = 5;
    if (first_.integer("weight_prepacked", 0) != 0) return false;
    if (axis_ != -1 || rank(1) < 2 || !divide(1, -rank(1))) return false;
    if (!std::ranges::equal(steps_, widths_, {}, [](const Step& step) { return step.integer("N", 0); }))
      return false;

    // These may be flat, with the same number of entries for each column.
    for (const size_t input : {kScales, kZeroPoints, kBias}) {
      if (first_.input(input) == kNone) continue;
      const Integers own = rank(input) < 1 ? Integers() : sizes(input, -rank(input));
      const auto is_in_step = [&](int64_t size, int64_t width) {
        return width > 0 && size % width == 0 && size / width == own.front() / widths_.front();
      };
      if (!std::ranges::equal(own, widths_, is_in_step)) return false;
      roles_[input] = -rank(input);
    }
    return true;
  }

  const NumberTable& table_;
  std::span<const Step> steps_;
  const Step& first_;
  int64_t axis_;
  Roles roles_;
  Integers widths_;  // by piece: its size along the axis
};

/// The operation on the whole weight, if the steps have one and the same apart from their widths.
std::optional<Operation> whole_operation(const std::vector<Step>& steps) {
  int64_t columns = 0;
  std::optional<Operation> whole;
  for (const Step& step : steps) {
    Operation own = step.operation();
    if (step.is_contrib("MatMulNBits")) {
      columns += step.integer("N", 0);  // the rule has checked it against a weight's dims
      own.attributes.erase("N");
    }
    if (whole && own != *whole) return std::nullopt;
    whole = std::move(own);
  }

  if (columns != 0) {
    onnx::AttributeProto count;
    count.set_type(onnx::AttributeProto::INT);
    count.set_i(columns);
    whole->attributes["N"] = encode_attribute(count);
  }
  return whole;
}

}  // namespace

Number Pieces::concatenated(const Step& concat, std::optional<size_t> rank) {
  const Ids& parts = concat.definition().operands;
  if (parts.size() < 2 || parts.size() != concat.input_count() ||
      !concat.operation().attributes.contains("axis"))
    return kNone;

  const int64_t axis = concat.integer("axis", 0);
  if (axis < 0) return axis < -kMaxRank ? kNone : joined(parts, axis);

  // Some ops tell the rank even where inference does not, as in a subgraph.
  const std::optional<Step> first = Step::behind(table_, parts.front());
  if (first && (first->is("Conv") || first->is("Gemm")))
    if (const auto dims = weight_dims(table_, first->input(1))) rank = dims->size();
  return rank && std::cmp_less(axis, *rank) ? joined(parts, axis - static_cast<int64_t>(*rank)) : kNone;
}

Number Pieces::joined(const Ids& parts, int64_t axis, int depth) {
  if (table_.view_of(parts.front()) != kNone) return joined_weights(parts, axis);

  std::vector<Step> steps;
  for (const Number part : parts) {
    const std::optional<Step> step = Step::behind(table_, part);
    if (!step || (!steps.empty() && step->input_count() != steps.front().input_count())) return kNone;
    steps.push_back(*step);
  }
  const Number whole = depth == 0 ? kNone : joined_steps(steps, axis, depth);
  if (whole != kNone) known_.insert(parts.begin(), parts.end());
  return whole;
}

Number Pieces::joined_weights(const Ids& parts, int64_t axis) {
  std::vector<ViewId> views;
  for (const Number part : parts) {
    views.push_back(table_.view_of(part));
    if (views.back() == kNone || table_.views()[views.back()].depth >= kMaxWeightDepth) return kNone;
  }
  const ViewId whole = table_.views().join(views, axis + std::ssize(table_.views()[views.front()].dims));
  return whole == kNone ? kNone : table_.weight(whole);
}

Number Pieces::joined_steps(const std::vector<Step>& steps, int64_t axis, int depth) {
  const std::optional<Roles> roles = RoleFinder(table_, steps, axis).find();
  std::optional<Operation> operation = roles ? whole_operation(steps) : std::nullopt;
  if (!operation) return kNone;

  Ids operands;
  for (size_t input = 0; input < roles->size(); ++input) {
    Ids parts;
    for (const Step& step : steps) parts.push_back(step.input(input));

    if ((*roles)[input] == kShared) {
      if (std::ranges::count(parts, parts.front()) != std::ssize(parts)) return kNone;
      operands.push_back(parts.front());
    } else {
      operands.push_back(joined(parts, (*roles)[input], depth - 1));
      if (operands.back() == kNone) return kNone;
    }
  }

  const Number node = table_.number(table_.define(std::move(*operation), std::move(operands), roles->size()));
  return table_.number(table_.output_of(node, 0));
}

}  // namespace onnxsplit::proof
