// Ops with subgraphs. A symbol that is made inside a body may be another size on each pass, so none gets out.
#include <algorithm>
#include <array>
#include <limits>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

/// What holds for a body's output on every pass.
Type outside_view(const Type& type, uint32_t newest_outside) {
  Type seen{.element = type.element,
            .container = type.container,
            .shape = type.shape,
            .other = type.other,
            .rank_varies = type.rank_varies,
            .blocked_by = type.blocked_by};
  if (seen.shape)
    std::ranges::replace_if(
        *seen.shape, [&](const Dim& dim) { return dim.newest_symbol() > newest_outside; }, Dim());
  return seen;
}

std::vector<Type> run_body(const Op& op, std::string_view name, std::vector<Type> inputs, size_t outputs) {
  const Graph& body = op.subgraph(name);
  if (body.inputs.size() < inputs.size() || body.outputs.size() != outputs)
    fail<InvalidNode>("its {} has {} inputs and {} outputs, but needs {} and {}", name, body.inputs.size(),
                      body.outputs.size(), inputs.size(), outputs);
  return op.host().infer_subgraph(body, std::move(inputs));
}

void infer_if(Op& op) {
  const Dim condition = op.input(0).scalar();
  const auto branch = [&](bool taken) {
    return run_body(op, taken ? "then_branch" : "else_branch", {}, op.output_count());
  };
  std::vector<Type> outputs = branch(condition != 0);
  if (!condition.constant()) {
    const std::vector<Type> others = branch(false);
    for (size_t i = 0; i < outputs.size(); ++i) {
      // PyTorch writes `squeeze(dim)` as an If on that size.
      const bool both_have_ranks = outputs[i].shape && others[i].shape;
      outputs[i] = either(outputs[i], others[i], condition);
      outputs[i].rank_varies |= both_have_ranks && !outputs[i].shape && is_worth_a_formula(op, condition);
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) op.output(i) = std::move(outputs[i]);
}

size_t known_dims(const Type& type) {
  return (type.items ? 1 : 0) + (type.shape ? 1 + std::ranges::count_if(*type.shape, &Dim::is_known) : 0);
}

/// Runs a body until what it carries from pass to pass is true of every pass. Returns its last outputs.
std::vector<Type> settle(const Op& op, std::vector<Type>& inputs, std::span<Type> carried,
                         size_t first_output) {
  for (Type& type : carried) {
    type.contents = nullptr;
    type.constant = nullptr;
    type.has_no_zero = false;
  }
  for (;;) {
    std::vector<Type> outputs = run_body(op, "body", inputs, first_output + op.output_count());
    bool settled = true;
    for (size_t i = 0; i < carried.size(); ++i) {
      Type widened = either(carried[i], outputs[first_output + i]);
      settled &= !carried[i].items && known_dims(widened) == known_dims(carried[i]);
      carried[i] = std::move(widened);
    }
    if (settled) return outputs;
  }
}

void stack_passes(Op& op, size_t output, Type each, const Dim& passes, int64_t axis) {
  if (each.shape)
    each.shape->insert(
        each.shape->begin() + static_cast<ptrdiff_t>(checked_axis(axis, each.shape->size() + 1)), passes);
  op.output(output) = std::move(each);
}

/// Whether the body counts its passes in a carried integer and goes on while that is below the trip count,
/// as TensorFlow's loops do. Such a condition never ends the loop early.
bool condition_repeats_count(const Op& op, std::vector<Type> inputs) {
  const Dim trips = op.input(0).scalar();
  const Dim starts = op.has_input(1) ? op.input(1).scalar() : 1;
  if (!trips.is_known() || (starts != 1 && starts != is_less(0, trips))) return false;

  const Dim pass = Dim::symbol("<pass>", std::numeric_limits<uint32_t>::max());
  inputs[0].set_integers({pass});
  // Guess that each integer from 0 is a counter and that each other one stays, and drop what is refuted.
  std::vector<size_t> guessed;
  for (size_t i = 2; i < inputs.size(); ++i)
    if (is_integer(inputs[i].element) && op.input(i).scalar().is_known()) guessed.push_back(i);
  const auto value_at = [&](size_t i, const Dim& at) {
    return op.input(i).scalar() == 0 ? at : op.input(i).scalar();
  };
  for (;;) {
    std::vector<Type> known = inputs;
    for (const size_t i : guessed) known[i].set_integers({value_at(i, pass)});
    const std::vector<Type> outputs = run_body(op, "body", std::move(known), 1 + op.output_count());
    const auto is_refuted = [&](size_t i) { return outputs[i - 1].scalar() != value_at(i, pass + 1); };
    if (std::erase_if(guessed, is_refuted) == 0) return outputs[0].scalar() == is_less(pass + 1, trips);
  }
}

/// After no pass, ONNX Runtime gives 0 for each size of a stacked output that the body does not declare.
void allow_for_no_pass(const Op& op, size_t output, const Dim& passes, bool runs_once, Type& each) {
  if (runs_once || !each.shape) return;
  const Graph& body = op.subgraph("body");
  const auto* info = body.values[body.outputs[output]].output;
  const auto& declared =
      (info != nullptr ? *info : onnx::ValueInfoProto::default_instance()).type().tensor_type().shape();
  for (int axis = 0; axis < std::ssize(*each.shape); ++axis) {
    Dim& dim = (*each.shape)[axis];
    const bool is_declared = axis < declared.dim_size() && dim == declared.dim(axis).dim_value();
    if (!is_declared && !op.host().zero_implies(passes, dim))
      dim = dim.constant() ? Dim() : dim * min(1, passes);
  }
}

void infer_loop(Op& op) {
  if (op.input_count() < 2 || op.output_count() + 2 < op.input_count())
    fail<InvalidNode>("it has too few inputs or outputs");
  const uint32_t newest = op.host().newest_symbol();
  // The counter and the condition have the rank that the body declares for them.
  const auto declared = [&](size_t index, int element) {
    const Graph& body = op.subgraph("body");
    const auto* info = index < body.inputs.size() ? body.values[body.inputs[index]].input : nullptr;
    const int rank = info != nullptr ? info->type().tensor_type().shape().dim_size() : 0;
    return Type{.element = element, .shape = Shape(rank, 1)};
  };
  std::vector<Type> inputs = {declared(0, TensorProto::INT64), declared(1, TensorProto::BOOL)};
  inputs[1].set_integers({1});
  for (size_t i = 2; i < op.input_count(); ++i) inputs.push_back(op.input(i));
  const std::span<Type> carried = std::span(inputs).subspan(2);
  const std::vector<Type> outputs = settle(op, inputs, carried, 1);

  const bool starts = !op.has_input(1) || op.input(1).scalar() == 1;
  const bool runs_to_count = (starts && outputs[0].scalar() == 1) ||
                             (op.output_count() > carried.size() && condition_repeats_count(op, inputs));
  const Dim passes = runs_to_count ? max(0, op.input(0).scalar()) : Dim();
  const bool runs_once = starts && (!op.has_input(0) || surely_at_most(1, op.input(0).scalar()));
  for (size_t i = 0; i < op.output_count(); ++i) {
    if (i < carried.size()) {
      op.output(i) = outside_view(carried[i], newest);
      continue;
    }
    Type each = outside_view(outputs[i + 1], newest);
    allow_for_no_pass(op, i + 1, passes, runs_once, each);
    stack_passes(op, i, std::move(each), passes, 0);
  }
}

void infer_scan(Op& op) {
  const auto scanned = static_cast<size_t>(op.positive("num_scan_inputs"));
  if (scanned > op.input_count() || op.output_count() + scanned < op.input_count())
    fail<InvalidNode>("it has too few inputs or outputs for {} scanned inputs", scanned);
  const size_t states = op.input_count() - scanned;
  const auto axis_of = [&](std::string_view name, size_t index) {
    const std::vector<int64_t> axes = op.integer_list(name);
    return index - states < axes.size() ? axes[index - states] : 0;
  };
  const uint32_t newest = op.host().newest_symbol();
  std::vector<Type> inputs;
  Dim passes;
  for (size_t i = 0; i < op.input_count(); ++i) {
    Type& input = inputs.emplace_back(outside_view(op.input(i), newest));
    if (i < states || !input.shape) continue;
    const size_t axis = checked_axis(axis_of("scan_input_axes", i), input.shape->size());
    passes = op.unify(passes, (*input.shape)[axis]);
    input.shape->erase(input.shape->begin() + static_cast<ptrdiff_t>(axis));
  }
  const std::vector<Type> outputs = settle(op, inputs, std::span(inputs).first(states), 0);
  for (size_t i = 0; i < op.output_count(); ++i) {
    if (i < states)
      op.output(i) = outside_view(inputs[i], newest);
    else
      stack_passes(op, i, outside_view(outputs[i], newest), passes, axis_of("scan_output_axes", i));
  }
}

void infer_sequence_map(Op& op) {
  const uint32_t newest = op.host().newest_symbol();
  std::vector<Type> inputs = op.inputs();
  for (Type& input : inputs) input = {.element = input.element, .shape = input.shape};
  const std::vector<Type> outputs = run_body(op, "body", std::move(inputs), op.output_count());
  for (size_t i = 0; i < outputs.size(); ++i) {
    op.output(i) = outside_view(outputs[i], newest);
    op.output(i).container = Container::kSequence;
  }
}

constexpr auto kControlFlowRules = std::to_array<Rule>({
    {"If", infer_if, kTypedByRule},
    {"Loop", infer_loop, kTypedByRule},
    {"Scan", infer_scan, kTypedByRule, 9},
    {"SequenceMap", infer_sequence_map, kTypedByRule},
});

}  // namespace

Rules control_flow_rules() { return kControlFlowRules; }

}  // namespace onnxsplit
