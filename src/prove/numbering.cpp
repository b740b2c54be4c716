// A value's number follows from its op, its attributes and the numbers of its inputs; a weight's from its
// type, dims and bytes. So a copied or renamed node gets the number of its original, and two models whose
// outputs get the same numbers are the same. Four kinds of value need more:
//
//   an input of a subgraph   is known by its position and its depth, so that its name does not matter;
//   a random node            gets a number that no other node of its side has;
//   a size                   gets the number of the first tensor with the same expressions for its elements;
//   what is computed from parts of a weight gets the number of the same computation on the whole.
#include "prove/numbering.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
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

constexpr auto kOpsOfOneType =
    std::to_array({"Add", "Sub", "Mul", "Div", "Min", "Max", "Concat", "Equal", "Less", "Greater"});

/// What the source leaves for the other side to find.
struct Shared {
  NumberTable& table;
  absl::flat_hash_map<std::string, Number> sizes;  // by key
  absl::flat_hash_map<std::string, size_t> signatures;
  /// The names of the source's random nodes, by the number and the depth that they have in common.
  absl::flat_hash_map<std::pair<Number, uint32_t>, std::vector<std::string_view>> draws;
  std::vector<Lookup> lookups;
  absl::flat_hash_set<Number> inner_values;  // those first met in a subgraph
  size_t source_count = 0;  // the numbers below it are the source's; 0 while that is being numbered
};

