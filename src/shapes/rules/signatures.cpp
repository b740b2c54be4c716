// The inputs, outputs and attributes that our rules know, where the linked ONNX has no definition that says
// so. Each row is: ops, the most inputs, the most outputs, attributes. Whoever adds an attribute here must
// first make sure that the op's rule is right for it.
#include "shapes/rules/signatures.h"

#include <array>
#include <limits>

#include "shapes/rules/op_table.h"

namespace onnxsplit {
namespace {

constexpr int kAnyNumber = std::numeric_limits<int>::max();

constexpr auto kStandardSignatures = std::to_array<Signature>({
    // What opsets 28 and 29 add.
    {"CausalConvWithState", 4, 2, "dilation"},
    {"DequantizePacked", 1, 1, "format output_dtype shape"},
    {"Expm1 Log1p", 1, 1},
    {"GeGLU", 2, 1, "approximate"},
    {"GroupedMatMul", 4, 1, "transB"},
    {"HammingWindow", 1, 1, "alpha beta"},
    {"LinearAttention", 6, 3, "v_num_heads"},
    {"LogCumSumExp", 1, 1, "axis"},
    {"Pack", 1, 1, "axis bits group_size output_type radix"},
    {"SpaceToDepth", 1, 1, "mode"},
    {"SwiGLU", 2, 1, "alpha"},
    {"Unpack", 2, 1, "axis bits group_size radix"},
    // Opset 29 adds `epsilon`, and ONNX Runtime has the others before opset 9.
    {"MeanVarianceNormalization", 1, 1, "across_channels epsilon normalize_variance"},
    // ONNX Runtime's own.
    {"Affine ParametricSoftplus ScaledTanh", 1, 1, "alpha beta"},
    {"Crop", 1, 1, "border scale"},
    {"DynamicSlice", 4, 1},
    {"ImageScaler", 1, 1, "bias scale"},
    {"Scale", 1, 1, "scale"},
});

// As of ONNX Runtime 1.32, which adds to these ops without a new version of their domain.
constexpr auto kContribSignatures = std::to_array<Signature>({
    {"Attention", 7, 2,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim "
     "scale unidirectional"},
    {"BiasAdd GemmFastGelu", 3, 1},
    {"BiasGelu BiasSplitGelu FastGelu MatMulInteger16 RestorePadding", 2, 1},
    {"BiasSoftmax", 2, 1, "axis is_inner_broadcast"},
    {"CausalConvWithState", 4, 3,
     "activation channels_last dilation input_channel_offset input_channels ndim state_channels_last "
     "state_length state_update_capacity state_window"},
    {"DecoderAttention", 12, 3, "mask_filter_value num_heads"},
    {"DecoderMaskedMultiHeadAttention", 11, 4,
     "mask_filter_value num_heads output_qk past_present_share_buffer scale"},
    {"DecoderMaskedSelfAttention", 9, 2,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale"},
    {"DequantizeLinear QuantizeLinear", 3, 1, "axis"},
    {"DequantizeWithOrder", 2, 1, "order_input order_output to"},
    {"DynamicQuantizeLSTM", 12, 3,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
    {"DynamicQuantizeMatMul QLinearSigmoid", 5, 1},
    {"EmbedLayerNormalization", 9, 3, "epsilon mask_index_type"},
    {"FusedConv NhwcFusedConv", 4, 1,
     "activation activation_params auto_pad dilations group kernel_shape pads strides"},
    {"FusedGemm", 3, 1,
     "activation activation_alpha activation_beta activation_gamma alpha beta transA transB"},
    {"FusedMatMul", 2, 1, "alpha transA transB transBatchA transBatchB"},
    {"FusedMatMulActivation", 2, 1,
     "activation activation_alpha activation_axis activation_beta activation_gamma alpha transA transB "
     "transBatchA transBatchB"},
    {"GatedAdd", 4, 1},
    {"GatedDeltaNet", 11, 3,
     "beta_activation chunk_size gate_activation gate_lower_bound qk_l2_norm scale state_update_capacity "
     "update_rule"},
    {"GatedRMSNorm", 3, 1, "activation epsilon"},
    {"GatedRelativePositionBias", 7, 1, "num_heads"},
    {"GatherBlockQuantized", 4, 1, "bits block_size gather_axis quantize_axis"},
    {"Gelu Inverse", 1, 1},
    {"GemmFloat8", 6, 1, "activation alpha beta dtype transA transB"},
    {"GemmaRotaryEmbedding", 5, 2},
    {"GroupNorm", 3, 1, "activation channels_last epsilon groups"},
    {"GroupQueryAttention", 17, 4,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size "
     "num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache "
     "smooth_softmax softcap v_quant_type"},
    {"LinearAttention", 6, 2, "chunk_size kv_num_heads q_num_heads scale state_window update_rule"},
    {"LinearAttentionGate", 4, 2},
    {"LongformerAttention", 7, 1, "num_heads window"},
    {"MRotaryEmbedding", 4, 1,
     "interleaved is_packed_batching mrope_layout mrope_section num_heads rotary_embedding_dim scale"},
    {"MatMulBlockQuantizedFp4Weight", 6, 1, "block_size"},
    {"MatMulBlockQuantizedFp8Weight", 5, 1, "block_size"},
    {"MatMulBnb4", 3, 1, "K N block_size quant_type training_mode transB"},
    {"MatMulIntegerToFloat", 7, 1},
    {"MatMulNBits", 6, 1, "K N accuracy_level bits block_size weight_prepacked"},
    {"MatMulNBitsMlp", 9, 2, "K N accuracy_level activation bits block_size epsilon"},
    {"MatMulNBitsQkv", 12, 4, "K Nkv Nq accuracy_level bits block_size epsilon"},
    {"MoE", 8, 1,
     "activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion "
     "swiglu_limit swiglu_limit_after_activation use_sparse_mixer"},
    {"MultiHeadAttention", 10, 4, "mask_filter_value num_heads scale unidirectional"},
    {"NhwcConv", 3, 1, "auto_pad dilations group kernel_shape pads strides"},
    {"NhwcMaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads strides"},
    {"PackedAttention", 6, 1, "num_heads qkv_hidden_sizes scale"},
    {"PackedMultiHeadAttention", 7, 1, "mask_filter_value num_heads scale"},
    {"PagedAttention", 17, 3,
     "do_rotary is_causal k_cache_dtype k_quant_type kv_cache_layout kv_num_heads local_window_size "
     "num_heads qk_norm_epsilon rotary_interleaved rotary_offset scale softcap v_cache_dtype v_head_size "
     "v_quant_type"},
    {"QAttention", 9, 2,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
    {"QEmbedLayerNormalization", 18, 2, "epsilon"},
    {"QGemm", 9, 1, "alpha transA transB"},
    {"QLinearAdd QLinearMul", 8, 1},
    {"QLinearAveragePool", 5, 1,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
    {"QLinearConcat", kAnyNumber, 1, "axis"},
    {"QLinearConv", 9, 1, "auto_pad channels_last dilations group kernel_shape pads strides"},
    {"QLinearGlobalAveragePool", 5, 1, "channels_last"},
    {"QLinearLeakyRelu", 5, 1, "alpha"},
    {"QLinearReduceMean", 5, 1, "axes keepdims"},
    {"QLinearSoftmax", 5, 1, "axis opset"},
    {"QLinearWhere", 9, 1},
    {"QMoE", 21, 1,
     "accuracy_level activation_alpha activation_beta activation_type block_size expert_weight_bits "
     "fc1_expert_weight_bits fc2_expert_weight_bits fc3_expert_weight_bits k normalize_routing_weights "
     "quant_type swiglu_fusion swiglu_limit swiglu_limit_after_activation use_sparse_mixer "
     "weights_prepacked"},
    {"QOrderedAttention", 20, 1,
     "num_heads order_input order_output order_weight qkv_hidden_sizes unidirectional"},
    {"QOrderedGelu", 3, 1, "order_X order_Y"},
    {"QOrderedLayerNormalization", 5, 1, "axis epsilon order_X order_Y"},
    {"QOrderedLongformerAttention", 14, 1,
     "num_heads order_global_weight order_input order_output order_weight window"},
    {"QOrderedMatMul", 8, 1, "order_A order_B order_Y"},
    {"QuantizeWithOrder", 2, 1, "order_input order_output"},
    {"QuickGelu", 1, 1, "alpha"},
    {"RelativePositionBias", 3, 1, "is_bidirectional max_distance"},
    {"RemovePadding", 2, 4},
    {"RotaryEmbedding", 4, 1, "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
    {"ScaledSiLU", 2, 1, "alpha"},
    {"SkipGroupNorm", 5, 2, "activation channels_last epsilon groups"},
    {"SkipLayerNormalization", 5, 4, "epsilon"},
    {"SkipSimplifiedLayerNormalization", 4, 4, "epsilon"},
    {"SparseAttention", 11, 3, "do_rotary kv_num_heads num_heads rotary_interleaved scale sparse_block_size"},
    {"SwiGLU", 2, 1, "activation_alpha activation_beta limit round_activation"},
    {"TransposeMatMul", 2, 1, "alpha transA transB"},
    {"Trilu", 2, 1, "upper"},
    {"UnfoldTensor", 1, 1, "dim size step"},
    {"VarlenCausalConvWithState", 8, 3, "activation delta_offset dilation group_size state_update_capacity"},
});

constexpr auto kBlockedSignatures = std::to_array<Signature>({
    {"AveragePool", 1, 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"Conv", 4, 1, "activation activation_params auto_pad dilations group kernel_shape pads strides"},
    {"GlobalAveragePool GlobalMaxPool", 1, 1},
    {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    {"ReorderInput", 1, 1, "channels_last"},
    {"ReorderOutput", 1, 1, "channels channels_last"},
    {"Upsample", 1, 1, "coordinate_transformation_mode mode scales"},
});

}  // namespace

const Signature* find_signature(std::string_view domain, std::string_view op) {
  static const OpTable<Signature> kTable = {
      {"", {kStandardSignatures}},
      {"com.microsoft", {kContribSignatures}},
      {"com.microsoft.nchwc", {kBlockedSignatures}},
  };
  return kTable.find(domain, op);
}

}  // namespace onnxsplit
