// Elementwise ops and reductions. They compute contents too, for exporters' arithmetic on sizes.
#include <array>
#include <numeric>

#include "shapes/contents.h"
#include "shapes/element_math.h"
#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

/// An input of unknown rank cannot raise the rank if it has no more axes than another input.
void broadcast_inputs(Op& op) {
  if (op.input_count() == 0) fail<InvalidNode>("its input 0 is missing");
  std::optional<Shape> shape;
  std::optional<uint32_t> open_rank;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const Type& input = op.input(i);
    if (!input.shape && input.max_rank)
      open_rank = std::max(open_rank.value_or(0), *input.max_rank);
    else
      shape = shape ? broadcast(op, *shape, op.shape(i)) : op.shape(i);
  }

  if (open_rank && (!shape || shape->size() < *open_rank)) {
    op.output().max_rank = open_rank;
    throw Undetermined();
  }
  op.output().shape = open_rank ? broadcast(op, need(shape), Shape(*open_rank)) : std::move(shape);
}

/// The elements of an input, stretched to the output's shape.
Elements stretched(Op& op, size_t input) {
  return need(SmallTensor::of(op.input(input))).repeat_to(need(SmallTensor::of(op.output())).dims).elements;
}

bool has_small_output(Op& op) {
  return op.output().static_count().value_or(INT64_MAX) <= kMaxTrackedElements;
}

void fold_inputs(Op& op, Binary operation) {
  broadcast_inputs(op);
  for (size_t i = 0; i < op.input_count(); ++i)
    if (!op.input(i).contents) return;
  if (!has_small_output(op)) return;

  std::vector<Elements> inputs(op.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = stretched(op, i);
  Elements result(inputs.front().size());
  Elements operands(inputs.size());
  for (size_t k = 0; k < result.size(); ++k) {
    for (size_t i = 0; i < inputs.size(); ++i) operands[i] = inputs[i][k];
    result[k] = reduce(operation, operands, op.input(0).element);
  }
  op.output().set_contents(std::move(result));
}

template <Binary kOperation>
void infer_binary(Op& op) {
  if (kOperation >= Binary::kLess) op.output().element = TensorProto::BOOL;
  fold_inputs(op, kOperation);
}

void infer_mod(Op& op) {
  fold_inputs(op, op.integer("fmod", 0) != 0 ? Binary::kTruncMod : Binary::kFloorMod);
}

void map_contents(Op& op, const auto& function) {
  infer_same_shape(op);
  op.output().max_rank = op.input(0).max_rank;
  if (!op.input(0).contents) return;
  Elements result = *op.input(0).contents;
  for (Element& element : result) element = function(element);
  op.output().set_contents(std::move(result));
}

template <Unary kOperation>
void infer_unary(Op& op) {
  map_contents(op, [&](const Element& element) { return compute(kOperation, element, op.input(0).element); });
}

void infer_predicate(Op& op) { op.output() = {.element = TensorProto::BOOL, .shape = op.input(0).shape}; }

void infer_cast(Op& op) {
  const int to = op.has_input(1) ? op.input(1).element : static_cast<int>(op.integer("to", 0));
  op.output().element = to;
  op.output().has_no_zero = op.input(0).has_no_zero && to == TensorProto::BOOL;
  map_contents(op, [&](const Element& element) { return convert(element, op.input(0).element, to); });
}

void infer_clip(Op& op) {
  const int type = op.input(0).element;
  const auto limit = [&](Binary operation, const Element& element, size_t bound) {
    if (!op.has_input(bound)) return element;
    const auto& contents = op.input(bound).contents;
    return contents && contents->size() == 1 ? compute(operation, element, contents->front(), type)
                                             : Element{};
  };
  map_contents(
      op, [&](const Element& element) { return limit(Binary::kMin, limit(Binary::kMax, element, 1), 2); });
}

void infer_where(Op& op) {
  op.output().element = op.input(op.input(1).element != 0 ? 1 : 2).element;
  broadcast_inputs(op);
  if (!op.input(0).contents || !has_small_output(op)) return;
  const Elements conditions = stretched(op, 0);
  const Elements if_true = stretched(op, 1);
  Elements result = stretched(op, 2);
  for (size_t k = 0; k < result.size(); ++k) {
    const Dim& condition = conditions[k].value;
    if (condition == 1)
      result[k] = if_true[k];
    else if (condition != 0)
      result[k] = {.value = is_integer(op.output().element)
                                ? choose(condition, if_true[k].value, result[k].value)
                                : Dim()};
    result[k] = without_negative_zero(result[k]);
  }
  op.output().set_contents(std::move(result));
}

/// The axes that are reduced, with none for all. Nothing if the input stays as it is.
std::optional<std::vector<int64_t>> reduce_shape(Op& op) {
  const Shape& input = op.shape(0);
  const Shape listed = op.list("axes", 1).value_or(Shape(1));
  if (listed.empty() && op.integer("noop_with_empty_axes", 0) != 0) {
    op.output().shape = input;
    return std::nullopt;
  }
  if (op.integer("keepdims", 1) != 0) op.output().shape = Shape(input.size());
  op.output().shape = reduced_shape(op, input, need(constants_of(listed)));
  return constants_of(listed);
}

void infer_reduce(Op& op) { reduce_shape(op); }

template <Binary kOperation>
void infer_folding_reduce(Op& op) {
  const Type& input = op.input(0);
  const std::vector<int64_t> axes = need(reduce_shape(op));
  if (!input.contents || input.contents->empty()) return;

  // With the reduced axes last, each result comes from a run of elements.
  const SmallTensor small = need(SmallTensor::of(input));
  std::vector<int64_t> order(small.dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int64_t axis) {
    return std::ranges::count(axes, axis) + std::ranges::count(axes, axis - std::ssize(order)) == 0;
  });
  const Elements elements = small.transpose(order).elements;

  Elements results(need(op.output().static_count()));
  const size_t length = elements.size() / results.size();
  for (size_t i = 0; i < results.size(); ++i) {
    const std::span<const Element> run = std::span(elements).subspan(i * length, length);
    const Element result = without_negative_zero(reduce(kOperation, run, input.element));
    if (fits_double(result.value) && std::ranges::all_of(run, fits_double, &Element::value))
      results[i] = result;
  }
  op.output().set_contents(std::move(results));
}

