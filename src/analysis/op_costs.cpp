// We count what PyTorch's flop counter counts: the multiply-adds of matrix products, convolutions and
// attention, whatever their element type. Attention is counted in full, even where a causal mask hides half.
//
// A fused attention also holds its scores while it runs, unless the runtime works them out block by block. We
// follow ONNX Runtime 1.32 on a CPU in that, as measured for each op.
#include "analysis/op_costs.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/traffic.h"
#include "shapes/op.h"
#include "shapes/rules/op_table.h"

namespace onnxsplit {
namespace {

constexpr double kFlopsPerMultiplyAdd = 2;
constexpr double kScoreBytes = 4;  // a CPU works attention out in float32, whatever the model's type

/// The sizes of one tensor. Asking for what is not known throws Undetermined.
class Extents {
 public:
  explicit Extents(const Type& type) {
    for (const Dim& dim : need(type.shape))
      sizes_.push_back(static_cast<double>(dim.constant().value_or(kNominalSize)));
  }

  [[nodiscard]] int64_t rank() const { return std::ssize(sizes_); }

  /// A negative axis counts from the end.
  double operator[](int64_t axis) const {
    if (axis < -rank() || axis >= rank()) throw Undetermined();
    return sizes_[axis < 0 ? axis + rank() : axis];
  }

  /// The number of elements in the axes from this one on.
  [[nodiscard]] double count(int64_t from = 0) const {
    double count = 1;
    for (int64_t axis = from; axis < rank(); ++axis) count *= sizes_[axis];
    return count;
  }

 private:
  std::vector<double> sizes_;
};

struct Operands {
  const Node& node;
  std::span<const Type> types;

