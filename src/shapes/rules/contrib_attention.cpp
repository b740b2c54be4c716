// ONNX Runtime's attention ops. A cache is [batch, heads, length, head size] unless a rule says otherwise.
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

/// The width of V, for ops that project Q, K and V with one matrix.
Dim value_width(const Op& op) {
  const std::vector<int64_t> widths = op.integer_list("qkv_hidden_sizes");
  return widths.size() == 3 ? widths[2] : floor_div(op.shape(1, 2)[1], 3);
}

// Its cache holds keys and values in one: [2, batch, heads, length, head size].
template <size_t kPast>
void infer_projecting_attention(Op& op) {
  const Shape& input = op.shape(0, 3);
  const Dim width = value_width(op);
  const int64_t heads = op.positive("num_heads");
  op.output(0).shape = {input[0], input[1], width};
  Shape present = {2, input[0], heads, input[1], floor_div(width, heads)};
  if (op.has_input(kPast)) {
    const Shape& past = op.shape(kPast, 5);
    present[4] = op.unify(present[4], past[4]);
    present[3] = op.integer("past_present_share_buffer", 0) != 0 ? past[3] : past[3] + input[1];
  }
  op.output(1).shape = std::move(present);
}

void infer_ordered_attention(Op& op) {
  const Shape& input = op.shape(0, 3);
  op.output().shape = {input[0], input[1], op.shape(7, 2)[1]};
}

// output, token_offset, cumulated_seq_len, max_seq_len. How many tokens are left depends on the data.
void infer_remove_padding(Op& op) {
  op.output(1).element = op.output(2).element = op.output(3).element = TensorProto::INT32;
  const Shape& input = op.shape(0, 3);
  op.output(0).shape = {Dim(), input[2]};
  op.output(1).shape = {input[0], input[1]};
  op.output(2).shape = Shape{input[0] + 1};
  op.output(3).shape = Shape{1};
}

void infer_restore_padding(Op& op) {
  const Shape& offsets = op.shape(1, 2);
  op.output().shape = {offsets[0], offsets[1], op.shape(0, 2)[1]};
}

void infer_rotary_pair(Op& op) {
  op.output(0).shape = op.input(1).shape;
  op.output(1).shape = op.input(3).shape;
}

void infer_packed_attention(Op& op) { op.output().shape = {op.shape(0, 2)[0], value_width(op)}; }

void infer_packed_multi_head(Op& op) {
  const Shape& query = op.shape(0, 2);  // packed as [tokens, heads, 3, head size], or not
  op.output().shape = {query[0], query.size() == 4 ? query[1] * query[3] : op.shape(2, 2)[1]};
}

/// Keys or values as a cache, from any of the layouts that MultiHeadAttention takes.
Shape as_cache(const Op& op, size_t input) {
  while (input > 0 && !op.has_input(input)) --input;  // V may be packed with K, and both with Q
  const Shape& given = op.shape(input, 3);
  if (given.size() == 4) return given;
  if (given.size() == 5) return {given[0], given[2], given[1], given[4]};
  const int64_t heads = op.positive("num_heads");
  return {given[0], heads, given[1], floor_div(given[2], Dim(heads) * (op.has_input(1) ? 1 : 3))};
}

// output, present_key, present_value, qk
void infer_multi_head(Op& op) {
  const bool masked_decoder = op.node().op != "MultiHeadAttention";
  const size_t first_past = masked_decoder ? 5 : 6;
  const bool shares_buffer =
      masked_decoder ? op.integer("past_present_share_buffer", 0) != 0 : op.has_input(8);
  const Shape& query = op.shape(0, 3);
  std::array<Shape, 2> caches = {as_cache(op, 1), as_cache(op, 2)};
  op.output(0).shape = {query[0], query[1], caches[1][1] * caches[1][3]};
  for (size_t i = 0; i < caches.size(); ++i) {
    Shape& cache = caches[i];
    if (op.has_input(first_past + i)) {
      const Shape& past = op.shape(first_past + i, 4);
      cache[2] = shares_buffer ? past[2] : past[2] + cache[2];
      cache[3] = op.unify(cache[3], past[3]);
    }
    op.output(i + 1).shape = cache;
  }
  op.output(3).shape = {query[0], caches[0][1], query[1], shares_buffer ? Dim() : caches[0][2]};
}

