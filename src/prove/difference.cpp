// The numbers have decided that two values are not the same; this file only finds the words for why. From a
// pair that differs we walk back through both sides at once, for as long as they do the same thing to
// different operands. Where that ends lies a cause. Behind it the walk goes on, from the nearest tensors
// that have one name on both sides.
#include "prove/difference.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "base/messages.h"
#include "prove/node_form.h"
#include "shapes/inference.h"

namespace onnxsplit::proof {
namespace {

using Kind = Operation::Kind;

std::string describe_attribute(const Operation& operation, const std::string& name) {
  const std::optional<onnx::AttributeProto> found = decode_attribute(operation, name);
  if (!found) return "none";
  const onnx::AttributeProto& attribute = *found;

  constexpr size_t kLongestText = 40;
  switch (attribute.type()) {
    case onnx::AttributeProto::INT:
      return fmt::to_string(attribute.i());
    case onnx::AttributeProto::FLOAT:
      return fmt::to_string(attribute.f());
    case onnx::AttributeProto::STRING:
      return attribute.s().size() > kLongestText ? "a long text" : fmt::format("'{}'", attribute.s());
    case onnx::AttributeProto::INTS:
      return fmt::format("[{}]", fmt::join(attribute.ints(), ", "));
    default:
      return "another value";
  }
}

/// How a node differs from the source's, apart from the values that it reads; empty if it does not.
std::string compare_forms(const Definition& source, const Definition& other) {
  const Operation& theirs = *source.operation;
  const Operation& ours = *other.operation;
  if (ours.name != theirs.name) return "it is another op";
  if (ours.domain != theirs.domain)
    return fmt::format("its domain is '{}', not '{}'", ours.domain, theirs.domain);
  if (ours.opset != theirs.opset) return fmt::format("its opset is {}, not {}", ours.opset, theirs.opset);

  for (const Operation* operation : {&theirs, &ours}) {
    for (const auto& [name, value] : operation->attributes) {
      const Operation& against = operation == &ours ? theirs : ours;
      if (against.attributes.contains(name) && against.attributes.at(name) == value) continue;
      return fmt::format("for its attribute '{}' it has {}, where the source has {}", name,
                         describe_attribute(ours, name), describe_attribute(theirs, name));
    }
  }

  if (ours.outputs != theirs.outputs) return "it has another number of outputs, or leaves out others";
  if (ours.other_fields != theirs.other_fields)
    return "its overload differs, or the opset of its file, or a field that we do not know";
  const auto is_absent = [](Number number) { return number == kNone; };
  if (!std::ranges::equal(source.operands, other.operands, {}, is_absent, is_absent))
    return "it has another number of inputs, or leaves out others";
  return "";
}

class Search {
 public:
  Search(const NumberTable& table, WeightClasses& classes, const Numbering& numbering)
      : table_(table), classes_(classes), source_(numbering.source), other_(numbering.other) {}

  void run(const std::vector<NamePair>& pairs) {
    for (const auto& [theirs, ours] : pairs)
      follow({.theirs = source_.values.at(theirs), .ours = other_.values.at(ours)});
    if (pending_.empty()) return;

    examine_pending();
    if (causes_.empty())
      throw Fault(Verdict::kUndecided, {}, "an output differs for no cause that we can name");
    const Fault first = std::ranges::min_element(causes_, {}, &Cause::position)->fault;
    if (first.verdict != Verdict::kDifferent) throw Fault(first);

    // Names may mislead, so they add to the list and leave the verdict alone.
    for (size_t next = 0; next < causes_.size();) {  // the list grows
      resume_behind(causes_[next++].theirs);
      examine_pending();
    }
    throw all_differences();
  }

 private:
  /// A value that only a rule has made, such as a weight that is joined from pieces, has no name.
  struct Pair {
    Numbered theirs;
    Numbered ours;
    std::optional<Numbered> reader;  ///< on our side
    std::optional<Numbered> their_reader;
  };

  struct Cause {
    size_t position = 0;
    Numbered theirs;
    Fault fault;
  };

