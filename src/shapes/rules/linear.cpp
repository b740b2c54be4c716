// Matrix products, attention and normalization.
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <array>
#include <map>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

Shape gemm_operand(const Op& op, size_t input, std::string_view transposed) {
  Shape shape = op.input(input).shape.value_or(Shape(2));
  if (shape.size() != 2) fail<Error>("its input {} is no matrix", to_text(shape));
  if (op.integer(transposed, 0) != 0) std::ranges::reverse(shape);
  return shape;
}

void infer_matmul_integer(Op& op) {
  op.output().element = TensorProto::INT32;
  infer_matmul(op);
}

void infer_qlinear_matmul(Op& op) { op.output().shape = matmul_shape(op, op.shape(0, 1), op.shape(3, 1)); }

// Since opset 29, A may have any rank but 0.
void infer_plain_gemm(Op& op) {
  constexpr int kAnyRankSince = 29;
  if (op.opset() < kAnyRankSince) return infer_gemm(op, 0, 1);

  Shape a = op.shape(0, 1);
  if (a.size() > 1 && op.integer("transA", 0) != 0) std::swap(a[a.size() - 2], a.back());
  op.output().shape = matmul_shape(op, std::move(a), gemm_operand(op, 1, "transB"));
}

/// The sizes that an Einsum's labels stand for. "*" is the ellipsis.
class EinsumLabels {
 public:
  void read(const Op& op, std::string_view term, const Shape& shape) {
    const bool has_ellipsis = term.find('*') != std::string_view::npos;
    if (has_ellipsis ? term.size() > shape.size() + 1 : term.size() != shape.size())
      fail<InvalidNode>("the term '{}' does not fit the shape {}", term, to_text(shape));
    auto next = shape.begin();
    for (const char label : term) {
      const ptrdiff_t count = label == '*' ? std::ssize(shape) + 1 - std::ssize(term) : 1;
      if (count > shape.end() - next) fail<InvalidNode>("the term '{}' has two ellipses", term);
      sizes_[label] = broadcast(op, sizes_[label], Shape(next, next + count));
      ++uses_[label];
      next += count;
    }
  }

  /// With no arrow: the ellipsis, then each label that is used once, in order.
  [[nodiscard]] std::string implicit_output() const {
    std::string labels;
    for (const auto& [label, count] : uses_)
      if (label == '*' || count == 1) labels += label;
    return labels;
  }

  Shape shape_of(std::string_view term) {
    Shape shape;
    for (const char label : term) {
      if (label != '*' && !sizes_.contains(label)) fail<InvalidNode>("no input has the label '{}'", label);
      shape.insert(shape.end(), sizes_[label].begin(), sizes_[label].end());
    }
    return shape;
  }

 private:
  std::map<char, Shape> sizes_;
  std::map<char, int> uses_;
};

void infer_einsum(Op& op) {
  const std::string equation = absl::StrReplaceAll(op.text("equation", ""), {{" ", ""}, {"...", "*"}});
  const std::vector<std::string_view> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string_view> terms = absl::StrSplit(sides.front(), ',');
  EinsumLabels labels;
  for (size_t i = 0; i < terms.size(); ++i) labels.read(op, terms[i], op.shape(i));
  op.output().shape =
      sides.size() > 1 ? labels.shape_of(sides[1]) : labels.shape_of(labels.implicit_output());
}

/// As [batch, heads, length, head size], from either of the layouts that Attention takes.
Shape by_heads(const Op& op, size_t input, std::string_view heads_attribute) {
  const Shape& shape = op.shape(input, 3);
  if (shape.size() == 4) return shape;
  const int64_t heads = op.positive(heads_attribute);
  return {shape[0], heads, shape[1], floor_div(shape[2], heads)};
}

// Y, present_key, present_value, qk_matmul_output.
void infer_attention(Op& op) {
  op.output(2).element = op.input(2).element;
  const Shape query = by_heads(op, 0, "q_num_heads");
  Shape key = by_heads(op, 1, "kv_num_heads");
  Shape value = by_heads(op, 2, "kv_num_heads");
  op.output(0).shape = op.shape(0).size() == 4 ? Shape{query[0], query[1], query[2], value[3]}
                                               : Shape{query[0], query[2], query[1] * value[3]};
  for (const auto& [past, present] : {std::pair(4, &key), std::pair(5, &value)}) {
    if (!op.has_input(past)) continue;
    const Shape& cache = op.shape(past, 4);
    *present = {op.unify((*present)[0], cache[0]), op.unify((*present)[1], cache[1]),
                cache[2] + (*present)[2], op.unify((*present)[3], cache[3])};
  }
  op.output(3).shape = {query[0], query[1], query[2], key[2]};
  op.output(1).shape = key;
  op.output(2).shape = value;
}

// Y, then statistics that keep the leading axes. ONNX Runtime's simplified form has one statistic.
void infer_layer_norm(Op& op) {
  if (!op.node().is("LayerNormalization") && op.input(1).element != 0)
    op.output().element = op.input(1).element;
  op.output(1).element = op.output(2).element =
      static_cast<int>(op.integer("stash_type", TensorProto::FLOAT));
  Shape statistics = op.shape(0, 1);
  op.output().shape = statistics;
  if (op.output_count() == 1) return;
  const size_t first = checked_axis(op.integer("axis", -1), statistics.size());
  for (size_t axis = first; axis < statistics.size(); ++axis) statistics[axis] = 1;
  op.output(1).shape = op.output(2).shape = statistics;
}

constexpr auto kLinearRules = std::to_array<Rule>({
    {"MatMul", infer_matmul},
    {"MatMulInteger", infer_matmul_integer},
    {.ops = "QLinearMatMul", .infer = infer_qlinear_matmul, .typed_by = 7},
    {"Gemm", infer_plain_gemm},
    {"Einsum", infer_einsum},
    {.ops = "Attention", .infer = infer_attention, .since = 23},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", infer_layer_norm},
    {"RotaryEmbedding GroupNormalization InstanceNormalization MeanVarianceNormalization", infer_same_shape},
});

}  // namespace

Rules linear_rules() { return kLinearRules; }

void infer_matmul(Op& op) { op.output().shape = matmul_shape(op, op.shape(0, 1), op.shape(1, 1)); }

Shape matmul_shape(const Op& op, Shape a, Shape b) {
  const auto pop = [](Shape& shape) {
    Dim last = std::move(shape.back());
    shape.pop_back();
    return last;
  };
  Shape tail;  // a vector has no rows, or no columns
  const Dim inner = pop(a);
  if (!a.empty()) tail.push_back(pop(a));
  if (b.size() > 1) tail.push_back(pop(b));
  std::ignore = op.unify(inner, pop(b));
  Shape shape = broadcast(op, a, b);
  shape.insert(shape.end(), tail.begin(), tail.end());
  return shape;
}

void infer_gemm(Op& op, size_t a, size_t b) {
  op.output().shape = matmul_shape(op, gemm_operand(op, a, "transA"), gemm_operand(op, b, "transB"));
}

}  // namespace onnxsplit
