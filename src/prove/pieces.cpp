// Concat(MatMul(x, a), MatMul(x, b)) is MatMul(x, Concat(a, b)): each column of the result comes from one
// column of the weight. So we push a Concat up through the ops that keep an axis apart, until it meets
// weights, and join those as a view. A rule says for each input of an op whether the pieces share it, or
// along which axis it is divided. No rule divides an axis that is summed over.
#include "prove/pieces.h"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "model/quantization.h"
#include "prove/node_form.h"

namespace onnxsplit::proof {
namespace {

/// By input: the axis along which it is divided, from the end, or kShared.
using Roles = std::vector<int64_t>;
using Shapes = absl::flat_hash_map<Number, const Shape*>;
constexpr int64_t kShared = 0;
constexpr int64_t kMaxRank = 64;

/// An op that has a column, or a channel, for each of its weight's.
struct WeightOp {
  static constexpr size_t kNoInput = SIZE_MAX;

  std::string_view name;
  size_t weight = 1;
  std::array<size_t, 3> by_column = {kNoInput, kNoInput, kNoInput};  ///< these may have an entry for each
  size_t bias = kNoInput;                                            ///< this must
};

constexpr std::array kQuantizedProducts = {
    WeightOp{.name = "MatMulInteger", .by_column = {3, WeightOp::kNoInput, WeightOp::kNoInput}},
    WeightOp{.name = "QLinearMatMul", .weight = 3, .by_column = {4, 5, WeightOp::kNoInput}},
    WeightOp{.name = "DynamicQuantizeMatMul", .by_column = {2, 3, 4}},
    WeightOp{.name = "MatMulIntegerToFloat", .by_column = {3, 5, 6}},
};

constexpr std::array kConvolutions = {
    WeightOp{.name = "Conv", .bias = 2},
    WeightOp{.name = "ConvInteger", .by_column = {3, WeightOp::kNoInput, WeightOp::kNoInput}},
    WeightOp{.name = "QLinearConv", .weight = 3, .by_column = {4, 5, WeightOp::kNoInput}, .bias = 8},
};

/// The size along an axis that is counted from the end; 1 if there is none, as broadcasting has it.
int64_t size_along(const Integers& dims, int64_t axis) {
  return -axis > std::ssize(dims) ? 1 : dims.end()[axis];
}

/// Works out the roles for nodes that are alike and whose outputs are joined along `axis`.
class RoleFinder {
 public:
  RoleFinder(const NumberTable& table, const Shapes& shapes, std::span<const Step> steps, int64_t axis)
      : table_(table),
        shapes_(shapes),
        steps_(steps),
        first_(steps.front()),
        axis_(axis),
        roles_(first_.input_count(), kShared) {}