  void examine_pending() {
    while (!pending_.empty()) {
      const Pair pair = pending_.back();
      pending_.pop_back();
      examine(pair);
    }
  }

  Fault all_differences() {
    std::erase_if(causes_, [](const Cause& cause) { return cause.fault.verdict != Verdict::kDifferent; });
    std::ranges::stable_sort(causes_, {}, &Cause::position);

    Fault first = causes_.front().fault;
    std::set places = {std::tuple(first.file, first.node, first.weight)};
    for (const auto& [position, theirs, fault] : causes_)
      if (places.emplace(fault.file, fault.node, fault.weight).second) first.later.push_back(fault);
    return first;
  }

  void follow(const Pair& pair) {
    if (pair.theirs.number != pair.ours.number && seen_.insert({pair.theirs.number, pair.ours.number}).second)
      pending_.push_back(pair);
  }

  void blame(const Pair& pair, const Numbered& culprit, Fault fault) {
    // A weight lies in the layer of its reader.
    for (const auto& value : {std::optional(pair.theirs), pair.their_reader})
      if (value && !value->name.empty() && source_.origin(*value).function == nullptr)
        fault.source_names.emplace_back(source_.origin(*value).name);
    causes_.push_back({.position = culprit.position, .theirs = pair.theirs, .fault = std::move(fault)});
  }

  void blame(const Pair& pair, const Numbered& culprit, Verdict verdict, std::string text) {
    blame(pair, culprit, Fault(verdict, other_.origin(culprit), std::move(text)));
  }

  /// The two graphs part at a cause, so only names can tell where they meet again.
  void resume_behind(const Numbered& cause) {
    if (by_name_.empty())
      for (const std::string_view name : other_.made)
        if (const Numbered& value = other_.values.at(name); has_own_name(other_, value))
          by_name_.try_emplace(other_.origin(value).name, value);

    for (std::vector<Numbered> pending = {cause}; !pending.empty();) {
      const Numbered value = pending.back();
      pending.pop_back();
      if (value.node == nullptr || !passed_.insert(value.number).second) continue;

      for (const std::string& read : value.node->proto->input()) {
        if (read.empty()) continue;
        const Numbered& theirs = source_.values.at(read);
        if (other_.names.contains(theirs.number) || !has_own_name(source_, theirs)) continue;
        if (const auto ours = by_name_.find(source_.origin(theirs).name); ours != by_name_.end())
          follow({.theirs = theirs, .ours = ours->second});
        else
          pending.push_back(theirs);
      }
    }
  }

  /// Whether a node of the main graph makes it. Subgraphs and functions use their names again and again.
  static bool has_own_name(const Numbers& numbers, const Numbered& value) {
    return value.node != nullptr && value.scope == kMainScope && numbers.origin(value).function == nullptr;
  }

  void examine(const Pair& pair) {
    const auto& [theirs, ours, reader, their_reader] = pair;
    const bool is_copied = is_copy(pair);
    if (is_weight(source_, theirs) && is_weight(other_, ours) && !is_copied)
      return blame(pair, reader.value_or(ours), weight_fault(pair));
    if (is_size(source_, theirs) && is_size(other_, ours) && !is_copied) return blame_size(pair);
    if (source_.names.contains(ours.number) && !is_copied) return blame_edge(pair);

    // A rule has nothing to undo where both sides have the same node.
    const bool is_alike = theirs.node != nullptr && ours.node != nullptr &&
                          theirs.node->op == ours.node->op &&
                          theirs.node->inputs.size() == ours.node->inputs.size();
    const Number their_step = is_alike ? theirs.step : step_of(source_, theirs);
    const Number our_step = is_alike ? ours.step : step_of(other_, ours);
    if (their_step == kNone || our_step == kNone) return blame_stranger(pair);
    if (their_step == our_step) return blame_twin(pair);

    const Definition& their_node = table_[their_step];
    const Definition& our_node = table_[our_step];
    if (their_node.operation->name != our_node.operation->name) return blame_stranger(pair);
    if (const std::string how = compare_forms(their_node, our_node); !how.empty())
      return blame_node(pair, how);
    for (size_t i = 0; i < our_node.operands.size(); ++i) follow_operand(pair, their_step, our_step, i);
  }

