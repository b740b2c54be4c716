// A decoder may read its prompt in padded windows if it treats each token on its own, and lets tokens meet
// only in causal attention. We follow the tokens through the graph, and accept a node only by a rule:
//
//   h = Gather(table, tokens)     [1, T, 64]     per token
//   q = Reshape(h, [1, -1, 16])   [1, 4*T, 16]   per token, with four rows for each
//   last = Gather(h, -1, axis=1)  [1, 64]        not: in a window, the last position is padding
//   s = Softmax(h, axis=1)        [1, T, 64]     not: it mixes positions
//
// The shapes do most of the work. A value per token has one open axis, whose size is a multiple of T, so
// whatever drops or shortens that axis is out. The rules cover what an op can do while it keeps the size.
#include "analysis/token_flow.h"

#include <algorithm>
#include <array>

#include "model/group_query.h"
#include "shapes/rules/op_table.h"

namespace onnxsplit {
namespace {

using TraceKind = TokenTrace::Kind;

/// The only open axis of a type, if its size is a multiple of `length`.
std::optional<size_t> token_axis_of(const Type& type, const Dim& length) {
  const auto is_open = [](const Dim& size) { return !size.constant(); };
  if (type.container != Container::kTensor || !type.shape || std::ranges::count_if(*type.shape, is_open) != 1)
    return std::nullopt;
  const auto size = std::ranges::find_if(*type.shape, is_open);
  const Dim rows_per_token = substitute(*size, [](const Dim&) { return Dim(1); });
  return *size == rows_per_token * length ? std::optional<size_t>(size - type.shape->begin()) : std::nullopt;
}

bool has_constant_contents(const Type& type) {
  return type.contents && std::ranges::all_of(*type.contents, [](const Element& element) {
           return element.number || (element.value.constant() && element.divisor.constant());
         });
}

/// A node and one of its outputs, whose shape is that of a value per token.
struct TokenStep {
  const Node& node;
  ValueId output;
  const std::vector<Type>& types;
  const std::vector<TokenTrace>& traces;
  const Dim& length;
  int opset;

  [[nodiscard]] ValueId input(size_t index) const {
    return index < node.inputs.size() ? node.inputs[index] : kNone;
  }
  /// An input that is left out counts as fixed.
  [[nodiscard]] bool has(size_t index, TraceKind kind) const {
    return (input(index) == kNone ? TraceKind::kFixed : traces[input(index)].kind) == kind;
  }
  [[nodiscard]] bool is_fixed_from(size_t first) const {
    for (size_t index = first; index < node.inputs.size(); ++index)
      if (!has(index, TraceKind::kFixed)) return false;
    return true;
  }

  // These are for values per token.
  [[nodiscard]] int64_t axis(ValueId id) const { return token_axis_of(types[id], length).value(); }
  [[nodiscard]] const Shape& shape(ValueId id) const { return types[id].shape.value(); }
  [[nodiscard]] const Dim& rows(ValueId id) const { return shape(id)[axis(id)]; }
  /// Whether an input is per token, and has as many rows for each as the output.
  [[nodiscard]] bool passes_on(size_t index) const {
    return has(index, TraceKind::kPerToken) && rows(input(index)) == rows(output);
  }

