// A value's number follows from its op, its attributes and the numbers of its inputs; a weight's from its
// type, dims and bytes. So a copied or renamed node gets the number of its original, and two models whose
// outputs get the same numbers are the same. Four kinds of value need more:
//
//   an input of a subgraph   is known by its position and its depth, so that its name does not matter;
//   a random node            gets a number that no other node of its side has;
//   a size                   gets the number of the first tensor with the same expressions for its elements;
//   what is computed from parts of a weight gets the number of the same computation on the whole.
//
// The inputs of two loops share their numbers, so what inference finds inside one subgraph is never noted as
// true of a number.
#include "prove/numbering.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/messages.h"
#include "prove/lookups.h"
#include "prove/node_form.h"
#include "prove/size_keys.h"
#include "prove/slices.h"

namespace onnxsplit::proof {
namespace {

using Kind = Operation::Kind;

/// What the source leaves for the other side to find.
struct Shared {
  NumberTable& table;
  absl::flat_hash_map<Number, Ids>& parts_of;
  absl::flat_hash_map<std::string, Number> sizes;  // by key
  absl::flat_hash_map<std::string, size_t> signatures;
  /// The names of the source's random nodes, by the number and the depth that they have in common.
  absl::flat_hash_map<std::pair<Number, uint32_t>, std::vector<std::string_view>> draws;
  std::vector<Lookup> lookups;
  absl::flat_hash_set<Number> inner_values;         // those first met in a subgraph
  absl::flat_hash_set<Definition> inner_constants;  // outputs that are a constant in some subgraph
  size_t source_count = 0;  // the numbers below it are the source's; 0 while that is being numbered
};

std::optional<size_t> rank_of(const Type* type) {
  return type != nullptr && type->shape ? std::optional(type->shape->size()) : std::nullopt;
}

bool may_end_choice(const Node& node) {
  return node.op == "Where" || node.op == "Mul" || node.op == "Cast" || node.op == "QuantizeLinear";
}

class Numberer {
 public:
  Numberer(Shared& shared, Numbers& numbers)
      : shared_(shared),
        table_(shared.table),
        numbers_(numbers),
        graph_(numbers.side.flat.model.graph),
        keys_(shared.signatures),
        pieces_(shared.table) {}

  void run() {
    for (const ValueId id : graph_.inputs) {
      const Number number = table_.number(table_.define({.kind = Kind::kInput, .name = graph_.name(id)}));
      keep({.name = graph_.values[id].name, .number = number});
      const SizeKeys::Made input{.number = number, .type = &numbers_.facts.types[id]};
      keys_.meet({&input, 1});
    }
    for (const Node& node : graph_.nodes) add_node(node, kMainScope, 0);

    for (const auto* ports : {&numbers_.side.outputs, &numbers_.side.defaults})
      for (const Port& port : *ports) value(port.value);
  }

 private:
  void keep(Numbered numbered) {
    numbered.position = numbers_.values.size();
    const Type* type = numbers_.type(numbered.name);
    if (type != nullptr && type->shape) pieces_.note_shape(numbered.number, *type->shape);
    if (type != nullptr && type->element == TensorProto::FLOAT16) pieces_.note_float16(numbered.number);

    numbers_.names.try_emplace(numbered.number, numbered.name);
    numbers_.values.emplace(numbered.name, numbered);
  }

  /// A weight is numbered when it is first read, so that the others cost nothing.
  Numbered value(std::string_view name) {
    if (!numbers_.values.contains(name)) {
      const Value& weight = graph_.values[graph_.find(name)];
      keep({.name = weight.name,
            .number = weight.sparse != nullptr ? table_.weight(*weight.sparse)
                                               : table_.weight(*weight.initializer)});
    }
    return numbers_.values.at(name);
  }

  void add_node(const Node& node, ScopeId scope, uint32_t depth) {
    const onnx::NodeProto& proto = *node.proto;
    if (is_identity(node)) {
      Numbered same = value(proto.input(0));
      same.scope = scope;
      numbers_.values.emplace(proto.output(0), same);
      return;
    }

    const Origin& origin = numbers_.side.flat.origins.at(first_output(proto));
    const Number step = number_node(node, origin, scope, depth);
    const Number run = is_random(step) ? draw(step, depth, origin) : step;

    if (!shared_.lookups.empty() && shared_.source_count != 0) count_rows(node, step);

    std::vector<SizeKeys::Made> made;
    for (int i = 0; i < proto.output_size(); ++i) {
      if (proto.output(i).empty()) continue;
      Numbered output{.name = proto.output(i),
                      .node = &node,
                      .step = step,
                      .position = numbers_.values.size(),
                      .scope = scope};
      output.number = scope == kMainScope ? number_output(table_.output_of(run, i), output)
                                          : number_inner_output(table_.output_of(run, i), output);
      keep(output);
      numbers_.made.push_back(output.name);
      if (const Type* type = numbers_.type(output.name))
        made.push_back({.number = output.number, .type = type});
    }
    if (shared_.source_count == 0) note_lookup(node, step);

    keys_.meet(made);
    for (const auto& [number, type] : made)
      if (const auto key = keys_.key_of(*type)) shared_.sizes.try_emplace(*key, number);
  }