  void follow_operand(const Pair& pair, Number their_step, Number our_step, size_t index) {
    const Number theirs = table_[their_step].operands[index];
    const Number ours = table_[our_step].operands[index];
    if (theirs == ours) return;
    if (index < table_[our_step].index)
      return follow({.theirs = input(source_, pair.theirs, their_step, index),
                     .ours = input(other_, pair.ours, our_step, index),
                     .reader = named(pair),
                     .their_reader = pair.theirs});

    const Definition& their_graph = table_[theirs];
    const Definition& our_graph = table_[ours];
    if (our_graph.operation->kind != Kind::kGraph)
      return blame_node(pair, "a tensor in its attributes, or a file that they name, has other values");
    if (their_graph.operation != our_graph.operation || their_graph.index != our_graph.index)
      return blame_node(pair, "its subgraph has other inputs or outputs");
    for (size_t i = 0; i < our_graph.operands.size(); ++i)
      follow({.theirs = any_value(source_, their_graph.operands[i], pair.theirs),
              .ours = any_value(other_, our_graph.operands[i], pair.ours),
              .reader = named(pair),
              .their_reader = pair.theirs});
  }

  [[nodiscard]] Numbered input(const Numbers& numbers, const Numbered& value, Number step,
                               size_t index) const {
    if (value.node != nullptr && value.step == step)
      return numbers.values.at(value.node->proto->input(static_cast<int>(index)));
    return any_value(numbers, table_[step].operands[index], value);
  }

  static Numbered any_value(const Numbers& numbers, Number number, const Numbered& reader) {
    const auto name = numbers.names.find(number);
    return name != numbers.names.end() ? numbers.values.at(name->second)
                                       : Numbered{.number = number, .position = reader.position};
  }

  /// The node behind a value, or the one that a rule has put in its place; kNone for an input or a weight.
  [[nodiscard]] Number step_of(const Numbers& numbers, const Numbered& value) const {
    const Definition& definition = table_[value.number];
    if (is_size(numbers, value) || definition.operation->kind != Kind::kOutput) return value.step;
    const Number run = definition.operands.front();
    return table_[run].operation->kind == Kind::kDraw ? table_[run].operands.front() : run;
  }

  /// Our value if it has a name, and else its reader.
  static Numbered named(const Pair& pair) { return pair.ours.name.empty() ? *pair.reader : pair.ours; }

  [[nodiscard]] bool is_weight(const Numbers& numbers, const Numbered& value) const {
    const Kind kind = table_[value.number].operation->kind;
    return (kind == Kind::kWeight || kind == Kind::kSparse) &&
           (value.node == nullptr || !is_size(numbers, value));
  }

  static bool is_size(const Numbers& numbers, const Numbered& value) {
    const Type* type = numbers.type(value.name);
    return type != nullptr && known_integers(*type);
  }

  /// Whether our node looks like a copy of theirs, by its op and what it reads. Merging keeps one of
  /// several equal constants, so those may have other names.
  [[nodiscard]] bool is_copy(const Pair& pair) const {
    if (pair.theirs.node == nullptr || pair.ours.node == nullptr) return false;
    const Origin& theirs = source_.origin(pair.theirs);
    const Origin& ours = other_.origin(pair.ours);
    if (theirs.name != ours.name || theirs.node->op_type() != ours.node->op_type() ||
        theirs.node->input_size() != ours.node->input_size())
      return false;

    for (int index = 0; index < ours.node->input_size(); ++index) {
      if (theirs.node->input(index) == ours.node->input(index)) continue;
      if (!pair.theirs.node->has_input(index) || !pair.ours.node->has_input(index) ||
          source_.input(pair.theirs, index).number != other_.input(pair.ours, index).number)
        return false;
    }
    return true;
  }

  static std::string words(const Numbers& numbers, const Numbered& value) {
    return value.name.empty() ? "what is joined from pieces" : describe(numbers.origin(value));
  }