void infer_cumsum(Op& op) {
  const bool plain =
      op.integer("exclusive", 0) == 0 && op.integer("reverse", 0) == 0 && op.shape(0).size() == 1;
  Elements so_far;
  map_contents(op, [&](const Element& element) {
    so_far.push_back(element);
    return plain ? without_negative_zero(reduce(Binary::kAdd, so_far, op.input(0).element)) : Element{};
  });
}

constexpr auto kArithmeticRules = std::to_array<Rule>({
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Gelu HardSigmoid HardSwish "
     "Hardmax LeakyRelu Log LogSoftmax Mish Selu Shrink Sigmoid Sin Sinh Softmax Softplus "
     "Softsign Swish Tan Tanh ThresholdedRelu Trilu MemcpyFromHost MemcpyToHost",
     infer_same_shape},
    {"IsInf IsNaN", infer_predicate, kTypedByRule},
    {"Neg", infer_unary<Unary::kNeg>},
    {"Abs", infer_unary<Unary::kAbs>},
    {"Not", infer_unary<Unary::kNot>},
    {"Floor", infer_unary<Unary::kFloor>},
    {"Ceil", infer_unary<Unary::kCeil>},
    {"Round", infer_unary<Unary::kRound>},
    {"Sign", infer_unary<Unary::kSign>},
    {"Relu", infer_unary<Unary::kRelu>},
    {"Sqrt", infer_unary<Unary::kSqrt>},
    {"Reciprocal", infer_unary<Unary::kReciprocal>},
    {"Cast CastLike", infer_cast, kTypedByRule, 6},
    {"Clip", infer_clip, 0, 11},
    {"CumSum", infer_cumsum},
    {"Add Sum", infer_binary<Binary::kAdd>, 0, 7},
    {"Sub", infer_binary<Binary::kSub>, 0, 7},
    {"Mul And", infer_binary<Binary::kMul>, 0, 7},
    {"Div", infer_binary<Binary::kDiv>, 0, 7},
    {"Pow", infer_binary<Binary::kPow>, 0, 7},
    {"Min", infer_binary<Binary::kMin>, 0, 7},
    {"Max Or", infer_binary<Binary::kMax>, 0, 7},
    {"Xor", infer_binary<Binary::kXor>, 0, 7},
    {"Less", infer_binary<Binary::kLess>, 0, 7},
    {"LessOrEqual", infer_binary<Binary::kLessOrEqual>},
    {"Greater", infer_binary<Binary::kGreater>, 0, 7},
    {"GreaterOrEqual", infer_binary<Binary::kGreaterOrEqual>},
    {"Equal", infer_binary<Binary::kEqual>, 0, 7},
    {"Mod", infer_mod},
    {"Mean PRelu BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat", broadcast_inputs, 0, 7},
    {"Where", infer_where, kTypedByRule},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", infer_reduce},
    {"ReduceSum", infer_folding_reduce<Binary::kAdd>},
    {"ReduceProd", infer_folding_reduce<Binary::kMul>},
    {"ReduceMin", infer_folding_reduce<Binary::kMin>},
    {"ReduceMax", infer_folding_reduce<Binary::kMax>},
});

}  // namespace

Rules arithmetic_rules() { return kArithmeticRules; }

Shape reduced_shape(const Op& op, const Shape& input, const std::vector<int64_t>& axes) {
  std::vector<bool> reduced(input.size(), axes.empty());
  for (const int64_t axis : axes) reduced[checked_axis(axis, input.size())] = true;
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis])
      shape.push_back(input[axis]);
    else if (op.integer("keepdims", 1) != 0)
      shape.emplace_back(1);
  }
  return shape;
}

}  // namespace onnxsplit