  /// Counts a negative axis from the end of the output.
  [[nodiscard]] int64_t from_start(int64_t axis) const {
    return axis < 0 ? axis + std::ssize(shape(output)) : axis;
  }
  /// The elements of an input, or nothing unless all are known numbers.
  [[nodiscard]] std::optional<std::vector<int64_t>> numbers(size_t index) const {
    if (input(index) == kNone || !types[input(index)].contents) return std::nullopt;
    Shape values;
    for (const Element& element : *types[input(index)].contents) values.push_back(element.value);
    return constants_of(values);
  }
};

/// For an op that could not move anything along the tokens' axis without changing its size.
bool keeps_rows(const TokenStep& step) {
  for (size_t index = 0; index < step.node.inputs.size(); ++index)
    if (!step.has(index, TraceKind::kFixed) && !step.passes_on(index)) return false;
  return true;
}

/// For an op with which one input could pick or sum the rows of another.
bool keeps_rows_of_one(const TokenStep& step) {
  size_t count = 0;
  for (size_t index = 0; index < step.node.inputs.size(); ++index) count += step.passes_on(index) ? 1 : 0;
  return count == 1 && keeps_rows(step);
}

bool keeps_rows_of_first(const TokenStep& step) { return step.passes_on(0) && step.is_fixed_from(1); }

bool casts_rows(const TokenStep& step) { return step.passes_on(0); }

bool works_within_rows(const TokenStep& step) {
  return keeps_rows(step) && step.axis(step.output) != step.from_start(-1);
}

bool works_along_other_axis(const TokenStep& step) {
  return keeps_rows_of_first(step) &&
         step.axis(step.output) != step.from_start(step.node.integer("axis", -1));
}

bool normalizes_later_axes(const TokenStep& step) {
  return keeps_rows(step) && step.axis(step.output) < step.from_start(step.node.integer("axis", -1));
}

bool is_softmax_within_rows(const TokenStep& step) {
  if (step.opset >= 13) return works_along_other_axis(step);
  return keeps_rows(step) && step.axis(step.output) < step.from_start(step.node.integer("axis", 1));
}

bool sums_along_other_axis(const TokenStep& step) {
  const auto axis = step.numbers(1);
  return keeps_rows_of_first(step) && axis && axis->size() == 1 &&
         step.axis(step.output) != step.from_start(axis->front());
}

bool indexes_within_rows(const TokenStep& step) {
  for (size_t index = 0; index < step.node.inputs.size(); ++index)
    if (!step.passes_on(index) || step.axis(step.input(index)) != step.axis(step.output)) return false;
  return step.axis(step.output) != step.from_start(step.node.integer("axis", 0));
}

/// Each token keeps its elements if as many rows come before the tokens' axis as did.
bool regroups_within_rows(const TokenStep& step) {
  const auto rows_before = [&](ValueId id) { return product(step.shape(id), 0, step.axis(id)); };
  return step.has(0, TraceKind::kPerToken) && rows_before(step.input(0)) == rows_before(step.output);
}

bool fills_rows(const TokenStep& /*step*/) { return true; }

bool expands_rows(const TokenStep& step) { return step.has(0, TraceKind::kFixed) || step.passes_on(0); }

/// Only going backwards moves the rows and keeps them all. An end may follow from the length.
bool slices_other_axes(const TokenStep& step) {
  if (!step.passes_on(0) || !step.has(1, TraceKind::kFixed) || !step.is_fixed_from(3)) return false;
  if (step.input(4) == kNone) return true;

  const auto axes = step.numbers(3);
  const auto strides = step.numbers(4);
  if (!strides || (step.input(3) != kNone && (!axes || axes->size() != strides->size()))) return false;
  for (int64_t index = 0; index < std::ssize(*strides); ++index)
    if ((*strides)[index] < 0 && step.from_start(axes ? (*axes)[index] : index) == step.axis(step.output))
      return false;
  return true;
}

/// Padding at one end and cropping at the other would shift the rows.
bool pads_other_axes(const TokenStep& step) {
  const auto pads = step.numbers(1);
  return keeps_rows_of_first(step) && pads &&
         std::ranges::all_of(*pads, [](int64_t pad) { return pad >= 0; });
}

/// As a product is written for some NPUs.
bool convolves_single_rows(const TokenStep& step) {
  if (!keeps_rows_of_first(step) || step.input(1) == kNone) return false;
  const size_t axis = step.axis(step.output);
  const std::optional<Shape>& kernel = step.types[step.input(1)].shape;
  return axis == 0 || (kernel && axis < kernel->size() && (*kernel)[axis] == 1);
}

/// Positions, a bias or a count of rows would be those of the source's steps, and not of a window.
bool attends_causally(const TokenStep& step) {
  using namespace group_query;
  constexpr size_t kPositions = 9;
  constexpr size_t kBias = 10;
  constexpr size_t kQueryLengths = 16;
  const auto is_left_out = [&](size_t index) { return step.input(index) == kNone; };
  const auto is_projection = [&](size_t index) {
    return step.has(index, TraceKind::kPerToken) && step.axis(step.input(index)) == 1 &&
           step.rows(step.input(index)) == step.length;
  };
  const bool is_packed = is_left_out(1) && is_left_out(2);
  return is_projection(0) && (is_packed || (is_projection(1) && is_projection(2))) &&
         step.has(kPastKey, TraceKind::kCache) && step.has(kPastValue, TraceKind::kCache) &&
         step.is_fixed_from(kTotalLength + 1) && is_left_out(kPositions) && is_left_out(kBias) &&
         is_left_out(kQueryLengths) && step.node.integer("causal", 1) == 1;
}

struct TokenRule {
  std::string_view ops;  ///< separated by spaces
  bool (*keeps_tokens_apart)(const TokenStep&);
};

constexpr auto kStandardTokenRules = std::to_array<TokenRule>({
    {"Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast "
     "Ceil Celu Clip Cos Cosh DequantizeLinear Div Dropout Elu Equal Erf Exp Floor Gelu Greater "
     "GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min "
     "Mish Mod Mul Neg Not Or PRelu Pow QuantizeLinear Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin "
     "Sinh Softplus Softsign Sqrt Sub Sum SwiGLU Swish Tan Tanh ThresholdedRelu Where Xor "
     "Concat Gemm MatMul MatMulInteger QLinearMatMul",
     keeps_rows},
    {"ArgMax ArgMin OneHot ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
     "ReduceProd ReduceSum ReduceSumSquare Split Tile Transpose",
     keeps_rows_of_first},
    {"Einsum Gather", keeps_rows_of_one},
    {"CastLike", casts_rows},
    {"LpNormalization TopK", works_along_other_axis},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", normalizes_later_axes},
    {"Hardmax LogSoftmax Softmax", is_softmax_within_rows},
    {"CumSum", sums_along_other_axis},
    {"GatherElements ScatterElements", indexes_within_rows},
    {"Flatten Reshape Squeeze Unsqueeze", regroups_within_rows},
    {"ConstantOfShape", fills_rows},
    {"Expand", expands_rows},
    {"Slice", slices_other_axes},
    {"Pad", pads_other_axes},
    {"Conv", convolves_single_rows},
});

constexpr auto kContribTokenRules = std::to_array<TokenRule>({
    {"BiasAdd BiasGelu DequantizeLinear FastGelu FusedGemm FusedMatMul Gelu GemmFastGelu MatMulBnb4 "
     "MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight MatMulIntegerToFloat MatMulNBits QGemm "
     "QLinearAdd QLinearLeakyRelu QLinearMul QLinearSigmoid QuantizeLinear QuickGelu ScaledSiLU",
     keeps_rows},
    {"BiasSplitGelu GatedAdd GatedRMSNorm MatMulNBitsMlp MatMulNBitsQkv MoE QMoE SkipLayerNormalization "
     "SkipSimplifiedLayerNormalization SwiGLU",
     works_within_rows},
    {"GatherBlockQuantized", keeps_rows_of_one},
    {"GroupQueryAttention", attends_causally},
});

class TokenTracer {
 public:
  TokenTracer(const Model& model, const Inference& shapes, const DecoderInputs& inputs)
      : types_(shapes.types),
        length_(types_[inputs.tokens].shape.value().back()),
        opset_(opset_version(model.proto->opset_import(), "")),
        traces_(types_.size()) {
    for (ValueId id = 0; id < traces_.size(); ++id)
      if (model.graph.values[id].has_weight()) traces_[id].kind = TraceKind::kFixed;
    for (const ValueId id : inputs.caches) traces_[id].kind = TraceKind::kCache;
    traces_[inputs.tokens].kind = TraceKind::kPerToken;

    for (const Node& node : model.graph.nodes)
      for (const ValueId id : node.outputs)
        if (id != kNone) traces_[id] = trace(node, id);
  }