  void blame_node(const Pair& pair, const std::string& how) {
    const Numbered culprit = named(pair);
    blame(pair, culprit, Verdict::kDifferent,
          fmt::format("{} differs from {}: {}", words(other_, culprit), words(source_, pair.theirs), how));
  }

  void blame_twin(const Pair& pair) {
    const Ids& run = table_[pair.ours.number].operands;
    blame_node(pair, !run.empty() && table_[run.front()].operation->kind == Kind::kDraw
                         ? "it is random, and so a copy of it gives other values"
                         : "another of its outputs is read");
  }

  void blame_edge(const Pair& pair) {
    const bool has_names = pair.reader && !pair.ours.name.empty() && !pair.theirs.name.empty();
    if (!has_names || other_.origin(pair.ours).name == source_.origin(pair.theirs).name)
      return blame_stranger(pair);
    blame(pair, *pair.reader, Verdict::kDifferent,
          fmt::format("{} reads '{}' where the source reads '{}'", words(other_, *pair.reader),
                      other_.origin(pair.ours).name, source_.origin(pair.theirs).name));
  }

  void blame_size(const Pair& pair) {
    const auto spelt = [](const Numbers& numbers, const Numbered& value) {
      const Type& type = *numbers.type(value.name);
      return fmt::format("{}{} {}", element_name(type.element), to_text(*type.shape),
                         to_text(*known_integers(type)));
    };
    const std::string text =
        fmt::format("the size '{}', from {}, is {}, where the source's '{}' is {}",
                    other_.origin(pair.ours).name, words(other_, pair.ours), spelt(other_, pair.ours),
                    source_.origin(pair.theirs).name, spelt(source_, pair.theirs));
    blame(pair, pair.ours, fault_unless_folded(pair, pair.ours, text));
  }

  [[nodiscard]] Fault fault_unless_folded(const Pair& pair, const Numbered& culprit,
                                          const std::string& text) const {
    const Origin& place = other_.origin(culprit);
    if (!is_folded_on_trust(pair)) return {Verdict::kDifferent, place, text};
    return {Verdict::kUndecided, place,
            text + "; they are equal if the inputs' sizes are as their names say"};
  }

  /// Whether ours differs from theirs only in constants that ordinary inference, which believes the names of
  /// sizes, finds there too.
  [[nodiscard]] bool is_folded_on_trust(const Pair& pair) const {
    const Type* ours = other_.type(pair.ours.name);
    const Type* theirs = source_.type(pair.theirs.name);
    const std::optional<Shape> found = ours != nullptr ? known_integers(*ours) : std::nullopt;
    if (!found || theirs == nullptr) return false;

    const Model& model = source_.side.flat.model;
    if (!trusted_) trusted_ = infer_shapes(model);
    const Type& trusted = trusted_->types[model.graph.find(pair.theirs.name)];
    const std::optional<Shape> believed = known_integers(trusted);
    if (!believed || trusted.element != ours->element || trusted.shape != ours->shape) return false;

    const Shape proven = known_integers(*theirs).value_or(Shape(found->size()));
    for (size_t i = 0; i < found->size(); ++i)
      if ((*found)[i] != ((*found)[i].constant() ? (*believed)[i] : proven[i])) return false;
    return *found != proven;
  }

  /// Two values that are made in different ways. If ours may be theirs worked out, we cannot tell.
  void blame_stranger(const Pair& pair) {
    const auto& [theirs, ours, reader, their_reader] = pair;
    const bool is_new = !source_.names.contains(ours.number);
    const bool may_be_folded = is_new && theirs.node != nullptr && !is_size(source_, theirs) &&
                               (is_weight(other_, ours) || is_size(other_, ours)) &&
                               rests_on_sizes(theirs.number);
    const Numbered culprit = named(pair);
    const std::string text =
        fmt::format("{} stands in the place of {}", words(other_, ours), words(source_, theirs));
    if (may_be_folded)
      return blame(pair, culprit, Verdict::kUndecided, text + ", whose value we cannot work out");
    blame(pair, culprit, fault_unless_folded(pair, culprit, text));
  }