  std::optional<Roles> find() {
    bool holds = false;
    if (first_.is("Cast") || first_.is("Relu") || first_.is("Clip")) holds = elementwise();
    if (first_.is("Add")) holds = bias();
    if (first_.is("Transpose")) holds = transpose();
    if (first_.is("DequantizeLinear") || first_.is("QuantizeLinear")) holds = quantization();
    if (first_.is("Gather")) holds = gather();
    if (first_.is("MatMul")) holds = mat_mul();
    if (first_.is("Gemm")) holds = gemm();
    if (first_.is("MatMulNBits")) holds = mat_mul_n_bits();
    for (const WeightOp& op : kQuantizedProducts)
      if (first_.is(op.name))
        holds = axis_ == -1 && rank(op.weight) >= 2 && divide(op.weight, -1) && follow(op);
    for (const WeightOp& op : kConvolutions)
      if (first_.is(op.name)) holds = convolution(op);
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

  bool follow(const WeightOp& op) {
    return std::ranges::all_of(op.by_column, [&](size_t input) { return follow(input, -1); });
  }

  /// Any other inputs are scalars.
  bool elementwise() {
    if (roles_.empty()) return false;
    roles_.front() = axis_;
    return true;
  }

  /// Only inference tells how wide a piece of a product is.
  bool bias() {
    if (roles_.size() != 2) return false;
    const size_t product = rank(0) < 0 ? 0 : 1;
    for (const Step& step : steps_) {
      const auto shape = shapes_.find(step.input(product));
      if (shape == shapes_.end() || -axis_ > std::ssize(*shape->second)) return false;
      widths_.push_back(shape->second->end()[axis_].constant().value_or(-1));
    }
    roles_[product] = axis_;
    return follow(1 - product, axis_);
  }

  bool transpose() {
    const int64_t count = rank(0);
    const std::optional<Integers> order = count < -axis_ ? std::nullopt : permutation_of(first_, count);
    return order && divide(0, order->end()[axis_] - count);
  }

  bool quantization() {
    const std::optional<Integers> scale = weight_dims(table_, first_.input(1));
    const bool has_one_scale =
        (scale == Integers() || scale == Integers{1}) && first_.integer("block_size", 0) == 0;
    if (rank(0) < 0 && has_one_scale) return elementwise();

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
    if (axis_ == -1 && rank(1) >= 2) return divide(1, -1);

    // A vector on the right takes the last axis away.
    const auto right = shapes_.find(first_.input(1));
    const int64_t right_rank = right == shapes_.end() ? -1 : std::ssize(*right->second);
    return right_rank >= 1 && axis_ == (right_rank == 1 ? -1 : -2) && divide(0, -2);
  }

  bool gemm() {
    if (axis_ == -1) return divide(1, first_.integer("transB", 0) != 0 ? -2 : -1) && follow(2, -1);
    return axis_ == -2 && divide(0, first_.integer("transA", 0) != 0 ? -1 : -2) && follow(2, -2);
  }

  bool convolution(const WeightOp& op) {
    const int64_t count = rank(op.weight);
    const bool joins_channels =
        count > 2 && axis_ == (first_.integer("channels_last", 0) != 0 ? -1 : 1 - count);
    if (!joins_channels || first_.integer("group", 1) != 1 || !divide(op.weight, -count)) return false;

    // A bias is not broadcast.
    return (first_.input(op.bias) == kNone || sizes(op.bias, -1) == widths_) && follow(op.bias, -1) &&
           follow(op);
  }

  bool mat_mul_n_bits() {
    constexpr size_t kScales = 2;
    constexpr size_t kZeroPoints = 3;
    constexpr size_t kBias = 5;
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
  const Shapes& shapes_;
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
    if (step.is("MatMulNBits")) {
      columns += step.integer("N", 0);  // the rule has checked it against a weight's dims
      own.attributes.erase("N");
    }
    if (whole && own != *whole) return std::nullopt;
    whole = std::move(own);
  }

  if (columns != 0) whole->attributes["N"] = encode_attribute(onnx::MakeAttribute("N", columns));
  return whole;
}

}  // namespace

Number Pieces::concatenated(const Step& concat) {
  const Ids& parts = concat.definition().operands;
  if (parts.size() < 2 || parts.size() != concat.input_count() ||
      !concat.operation().attributes.contains("axis"))
    return kNone;

  int64_t axis = concat.integer("axis", 0);
  if (axis >= 0 && shapes_.contains(parts.front())) axis -= std::ssize(*shapes_.at(parts.front()));
  return -kMaxRank <= axis && axis < 0 ? joined(parts, axis) : kNone;
}

bool Pieces::is_requantized(const Step& restored, const Step& quantizer) const {
  const std::optional<Step> twin = Step::behind(table_, restored.input(0));
  return twin && twin->operation() == quantizer.operation() && twin->input(1) == quantizer.input(1) &&
         twin->input(2) == quantizer.input(2) && inverts(quantizer, restored);
}

/// With no zero point, only the caller can tell that both nodes have integers of one type.
bool Pieces::inverts(const Step& quantizer, const Step& restored) const {
  if (!restored.is("DequantizeLinear") || restored.input(1) != quantizer.input(1) ||
      restored.input(2) != quantizer.input(2))
    return false;
  if (restored.integer("block_size", 0) != 0 || restored.integer("output_dtype", 0) != 0) return false;
  if (quantizer.integer("block_size", 0) != 0 || quantizer.integer("precision", 0) != 0) return false;

  const ViewId scale_id = table_.view_of(quantizer.input(1));
  const ViewId zero_id = table_.view_of(quantizer.input(2));
  if (scale_id == kNone || (zero_id == kNone && quantizer.input(2) != kNone)) return false;
  const auto is_one = [](int64_t size) { return size == 1; };
  if (zero_id != kNone && !std::ranges::all_of(table_.views()[zero_id].dims, is_one)) return false;

  TensorProto scale;
  scale.set_data_type(table_.views()[scale_id].element);
  scale.set_raw_data(table_.views()[scale_id].held);
  const auto stated = static_cast<int>(quantizer.integer("output_dtype", 0));
  const int otherwise = stated != 0 ? stated : TensorProto::UINT8;
  return survives_requantizing(scale, zero_id != kNone ? table_.views()[zero_id].element : otherwise);
}

Number Pieces::requantized(const Step& quantizer) {
  const std::optional<Step> restored = Step::behind(table_, quantizer.input(0));
  if (!restored) return kNone;
  if (quantizer.input(2) != kNone ? !inverts(quantizer, *restored) : !is_requantized(*restored, quantizer))
    return kNone;

  add_part(restored->number());
  return restored->input(0);
}

Number Pieces::with_input(const Step& step, size_t index, Number value) {
  Definition changed = step.definition();
  changed.operands[index] = value;
  return table_.number(table_.output_of(table_.number(std::move(changed)), 0));
}

Number Pieces::narrowed(const Step& cast) {
  const std::optional<Step> widening = Step::behind(table_, cast.input(0));
  if (!widening || !widening->is("Cast") || !float16_.contains(widening->input(0))) return kNone;
  if (widening->integer("to", 0) != TensorProto::FLOAT || cast.integer("to", 0) != TensorProto::FLOAT16)
    return kNone;

  add_part(widening->number());
  return widening->input(0);
}

Number Pieces::reshaped(const Step& reshape) {
  const std::optional<Integers> dims = reshaped_dims(table_, reshape);
  if (!dims || reshape.operation().outputs != "1") return kNone;

  const ViewId stored = table_.view_of(reshape.input(0));
  if (stored != kNone && table_.views()[stored].depth < kMaxWeightDepth)
    return table_.weight(table_.views().reshape(stored, *dims));
  return number_reshape(reshape, reshape.input(0), *dims);
}

Number Pieces::number_reshape(const Step& like, Number weight, const Integers& dims) {
  Operation operation = like.operation();
  operation.attributes.erase("allowzero");
  operation.attributes.erase("shape");
  const Number shape = table_.weight(integer_tensor(TensorProto::INT64, {std::ssize(dims)}, dims));
  return table_.number(
      table_.output_of(table_.number(table_.define(std::move(operation), {weight, shape}, 2)), 0));
}

/// Along the first axis, the pieces' elements simply follow each other, before a Reshape and after it.
Number Pieces::joined_reshapes(const std::vector<Step>& steps, int64_t axis, int depth) {
  Integers whole;
  Ids parts;
  for (const Step& step : steps) {
    std::optional<Integers> dims = reshaped_dims(table_, step);
    if (!dims || axis != -std::ssize(*dims) || &step.operation() != &steps.front().operation()) return kNone;
    if (!whole.empty() && !std::equal(dims->begin() + 1, dims->end(), whole.begin() + 1)) return kNone;
    if (!whole.empty()) dims->front() += whole.front();
    whole = std::move(*dims);
    parts.push_back(step.input(0));
  }

  const int64_t rank = std::ssize(*weight_dims(table_, parts.front()));
  const Number weight = rank == 0 ? kNone : joined(parts, -rank, depth - 1);
  return weight == kNone ? kNone : number_reshape(steps.front(), weight, whole);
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
  if (whole == kNone) return kNone;

  for (const Step& step : steps) add_part(step.number());
  if (float16_.contains(parts.front())) note_float16(whole);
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
  if (steps.front().is("Reshape")) return joined_reshapes(steps, axis, depth);

  const std::optional<Roles> roles = RoleFinder(table_, shapes_, steps, axis).find();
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