  [[nodiscard]] bool has_input(size_t index) const {
    return index < node.inputs.size() && node.inputs[index] != kNone;
  }
  [[nodiscard]] const Type& type(const Ids& values, size_t index) const {
    if (index >= values.size() || values[index] == kNone) throw Undetermined();
    return types[values[index]];
  }
  [[nodiscard]] Extents input(size_t index) const { return Extents(type(node.inputs, index)); }
  [[nodiscard]] Extents output(size_t index = 0) const { return Extents(type(node.outputs, index)); }
  [[nodiscard]] double number(std::string_view attribute, double otherwise = 0) const {
    const onnx::AttributeProto* found = node.attribute(attribute);
    return found != nullptr ? static_cast<double>(found->i()) : otherwise;
  }
};

OpCost multiply_adds(double count) { return {.flops = kFlopsPerMultiplyAdd * count}; }

// The summed axis is read from A, since B may be packed.
OpCost cost_matmul(const Operands& op) {
  const Extents a = op.input(0);
  const int64_t rows_axis = op.number("transBatchA") != 0 ? 0 : -2;
  const bool is_transposed = op.number("transA") != 0 && a.rank() > 1;
  return multiply_adds(op.output().count() * a[is_transposed ? rows_axis : -1]);
}

// A gate and an up projection, each as wide as the output.
OpCost cost_gated_mlp(const Operands& op) { return multiply_adds(2 * op.output().count() * op.input(0)[-1]); }

OpCost cost_qkv(const Operands& op) {
  return multiply_adds((op.output(0).count() + op.output(1).count() + op.output(2).count()) *
                       op.input(0)[-1]);
}

template <size_t kWeights>
OpCost cost_conv(const Operands& op) {
  return multiply_adds(op.output().count() * op.input(kWeights).count(1));
}

OpCost cost_conv_transpose(const Operands& op) {
  return multiply_adds(op.input(0).count() * op.input(1).count(1));
}

OpCost cost_recurrent(const Operands& op) {
  const Extents x = op.input(0);
  return multiply_adds(x[0] * x[1] * (op.input(1).count() + op.input(2).count()));
}

OpCost cost_linear_model(const Operands& op) {
  const onnx::AttributeProto* coefficients = op.node.attribute("coefficients");
  if (coefficients == nullptr) throw Undetermined();
  const Extents x = op.input(0);
  return multiply_adds((x.rank() > 1 ? x[0] : 1) * coefficients->floats_size());
}

OpCost cost_einsum(const Operands& op) {
  const onnx::AttributeProto* written = op.node.attribute("equation");
  if (written == nullptr || op.node.inputs.size() > 2) throw Undetermined();  // the order of products is open
  if (op.node.inputs.size() < 2) return {};

  const std::string equation = absl::StrReplaceAll(written->s(), {{" ", ""}, {"...", "*"}});
  const std::pair<std::string, std::string> sides = absl::StrSplit(equation, "->");
  const std::pair<std::string, std::string> terms = absl::StrSplit(sides.first, ',');
  const std::string& first = terms.first;

  // A label of both terms that the output lacks is summed over.
  std::map<char, double> summed;
  for (size_t at = 0; at < first.size(); ++at) {
    const char label = first[at];
    if (label == '*' || terms.second.find(label) == std::string::npos ||
        sides.second.find(label) != std::string::npos)
      continue;
    const bool follows_ellipsis = first.find('*') < at;
    summed[label] = op.input(0)[static_cast<int64_t>(at) - (follows_ellipsis ? std::ssize(first) : 0)];
  }

  double count = summed.empty() ? 0 : op.output().count();
  for (const auto& [label, size] : summed) count *= size;
  return multiply_adds(count);
}

/// What an attention op holds of its scores.
enum class Scores : uint8_t { kInBlocks, kWhole, kWholeWithMask };

struct AttentionSizes {
  double tokens = 0;  ///< of the whole batch
  double heads = 0;
  double keys = 0;  ///< that each token meets, the past included
  double query_elements = 0;
  double output_elements = 0;
};

/// Each query meets each key, and then each value. A mask is spread to the size of one head's scores.
OpCost attend(const AttentionSizes& sizes, Scores scores) {
  const double planes =
      scores == Scores::kInBlocks ? 0 : sizes.heads + (scores == Scores::kWholeWithMask ? 1 : 0);
  return {.flops = kFlopsPerMultiplyAdd * sizes.keys * (sizes.query_elements + sizes.output_elements),
          .scratch_bytes = kScoreBytes * planes * sizes.tokens * sizes.keys};
}

bool is_float32(const Operands& op) { return op.type(op.node.inputs, 0).element == TensorProto::FLOAT; }

// Q and K are [batch, heads, length, head size] or [batch, length, hidden].
OpCost cost_attention(const Operands& op) {
  const Extents query = op.input(0);
  const bool has_mask = op.has_input(3) || op.number("is_causal") != 0;
  return attend({.tokens = query[0] * query[-2],
                 .heads = query.rank() == 4 ? query[1] : op.number("q_num_heads"),
                 .keys = op.input(1)[-2] + (op.has_input(4) ? op.input(4)[2] : 0),
                 .query_elements = query.count(),
                 .output_elements = op.output().count()},
                has_mask ? Scores::kWholeWithMask : Scores::kWhole);
}

template <size_t kPast>
OpCost cost_multi_head(const Operands& op) {
  const Extents output = op.output();
  const Extents key = op.input(op.has_input(1) ? 1 : 0);  // it may be packed with Q

  const bool has_bias_or_cache = op.has_input(5) || op.has_input(kPast) || op.node.outputs.size() > 1;
  Scores scores = is_float32(op) && !has_bias_or_cache ? Scores::kInBlocks : Scores::kWhole;
  if (op.has_input(4) || op.number("unidirectional") != 0) scores = Scores::kWholeWithMask;

  return attend({.tokens = output[0] * output[1],
                 .heads = op.number("num_heads"),
                 .keys = key[key.rank() == 4 ? 2 : 1] + (op.has_input(kPast) ? op.input(kPast)[2] : 0),
                 .query_elements = op.has_input(1) ? op.input(0).count() : output.count(),
                 .output_elements = output.count()},
                scores);
}

// The past may be a buffer that is longer than what it holds, so an input gives the number of keys.
OpCost cost_group_query(const Operands& op) {
  constexpr size_t kHeadSink = 11;
  const Extents output = op.output();
  const std::optional<int64_t> total = op.type(op.node.inputs, 6).scalar().constant();
  const double past = op.has_input(3) ? op.input(3)[2] : 0;

  const onnx::AttributeProto* softcap = op.node.attribute("softcap");
  const bool has_plain_softmax = (softcap == nullptr || softcap->f() == 0) &&
                                 op.number("smooth_softmax") != 1 && !op.has_input(kHeadSink);

  return attend({.tokens = output[0] * output[1],
                 .heads = op.number("num_heads"),
                 .keys = std::max(total ? static_cast<double>(*total) : past + output[1], output[1]),
                 .query_elements = output.count(),
                 .output_elements = output.count()},
                is_float32(op) && has_plain_softmax ? Scores::kInBlocks : Scores::kWhole);
}

// It projects Q, K and V itself. Its past is [2, batch, heads, length, head size].
template <size_t kMask, size_t kPast>
OpCost cost_projecting_attention(const Operands& op) {
  const Extents output = op.output();
  const Extents weights = op.input(1);
  const double tokens = output[0] * output[1];
  const bool has_mask = op.has_input(kMask) || op.number("unidirectional") != 0;

  OpCost cost = attend({.tokens = tokens,
                        .heads = op.number("num_heads"),
                        .keys = output[1] + (op.has_input(kPast) ? op.input(kPast)[3] : 0),
                        .query_elements = tokens * (weights[1] - output[2]) / 2,
                        .output_elements = output.count()},
                       has_mask ? Scores::kWholeWithMask : Scores::kWhole);
  cost.flops += kFlopsPerMultiplyAdd * tokens * weights.count();
  cost.scratch_bytes += kScoreBytes * tokens * weights[1];
  return cost;
}

/// Each token goes through `k` experts, each with so many elements in its matrices.
OpCost through_experts(const Operands& op, double elements) {
  return multiply_adds(op.input(1)[0] * op.number("k", 1) * elements);
}

double elements_of_an_expert(const Operands& op, size_t index) {
  return op.has_input(index) ? op.input(index).count(1) : 0;
}

OpCost cost_experts(const Operands& op) {
  return through_experts(
      op, elements_of_an_expert(op, 2) + elements_of_an_expert(op, 4) + elements_of_an_expert(op, 6));
}

// Each matrix may have its own number of bits. A fused gate and up projection have those of the first.
OpCost cost_quantized_experts(const Operands& op) {
  const auto unpacked = [&](size_t index, std::string_view attribute) {
    const double bits = op.number(attribute, op.number("expert_weight_bits", 4));
    return elements_of_an_expert(op, index) * 8 / std::max(bits, 1.0);
  };
  return through_experts(op, unpacked(2, "fc1_expert_weight_bits") + unpacked(5, "fc2_expert_weight_bits") +
                                 unpacked(8, "fc3_expert_weight_bits"));
}

struct CostRule {
  std::string_view ops;                       ///< separated by spaces
  OpCost (*cost)(const Operands&) = nullptr;  ///< null for products that we have no formula for
};

constexpr auto kStandardCosts = std::to_array<CostRule>({
    {"MatMul MatMulInteger QLinearMatMul Gemm GroupedMatMul", cost_matmul},
    {"Conv ConvInteger DeformConv CausalConvWithState", cost_conv<1>},
    {"QLinearConv", cost_conv<3>},
    {"ConvTranspose", cost_conv_transpose},
    {"LSTM GRU RNN", cost_recurrent},
    {"Einsum", cost_einsum},
    {"Attention", cost_attention},
    {"LinearAttention DFT STFT Det"},
});

constexpr auto kContribCosts = std::to_array<CostRule>({
    {"FusedMatMul FusedMatMulActivation TransposeMatMul FusedGemm QGemm GemmFloat8 GemmFastGelu MatMulNBits "
     "MatMulBnb4 MatMulFpQ4 DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16 QOrderedMatMul "
     "MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight",
     cost_matmul},
    {"MatMulNBitsMlp", cost_gated_mlp},
    {"MatMulNBitsQkv", cost_qkv},
    {"Conv FusedConv NhwcConv NhwcFusedConv CausalConvWithState VarlenCausalConvWithState", cost_conv<1>},
    {"QLinearConv", cost_conv<3>},
    {"DynamicQuantizeLSTM", cost_recurrent},
    {"Attention DecoderMaskedSelfAttention", cost_projecting_attention<3, 4>},
    {"QAttention", cost_projecting_attention<5, 8>},
    {"MultiHeadAttention", cost_multi_head<6>},
    {"DecoderMaskedMultiHeadAttention", cost_multi_head<5>},
    {"GroupQueryAttention", cost_group_query},
    {"MoE", cost_experts},
    {"QMoE", cost_quantized_experts},
    {"PackedAttention PackedMultiHeadAttention PagedAttention SparseAttention LongformerAttention "
     "DecoderAttention QOrderedAttention QOrderedLongformerAttention LinearAttention GatedDeltaNet Inverse"},
});

constexpr auto kMlCosts = std::to_array<CostRule>({
    {"LinearClassifier LinearRegressor", cost_linear_model},
    {"SVMClassifier SVMRegressor TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor"},
});

const CostRule* cost_rule(const Node& node) {
  static const OpTable<CostRule> kTable = {{"", {kStandardCosts}},
                                           {"ai.onnx.ml", {kMlCosts}},
                                           {"com.microsoft", {kContribCosts}},
                                           {"com.microsoft.nchwc", {kContribCosts}}};
  return kTable.find(node.is_standard ? std::string_view() : node.proto->domain(), node.op);
}

}  // namespace

bool is_product(const Node& node) { return cost_rule(node) != nullptr; }

std::optional<OpCost> product_cost(const Node& node, std::span<const Type> types) {
  const CostRule* rule = cost_rule(node);
  if (rule == nullptr || rule->cost == nullptr) return std::nullopt;
  try {
    return rule->cost({.node = node, .types = types});
  } catch (const Undetermined&) {
    return std::nullopt;
  }
}

}  // namespace onnxsplit