  /// Whether a value follows from weights and the shapes of tensors alone.
  [[nodiscard]] bool rests_on_sizes(Number start) const {
    absl::flat_hash_set<Number> seen = {start, kNone};
    for (std::vector<Number> pending = {start}; !pending.empty();) {
      const Definition& definition = table_[pending.back()];
      pending.pop_back();
      const Operation& operation = *definition.operation;
      if (operation.kind == Kind::kDraw || (operation.kind == Kind::kInput && definition.index == 0))
        return false;
      if (operation.is("Shape") || operation.is("Size")) continue;
      for (const Number operand : definition.operands)
        if (seen.insert(operand).second) pending.push_back(operand);
    }
    return true;
  }

  /// For a weight that is joined from pieces, the piece that has the first wrong byte, if that has a name.
  [[nodiscard]] std::optional<Numbered> wrong_piece(const Pair& pair) const {
    const WeightViews& views = table_.views();
    const ViewId theirs = table_.view_of(pair.theirs.number);
    const ViewId ours = table_.view_of(pair.ours.number);
    if (theirs == kNone || ours == kNone || views[ours].kind != View::Kind::kJoined ||
        views[ours].bytes != views[theirs].bytes)
      return std::nullopt;

    const View& whole = views[ours];
    uint64_t column = classes_.first_difference(theirs, ours).value_or(0) % (whole.bytes / whole.rows);
    auto part = whole.parts.begin();
    while (column >= views[*part].bytes / whole.rows) column -= views[*part++].bytes / whole.rows;
    for (const auto& [number, name] : other_.names)
      if (table_.view_of(number) == *part) return other_.values.at(name);
    return std::nullopt;
  }

  [[nodiscard]] Fault weight_fault(const Pair& pair) const {
    Origin place = other_.origin(named(pair));
    std::string text = words(other_, pair.ours);
    if (const std::optional<Numbered> piece = wrong_piece(pair)) {
      place = other_.origin(*piece);
      text = fmt::format("{}, as a piece of a divided weight,", describe(place));
    } else if (pair.reader && !pair.ours.name.empty()) {
      text += fmt::format(", which {} reads,", describe_node(*other_.origin(*pair.reader).node));
    }

    Fault fault(
        Verdict::kDifferent, place,
        fmt::format("{} differs from {}{}", text, words(source_, pair.theirs), how_weights_differ(pair)));
    if (pair.reader) fault.node = Fault(Verdict::kDifferent, other_.origin(*pair.reader), "").node;
    return fault;
  }

  [[nodiscard]] std::string how_weights_differ(const Pair& pair) const {
    const ViewId their_id = table_.view_of(pair.theirs.number);
    const ViewId our_id = table_.view_of(pair.ours.number);
    if (their_id == kNone || our_id == kNone) return "";

    const View& theirs = table_.views()[their_id];
    const View& ours = table_.views()[our_id];
    if (theirs.element != ours.element || theirs.dims != ours.dims)
      return fmt::format(": it is {}[{}], not {}[{}]", element_name(ours.element), fmt::join(ours.dims, ", "),
                         element_name(theirs.element), fmt::join(theirs.dims, ", "));
    if (const auto twin = source_.names.find(pair.ours.number); twin != source_.names.end())
      return fmt::format(": it has the values of '{}'", source_.side.flat.origins.at(twin->second).name);
    if (ours.element == TensorProto::STRING) return "";
    return fmt::format(", first at byte {}", classes_.first_difference(their_id, our_id).value_or(0));
  }

  const NumberTable& table_;
  WeightClasses& classes_;
  const Numbers& source_;
  const Numbers& other_;
  std::vector<Pair> pending_;
  absl::flat_hash_set<std::pair<Number, Number>> seen_;
  std::vector<Cause> causes_;
  absl::flat_hash_map<std::string_view, Numbered> by_name_;  // our values, by their names in the files
  absl::flat_hash_set<Number> passed_;                       // by `resume_behind`
  mutable std::optional<Inference> trusted_;
};

}  // namespace

void require_equal(const NumberTable& table, WeightClasses& classes, const Numbering& numbering,
                   const std::vector<NamePair>& pairs) {
  Search(table, classes, numbering).run(pairs);
}

}  // namespace onnxsplit::proof