/// The size of a head, where Q may be packed with K and V along its last axis.
Dim grouped_head_size(const Op& op) {
  const Dim heads = op.positive("num_heads");
  return floor_div(op.shape(0, 2).back(),
                   op.has_input(1) ? heads : heads + Dim(op.positive("kv_num_heads")) * 2);
}

void set_grouped_output(Op& op) {
  Shape shape = op.shape(0, 2);
  shape.back() = grouped_head_size(op) * op.positive("num_heads");
  op.output().shape = std::move(shape);
}

// The past may be a buffer that is already long enough; then it is the present too.
void infer_group_query(Op& op) {
  if (op.has_input(3))
    op.output(1).element = op.output(2).element = op.input(3).element;  // a cache may be quantized
  set_grouped_output(op);
  const Shape& query = op.shape(0, 3);
  const Dim total = op.input(6).scalar();
  for (const size_t i : {1, 2}) {
    Shape present = {query[0], op.positive("kv_num_heads"), total, grouped_head_size(op)};
    if (op.has_input(i + 2)) {
      const Shape& past = op.shape(i + 2, 4);
      present[2] = op.integer("sliding_window_cache", 0) != 0 ? Dim() : max(past[2], total);
      present[3] = op.integer("kv_cache_bit_width", 0) != 0 ? past[3] : op.unify(present[3], past[3]);
    }
    op.output(i).shape = std::move(present);
  }
  op.output(3).shape = {query[0], op.positive("num_heads"), query[1], total};
}

// These write into their caches.
void infer_in_place_attention(Op& op) {
  infer_next_state(op, 3, 1);
  infer_next_state(op, 4, 2);
  if (op.attribute("v_head_size") == nullptr) set_grouped_output(op);
}

void infer_relative_position_bias(Op& op) {
  op.output().shape = {1, op.shape(0, 2)[1], op.input(1).scalar(), op.input(2).scalar()};
}

void infer_gated_position_bias(Op& op) {
  const Shape& tokens = op.shape(op.has_input(6) ? 6 : 0, 2);
  op.output().shape = {tokens[0], op.positive("num_heads"), tokens[1], tokens[1]};
}

// Its caches depend on flags that are inputs, so only their other sizes are known.
void infer_decoder_attention(Op& op) {
  const Shape& query = op.shape(0, 3);
  const int64_t heads = op.positive("num_heads");
  op.output(0).shape = query;
  op.output(1).shape = op.output(2).shape = {query[1], heads, Dim(), floor_div(query[2], heads)};
}

constexpr auto kContribAttentionRules = std::to_array<Rule>({
    {"Attention DecoderMaskedSelfAttention", infer_projecting_attention<4>},
    {.ops = "QAttention", .infer = infer_projecting_attention<8>, .typed_by = 2},
    {"QOrderedAttention", infer_ordered_attention},
    {"RemovePadding", infer_remove_padding},
    {"RestorePadding", infer_restore_padding},
    {.ops = "GemmaRotaryEmbedding", .infer = infer_rotary_pair, .typed_by = 1},
    {"PackedAttention", infer_packed_attention},
    {"PackedMultiHeadAttention", infer_packed_multi_head},
    {"MultiHeadAttention DecoderMaskedMultiHeadAttention", infer_multi_head},
    {"GroupQueryAttention", infer_group_query},
    {"PagedAttention SparseAttention", infer_in_place_attention},
    {"LongformerAttention QOrderedLongformerAttention", infer_same_shape},
    {"DecoderAttention", infer_decoder_attention},
    {"RelativePositionBias", infer_relative_position_bias},
    {"GatedRelativePositionBias", infer_gated_position_bias},
});

}  // namespace

Rules contrib_attention_rules() { return kContribAttentionRules; }

}  // namespace onnxsplit