std::optional<size_t> rank_of(const Type* type) {
  return type != nullptr && type->shape ? std::optional(type->shape->size()) : std::nullopt;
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
    for (const Node& node : graph_.nodes) add_node(node, 0);

    for (const auto* ports : {&numbers_.side.outputs, &numbers_.side.defaults})
      for (const Port& port : *ports) value(port.value);
  }

  [[nodiscard]] std::vector<std::string_view> unbacked() const {
    std::vector<std::string_view> names;
    for (const auto& [name, number] : unknown_)
      if (number >= shared_.source_count && !pieces_.contains(number) && table_.view_of(number) == kNone)
        names.push_back(name);
    return names;
  }

 private:
  void keep(Numbered numbered) {
    numbered.position = numbers_.values.size();
    const Type* type = numbers_.type(numbered.name);
    if (const auto rank = rank_of(type)) pieces_.note_rank(numbered.number, *rank);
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

  void add_node(const Node& node, uint32_t depth) {
    const onnx::NodeProto& proto = *node.proto;
    if (is_identity(node)) {
      const Numbered same = value(proto.input(0));
      numbers_.values.emplace(proto.output(0), same);
      return;
    }

    const Origin& origin = numbers_.side.flat.origins.at(first_output(proto));
    const Number step = table_.number(define_node(node, origin, depth));
    const Number run = is_random(step) ? draw(step, depth, origin) : step;

    std::vector<SizeKeys::Made> made;
    bool gives_only_sizes = true;
    for (int i = 0; i < proto.output_size(); ++i) {
      if (proto.output(i).empty()) continue;
      const Type* type = numbers_.type(proto.output(i));
      Numbered output{.name = proto.output(i), .node = &node, .step = step};
      gives_only_sizes &= number_output(table_.output_of(run, i), type, output);
      keep(output);
      if (type != nullptr) made.push_back({.number = output.number, .type = type});
    }
    if (shared_.source_count == 0) note_lookup(node, step);

    keys_.meet(made);
    for (const auto& [number, type] : made)
      if (const auto key = keys_.key_of(*type)) shared_.sizes.try_emplace(*key, number);
    if (shared_.source_count == 0 || step < shared_.source_count) return;

    // A node that the source lacks might fail, even if nothing but its shape is used, or nothing at all.
    if (gives_only_sizes && !may_fail(node)) return;
    for (const std::string& output : proto.output())
      if (!output.empty()) unknown_.emplace_back(output, gives_only_sizes ? step : value(output).number);
  }

  Definition define_node(const Node& node, const Origin& origin, uint32_t depth) {
    Ids operands;
    for (const std::string& input : node.proto->input())
      operands.push_back(input.empty() ? kNone : value(input).number);
    while (!operands.empty() && operands.back() == kNone) operands.pop_back();
    const size_t inputs = operands.size();

    // A flat model has its attributes in the order of their names.
    for (const onnx::AttributeProto& attribute : node.proto->attribute()) {
      if (attribute.has_t()) operands.push_back(table_.weight(attribute.t()));
      if (attribute.has_sparse_tensor()) operands.push_back(table_.weight(attribute.sparse_tensor()));
      for (const auto& tensor : attribute.tensors()) operands.push_back(table_.weight(tensor));
      for (const auto& tensor : attribute.sparse_tensors()) operands.push_back(table_.weight(tensor));
    }
    for (const Subgraph& subgraph : node.subgraphs)
      operands.push_back(add_subgraph(subgraph.graph, depth + 1));
    return table_.define(form_of(*node.proto, origin), std::move(operands), inputs);
  }

  Number add_subgraph(const Graph& graph, uint32_t depth) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const Definition input = table_.define({.kind = Kind::kInput, .name = std::to_string(i)}, {}, depth);
      keep({.name = graph.values[graph.inputs[i]].name, .number = table_.number(input)});
    }
    for (const Node& node : graph.nodes) add_node(node, depth);

    Ids outputs;
    for (const ValueId id : graph.outputs) outputs.push_back(value(graph.values[id].name).number);
    return table_.number(table_.define(form_of(graph), std::move(outputs), depth));
  }

  /// Returns whether the output is a size: a small tensor of integers that are all known.
  bool number_output(Definition definition, const Type* type, Numbered& output) {
    std::optional<TensorProto> constant = type != nullptr ? known_constant(*type) : std::nullopt;
    if (const auto inner = numbers_.facts.inner_constants.find(output.name);
        inner != numbers_.facts.inner_constants.end())
      constant = inner->second;
    const std::optional<std::string> key = type != nullptr && !constant ? keys_.key_of(*type) : std::nullopt;

    // The same node on the same inputs keeps its number, even if inference knows more on this side.
    const Number twin = table_.find(definition);
    Number known = kNone;
    if (constant) known = table_.weight(*constant);
    if (key && shared_.sizes.contains(*key)) known = shared_.sizes.at(*key);

    if (twin != kNone) {
      // In a subgraph nothing is known of sizes, so a twin from there says less than the expression does.
      output.number = known != kNone && shared_.inner_values.contains(twin) ? known : twin;
    } else {
      output.number = constant || key ? known : undo_division(definition);
      if (output.number != kNone) {
        table_.equate(definition, output.number);
      } else {
        output.number = table_.number(std::move(definition));
        if (type == nullptr) shared_.inner_values.insert(output.number);
      }
    }

    return constant || key;
  }

  /// The number of an output by the rules for weights that are sliced or divided, or kNone.
  Number undo_division(const Definition& output) {
    const Step step(table_, output.operands.front());
    if (step.is("Concat")) return pieces_.concatenated(step);
    if (step.is("Reshape")) return pieces_.reshaped(step);
    if (const Number same = step.is("Cast") ? pieces_.narrowed(step) : kNone; same != kNone) return same;
    if (!step.is("Where") && !step.is("Mul") && !step.is("Cast")) {
      const Number slice = sliced_weight(table_, step, output.index);
      if (slice != kNone) pieces_.note_slice(slice, step);
      return slice;
    }
    if (shared_.source_count == 0) return kNone;

    for (const Lookup& lookup : shared_.lookups)
      if (const Number whole = chosen_lookup(table_, pieces_, step, lookup); whole != kNone) return whole;
    return kNone;
  }

  void note_lookup(const Node& node, Number number) {
    const Step step(table_, number);
    if (!is_lookup(table_, step)) return;
    const Type* ids = numbers_.type(node.proto->input(1));
    const Type* result = numbers_.type(first_output(*node.proto));
    if (result != nullptr && known_constant(*result)) return;

    shared_.lookups.push_back({.step = step,
                               .id_rank = rank_of(ids),
                               .element = result != nullptr ? result->element : 0,
                               .has_known_ids = ids != nullptr && known_constant(*ids)});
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

  /// For a node that gives sizes. Inference finds most that are invalid, but not these.
  [[nodiscard]] bool may_fail(const Node& node) const {
    std::vector<const Type*> types;
    for (const std::string& input : node.proto->input())
      if (const Type* type = numbers_.type(input)) types.push_back(type);

    const auto is_other_type = [&](const Type* type) { return type->element != types.front()->element; };
    const bool has_one_type = std::ranges::any_of(kOpsOfOneType, [&](const char* op) { return node.is(op); });
    if (has_one_type && std::ranges::any_of(types, is_other_type)) return true;
    if (!node.is("Div") || types.size() != 2) return node.is("Mod");

    const auto may_be_zero = [](const Dim& dim) {
      return !surely_at_most(1, dim) && !surely_at_most(dim, -1);
    };
    return std::ranges::any_of(known_integers(*types[1]).value_or(Shape(1)), may_be_zero);
  }

  Shared& shared_;
  NumberTable& table_;
  Numbers& numbers_;
  const Graph& graph_;
  SizeKeys keys_;
  Pieces pieces_;
  absl::flat_hash_set<Number> drawn_;

  std::vector<std::pair<std::string_view, Number>> unknown_;
};

}  // namespace

const Type* Numbers::type(std::string_view name) const {
  const ValueId id = side.flat.model.graph.find(name);
  return id == kNone ? nullptr : &facts.types[id];
}

void number_values(NumberTable& table, Numbering& numbering) {
  Shared shared{.table = table};
  Numberer(shared, numbering.source).run();
  shared.source_count = table.size();

  Numberer other(shared, numbering.other);
  other.run();
  numbering.unbacked = other.unbacked();
}

}  // namespace onnxsplit::proof