  Number number_node(const Node& node, const Origin& origin, ScopeId scope, uint32_t depth) {
    Ids operands;
    for (const std::string& input : node.proto->input())
      operands.push_back(input.empty() ? kNone : value(input).number);
    const size_t inputs = operands.size();

    // A flat model has its attributes in the order of their names.
    for (const onnx::AttributeProto& attribute : node.proto->attribute()) {
      if (attribute.has_t()) operands.push_back(table_.weight(attribute.t()));
      if (attribute.has_sparse_tensor()) operands.push_back(table_.weight(attribute.sparse_tensor()));
      for (const auto& tensor : attribute.tensors()) operands.push_back(table_.weight(tensor));
      for (const auto& tensor : attribute.sparse_tensors()) operands.push_back(table_.weight(tensor));
    }
    std::vector<ScopeId> inner_scopes;
    for (const Subgraph& subgraph : node.subgraphs) {
      inner_scopes.push_back(numbers_.scopes.size());
      numbers_.scopes.push_back({.parent = scope});
      operands.push_back(add_subgraph(subgraph.graph, inner_scopes.back(), depth + 1));
    }

    const Number step = table_.number(table_.define(form_of(*node.proto, origin), operands, inputs));
    const Number decider = node.is("If") && inputs == 1 ? operands.front() : step;
    for (size_t i = 0; i < inner_scopes.size(); ++i) {
      Operation guard{.kind = Kind::kGuard, .name = std::string(node.subgraphs[i].attribute)};
      numbers_.scopes[inner_scopes[i]].guard = table_.number(table_.define(std::move(guard), {decider}, i));
    }
    return step;
  }

  Number add_subgraph(const Graph& graph, ScopeId scope, uint32_t depth) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const Definition input = table_.define({.kind = Kind::kInput, .name = std::to_string(i)}, {}, depth);
      keep({.name = graph.values[graph.inputs[i]].name, .number = table_.number(input), .scope = scope});
    }
    for (const Node& node : graph.nodes) add_node(node, scope, depth);

    Ids outputs;
    for (const ValueId id : graph.outputs) outputs.push_back(value(graph.values[id].name).number);
    return table_.number(table_.define(form_of(graph), std::move(outputs), depth));
  }

  Number number_output(Definition definition, const Numbered& output) {
    const Type& type = *numbers_.type(output.name);
    const std::optional<TensorProto> constant = known_tensor(type);
    const std::optional<std::string> key = constant ? std::nullopt : keys_.key_of(type);
    Number size = kNone;
    if (constant) size = table_.weight(*constant);
    if (key && shared_.sizes.contains(*key)) size = shared_.sizes.at(*key);

    // Two choices among integers may have the same constants for operands, and only one be a whole lookup.
    if (constant && output.step >= shared_.source_count)
      if (const Number whole = undo_choice(output); whole != kNone) return whole;

    // The same node on the same inputs keeps its number, even if inference knows more on this side. But in a
    // subgraph little is known of sizes, so a twin from there says less than the expression does.
    if (const Number twin = table_.find(definition); twin != kNone)
      return size != kNone && shared_.inner_values.contains(twin) ? size : twin;

    const bool is_size = (constant || key) && !converts_piece(output);
    const Number number = is_size ? size : undo_division(definition, output);
    if (number == kNone) return table_.number(std::move(definition));
    table_.equate(definition, number);
    return number;
  }

  Number number_inner_output(Definition definition, const Numbered& output) {
    const Number twin = table_.find(definition);
    if (const std::optional<TensorProto> constant = known_tensor(numbers_.local_type(output.name))) {
      if (shared_.source_count == 0) shared_.inner_constants.insert(definition);
      if (twin == kNone || shared_.inner_constants.contains(definition)) return table_.weight(*constant);
    }
    if (twin != kNone) return twin;

    if (const Number whole = undo_division(definition, output); whole != kNone) {
      table_.equate(definition, whole);
      return whole;
    }
    return *shared_.inner_values.insert(table_.number(std::move(definition))).first;
  }

  /// Inference works out what becomes of a small piece of integers, but not of the whole weight. So where the
  /// source has no such node, it stays one, and the rules can find the piece behind it.
  bool converts_piece(const Numbered& output) {
    const Node& node = *output.node;
    if (shared_.source_count == 0 || node.inputs.empty() || node.inputs.front() == kNone) return false;
    if (!node.is("Transpose") && !node.is("Cast") && !node.is("Reshape")) return false;

    const Numbered& input = numbers_.input(output, 0);
    const bool is_stored = input.node == nullptr && numbers_.origin(input).is_weight;
    if (!is_stored && !converted_pieces_.contains(input.name)) return false;
    converted_pieces_.insert(output.name);
    return true;
  }

