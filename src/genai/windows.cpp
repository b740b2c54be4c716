// `prove` and `verify` hold each variant against the source at the same sizes. But the source never runs at
// those: it reads a prompt whole, with no padding, and its mask grows. So we open those sizes again in a copy
// of the model, and see whether the logits could tell the difference.
#include "genai/windows.h"

#include <algorithm>

#include "analysis/token_flow.h"
#include "rewrite/editor.h"
#include "rewrite/fix_inputs.h"
#include "rewrite/inline_functions.h"
#include "rewrite/length_inputs.h"

namespace onnxsplit {
namespace {

constexpr const char* kWindowSymbol = "window";
constexpr const char* kTextSymbol = "text";
constexpr const char* kCacheSymbol = "cache";

/// Leaves three sizes open, whatever the model calls them, and drops all stored shapes, which may be false.
void open_changing_sizes(Model& model, const DimSizes& dims, const Bindings& bindings,
                         const std::string& mask) {
  const Symbols symbols(model, dims, false);
  onnx::GraphProto& graph = *model.proto->mutable_graph();
  for (int index = 0; index < graph.input_size(); ++index) {
    onnx::ValueInfoProto& input = *graph.mutable_input(index);
    *input.mutable_type() = symbols.spell(symbols.input_types()[index]);

    const auto open = [&](int axis, const char* symbol) {
      input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis)->set_dim_param(symbol);
    };
    const std::string role = bindings.role_of(input.name());
    if (role == "input_ids")
      open(kTokenAxis, kWindowSymbol);
    else if (input.name() == mask)
      open(kTokenAxis, kTextSymbol);
    else if (is_cache_role(role))
      open(kCacheAxis, kCacheSymbol);
  }
  graph.clear_value_info();
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) output.clear_type();
  index_model(model);
}

/// Nothing if more than the length of the text decides the condition.
std::optional<bool> holds_for_text(const Dim& condition, int64_t length) {
  const std::optional<int64_t> value = substitute(condition, [&](const Dim& symbol) {
                                         return symbol.text() == kTextSymbol ? Dim(length) : Dim();
                                       }).constant();
  return value ? std::optional(*value != 0) : std::nullopt;
}

bool differs_for_shorter_text(const Dim& condition, int64_t cache_length) {
  if (condition.constant()) return false;
  const std::optional<bool> when_full = holds_for_text(condition, cache_length);
  for (int64_t length = 1; length < cache_length; ++length)
    if (holds_for_text(condition, length) != when_full) return true;
  return false;
}

/// The source sees the mask grow, whereas the pipeline has the length of its cache from the start.
bool take_branches_for_full_cache(Model& model, int64_t cache_length, const Observer& observer) {
  if (std::ranges::none_of(model.graph.nodes, [](const Node& node) { return node.is("If"); })) return false;
  const Inference shapes = infer_shapes(model);

  GraphEditor editor(model);
  bool has_taken = false;
  for (NodeId id = 0; id < model.graph.nodes.size(); ++id) {
    const Node& node = model.graph.nodes[id];
    if (!node.is("If") || !node.has_input(0)) continue;
    const Dim condition = shapes.types[node.inputs[0]].scalar();
    const std::optional<bool> holds = holds_for_text(condition, cache_length);
    const onnx::AttributeProto* branch =
        holds ? node.attribute(*holds ? "then_branch" : "else_branch") : nullptr;
    if (branch == nullptr || branch->g().output_size() != node.proto->output_size()) continue;

    if (differs_for_shorter_text(condition, cache_length))
      warn(observer,
           fmt::format(
               "{} chooses by the length of the text, and the pipeline always chooses as for {} tokens, so "
               "it gives other tokens for a short text; a shorter cache avoids that",
               describe_node(*node.proto), cache_length));
    editor.inline_graph(id, branch->g());
    has_taken = true;
  }
  if (has_taken) editor.commit();
  return has_taken;
}

DecoderInputs decoder_inputs(const Graph& graph, const Bindings& bindings) {
  DecoderInputs inputs;
  for (const ValueId id : graph.inputs) {
    const std::string role = bindings.role_of(graph.name(id));
    if (role == "input_ids") inputs.tokens = id;
    if (is_cache_role(role)) inputs.caches.push_back(id);
  }
  return inputs;
}

[[noreturn]] void fail_in_windows(const Graph& graph, ValueId output, const TokenTrace& trace) {
  const NodeId producer = graph.values[output].producer;
  const Node* cause = trace.cause == nullptr && producer != kNone ? &graph.nodes[producer] : trace.cause;
  fail<PlanError>(
      "a static GenAI pipeline reads a prompt in padded windows, and {} may pick, mix or count their "
      "positions, which would change '{}' and so the tokens; export the model so that it treats each "
      "position alike (with GenAI's builder, leave out prune_lm_head), or split without {}",
      cause != nullptr ? describe_node(*cause->proto) : "the model", graph.name(output), option("variant"));
}

void require_outputs_per_token(const Model& model, const Bindings& bindings) {
  const Graph& graph = model.graph;
  const Inference shapes = infer_shapes(model);
  const std::vector<TokenTrace> traces = trace_tokens(model, shapes, decoder_inputs(graph, bindings));

  for (const ValueId id : graph.outputs) {
    const std::string role = bindings.role_of(graph.name(id));
    const Shape shape = shapes.types[id].shape.value_or(Shape());
    const bool is_per_token = traces[id].kind == TokenTrace::Kind::kPerToken && shape.size() == 3 &&
                              shape[kTokenAxis].text() == kWindowSymbol;
    const bool is_cache = traces[id].kind == TokenTrace::Kind::kCache;
    if ((role == "logits" && !is_per_token) || (role.starts_with("present") && !is_cache))
      fail_in_windows(graph, id, traces[id]);
  }
}

}  // namespace

void require_same_in_windows(const Model& source, const Settings& settings, const Bindings& bindings,
                             const FixedLength& fixed, const Observer& observer) {
  Model model = load_model(source.path(), source.weights);
  open_changing_sizes(model, settings.dims, bindings, fixed.mask);
  fix_inputs(model, {.fixed_inputs = settings.fixed_inputs, .fix_defaults = settings.fix_defaults}, {});

  // A branch may hold a call, and a function an If.
  for (bool has_opened = true; has_opened;) {
    has_opened = inline_functions(model);
    has_opened |= take_branches_for_full_cache(model, fixed.cache_length, observer);
  }
  replace_mask_by_lengths(model, {});
  require_outputs_per_token(model, bindings);
}

}  // namespace onnxsplit