  std::vector<TokenTrace> take() { return std::move(traces_); }

 private:
  [[nodiscard]] TokenTrace trace(const Node& node, ValueId output) const {
    if (is_fixed(node, output)) return {.kind = TraceKind::kFixed};
    if (is_cache(node, output)) return {.kind = TraceKind::kCache};
    if (is_per_token(node, output)) return {.kind = TraceKind::kPerToken};

    // Sizes are no fault until a node mixes them into the tokens.
    if (node.is("Shape") || node.is("Size")) return {};
    for (const ValueId id : node.reads)
      if (traces_[id].cause != nullptr) return traces_[id];
    const bool reads_data = std::ranges::any_of(
        node.reads, [&](ValueId id) { return is(id, TraceKind::kPerToken) || is(id, TraceKind::kCache); });
    return {.cause = reads_data ? &node : nullptr};
  }

  [[nodiscard]] bool is(ValueId id, TraceKind kind) const { return id != kNone && traces_[id].kind == kind; }

  [[nodiscard]] bool is_fixed(const Node& node, ValueId output) const {
    if (has_constant_contents(types_[output])) return true;
    if (node.is("CastLike") && !node.inputs.empty()) return is(node.inputs[0], TraceKind::kFixed);
    return std::ranges::all_of(node.reads, [&](ValueId id) { return is(id, TraceKind::kFixed); });
  }

  [[nodiscard]] bool is_cache(const Node& node, ValueId output) const {
    if (node.is("Identity") || node.is("Cast"))
      return !node.inputs.empty() && is(node.inputs[0], TraceKind::kCache);
    const size_t place = std::ranges::find(node.outputs, output) - node.outputs.begin();
    return group_query::is_attention(node) && is(node.outputs.front(), TraceKind::kPerToken) &&
           (place == group_query::kPresentKey || place == group_query::kPresentValue);
  }

  [[nodiscard]] bool is_per_token(const Node& node, ValueId output) const {
    static const OpTable<TokenRule> kRules = {{"", {kStandardTokenRules}},
                                              {"com.microsoft", {kContribTokenRules}}};
    const TokenRule* rule = kRules.find(plain_domain(node.proto->domain()), node.op);
    return rule != nullptr && node.callee == kNone && token_axis_of(types_[output], length_) &&
           rule->keeps_tokens_apart({node, output, types_, traces_, length_, opset_});
  }

  const std::vector<Type>& types_;
  Dim length_;
  int opset_;
  std::vector<TokenTrace> traces_;
};

}  // namespace

std::vector<TokenTrace> trace_tokens(const Model& model, const Inference& shapes,
                                     const DecoderInputs& inputs) {
  return TokenTracer(model, shapes, inputs).take();
}

}  // namespace onnxsplit