  /// The number of an output by the rules for weights that are sliced or divided, or kNone.
  Number undo_division(const Definition& definition, const Numbered& output) {
    const Step step(table_, definition.operands.front());
    Number whole = kNone;
    if (step.is("Concat")) whole = pieces_.concatenated(step);
    if (step.is("Reshape")) whole = pieces_.reshaped(step);
    if (step.is("Cast")) whole = pieces_.narrowed(step);
    if (step.is("QuantizeLinear")) whole = pieces_.requantized(step);
    if (whole == kNone) whole = sliced_weight(table_, step, definition.index);
    return note_parts(output, whole) != kNone ? whole : undo_choice(output);
  }

  /// The same by the rule for tables alone.
  Number undo_choice(const Numbered& output) {
    if (!may_end_choice(*output.node)) return kNone;

    const auto rows = rows_behind_.find(output.name);
    for (const Lookup& lookup : shared_.lookups) {
      if (rows == rows_behind_.end() || rows->second < lookup.rows) continue;
      const Number whole = note_parts(output, chosen_lookup(table_, pieces_, numbers_, output, lookup));
      if (whole != kNone) return whole;
    }
    return kNone;
  }

  /// So that the rule for tables is not tried on each product in a long chain of pieces.
  void count_rows(const Node& node, Number step) {
    int64_t rows = rows_looked_up(table_, Step(table_, step));
    if (may_end_choice(node) || node.op == "DequantizeLinear")
      for (const std::string& input : node.proto->input())
        if (const auto behind = input.empty() ? rows_behind_.end() : rows_behind_.find(value(input).name);
            behind != rows_behind_.end())
          rows += behind->second;
    if (rows > 0) rows_behind_[first_output(*node.proto)] = std::min<int64_t>(rows, INT32_MAX);
  }

  /// Ends a rule, which has given `whole` or kNone, and returns that.
  Number note_parts(const Numbered& output, Number whole) {
    pieces_.add_part(output.step);
    for (const Number part : pieces_.take_parts())
      if (whole != kNone) shared_.parts_of[part].push_back(whole);
    return whole;
  }

  void note_lookup(const Node& node, Number number) {
    const Step step(table_, number);
    const int64_t rows = rows_looked_up(table_, step);
    if (rows == 0) return;
    const Type* ids = numbers_.type(node.proto->input(1));
    const Type* result = numbers_.type(first_output(*node.proto));
    if (result != nullptr && known_tensor(*result)) return;

    shared_.lookups.push_back({.step = step,
                               .rows = rows,
                               .id_rank = rank_of(ids),
                               .element = result != nullptr ? result->element : 0,
                               .has_known_ids = ids != nullptr && known_tensor(*ids)});
  }

  [[nodiscard]] bool is_random(Number step) const {
    const Definition& node = table_[step];
    const std::string& op = node.operation->name;
    if (!node.operation->is("Dropout"))
      return op.starts_with("Random") || op.ends_with("Dropout") || op == "Bernoulli" ||
             op == "Multinomial" || op == "Sampling";

    if (node.index < 3) return false;
    const ViewId is_training = table_.view_of(node.operands[2]);
    return is_training == kNone || table_.views()[is_training].held != std::string(1, '\0');
  }

  /// Any way to pair the random nodes that are alike is sound, if it uses each once. Names suggest the right
  /// one, and the running order where they have changed.
  Number draw(Number step, uint32_t depth, const Origin& origin) {
    std::vector<std::string_view>& names = shared_.draws[{step, depth}];
    const auto numbered = [&](size_t ordinal) {
      return table_.number(
          table_.define({.kind = Kind::kDraw, .name = std::to_string(depth)}, {step}, ordinal));
    };
    if (shared_.source_count == 0) {
      names.push_back(origin.name);
      return numbered(names.size() - 1);
    }

    for (size_t ordinal = 0; ordinal < names.size(); ++ordinal)
      if (names[ordinal] == origin.name && drawn_.insert(numbered(ordinal)).second) return numbered(ordinal);
    for (size_t ordinal = 0;; ++ordinal)
      if (drawn_.insert(numbered(ordinal)).second) return numbered(ordinal);
  }

  Shared& shared_;
  NumberTable& table_;
  Numbers& numbers_;
  const Graph& graph_;
  SizeKeys keys_;
  Pieces pieces_;
  absl::flat_hash_set<Number> drawn_;
  absl::flat_hash_map<std::string_view, int64_t> rows_behind_;  // of the tables whose rows may reach a value
  absl::flat_hash_set<std::string_view> converted_pieces_;
};

}  // namespace

void number_values(NumberTable& table, Numbering& numbering) {
  Shared shared{.table = table, .parts_of = numbering.parts_of};
  Numberer(shared, numbering.source).run();
  shared.source_count = table.size();
  Numberer(shared, numbering.other).run();
}

}  // namespace onnxsplit::proof
