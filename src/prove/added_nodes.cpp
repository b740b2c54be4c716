// Equal numbers show that the outputs are equal if both sides run to their end. But any node may fail, even
// one whose result is not used. So each node of the other side needs one of three reasons why it cannot:
//
//   the source runs the same node on the same values, whenever this one runs;
//   a rule has taken it for a part of such a node;
//   it does arithmetic on a few sizes, in a way that is valid whatever they are.
//
// "Whenever" matters: a node that the source guards with an If or a Loop may not be moved out of it.
#include "prove/added_nodes.h"

#include <algorithm>
#include <array>

#include "base/messages.h"
#include "prove/step.h"

namespace onnxsplit::proof {
namespace {

/// Whether these are valid depends on the shapes of their inputs alone. A Where's first input aside, all have
/// one element type.
constexpr auto kElementwiseOps = std::to_array<std::string_view>(
    {"Abs",  "Add",         "And", "Cast", "Concat", "Equal", "Greater", "GreaterOrEqual",
     "Less", "LessOrEqual", "Max", "Min",  "Mul",    "Neg",   "Not",     "Or",
     "Sub",  "Where",       "Xor", "Div",  "Mod"});

/// For these it also depends on the values of each input but the first.
constexpr auto kRearrangingOps = std::to_array<std::string_view>(
    {"Expand", "Flatten", "Gather", "ReduceProd", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"});

bool is_one_of(const Node& node, const auto& ops) {
  return node.is_standard && std::ranges::count(ops, node.op) > 0;
}

/// A product of four such sizes still fits.
constexpr int64_t kLargeSize = 1 << 15;

/// Inference works with whole numbers of any length, and a runtime wraps around.
bool has_known_elements(const Type& type) {
  const auto is_known = [](const Element& element) {
    return element.number || substitute(element.value, [](const Dim&) { return Dim(kLargeSize); }).is_known();
  };
  return type.contents && type.static_count() == std::ssize(*type.contents) &&
         std::ranges::all_of(*type.contents, is_known);
}

bool is_never_zero(const Type& divisor) {
  return std::ranges::all_of(known_integers(divisor).value_or(Shape(1)), [](const Dim& dim) {
    return surely_at_most(1, dim) || surely_at_most(dim, -1);
  });
}

/// Inference gives no elements for a node that it finds invalid, and with static shapes it can always tell.
bool is_safe_arithmetic(const Numbers& numbers, const Numbered& value) {
  const Node& node = *value.node;
  if (node.is("Shape") || node.is("Size")) return true;

  std::vector<const Type*> inputs;
  for (const std::string& name : node.proto->input())
    if (!name.empty()) inputs.push_back(&numbers.local_type(name));
  const auto is_static = [](const Type* type) { return type->static_count().has_value(); };
  if (inputs.empty() || !std::ranges::all_of(inputs, is_static) ||
      !has_known_elements(numbers.local_type(value.name)))
    return false;

  const auto is_constant = [](const Type* type) { return known_tensor(*type).has_value(); };
  if (node.is("Range")) return std::ranges::all_of(inputs, is_constant);
  const auto is_valid_list = [&](const Type* type) {
    const bool is_list = type->shape->size() == 1 && (!node.is("Slice") || type->static_count() == 1);
    return is_constant(type) && (is_list || node.is("Gather"));
  };
  if (is_one_of(node, kRearrangingOps)) return std::all_of(inputs.begin() + 1, inputs.end(), is_valid_list);
  if ((node.is("Div") || node.is("Mod")) && !is_never_zero(*inputs.back())) return false;

  const auto has_last_type = [&](const Type* type) { return type->element == inputs.back()->element; };
  return is_one_of(node, kElementwiseOps) &&
         std::all_of(inputs.begin() + (node.is("Where") ? 1 : 0), inputs.end(), has_last_type);
}

class SourceRuns {
 public:
  SourceRuns(const NumberTable& table, const Numbering& numbering) : table_(table), numbering_(numbering) {
    for (const std::string_view name : numbering.source.made) {
      const Numbered& value = numbering.source.values.at(name);
      note(value.step, value.scope);
      note(value.number, value.scope);
    }
  }

  [[nodiscard]] bool has_anywhere(Number step) const { return scopes_.contains(step); }

  /// Whether the source runs this node, or one that it is a part of, whenever the other side's scope runs.
  [[nodiscard]] bool covers(Number step, ScopeId ours, int depth = kMaxWeightDepth) const {
    if (runs(step, ours)) return true;
    const auto wholes = numbering_.parts_of.find(step);
    if (wholes == numbering_.parts_of.end() || depth == 0) return false;

    return std::ranges::any_of(wholes->second, [&](Number whole) {
      if (table_.view_of(whole) != kNone || runs(whole, ours)) return true;
      const std::optional<Step> maker = Step::behind(table_, whole);
      return maker && maker->number() != step && covers(maker->number(), ours, depth - 1);
    });
  }

 private:
  void note(Number number, ScopeId scope) {
    Ids& scopes = scopes_[number];
    if (scopes.empty() || scopes.back() != scope) scopes.push_back(scope);
  }

  [[nodiscard]] bool runs(Number number, ScopeId ours) const {
    const auto found = scopes_.find(number);
    return found != scopes_.end() && std::ranges::any_of(found->second, [&](ScopeId theirs) {
             return numbering_.implies(ours, theirs);
           });
  }

  const NumberTable& table_;
  const Numbering& numbering_;
  absl::flat_hash_map<Number, Ids> scopes_;  // by node or value: where the source has it
};

}  // namespace

void require_no_added_risk(const NumberTable& table, const Numbering& numbering) {
  const SourceRuns source(table, numbering);
  for (const std::string_view name : numbering.other.made) {
    const Numbered& value = numbering.other.values.at(name);
    if (source.covers(value.step, value.scope) || is_safe_arithmetic(numbering.other, value)) continue;

    const Origin& origin = numbering.other.origin(value);
    const char* why = source.has_anywhere(value.step)
                          ? "may run where the source skips it, and may fail there"
                          : "changes no output, but it is not in the source and may fail";
    throw Fault(Verdict::kUndecided, origin, fmt::format("{} {}", describe(origin), why));
  }
}

}  // namespace onnxsplit::proof
