// A model that was exported for one batch has that batch built in, at places that inference passes over while
// the size is a symbol:
//
//   h: float[n, 4, 8]      flat = Reshape(h, [1, 32])      sum = Add(h, table[1, 4, 8])
//
// With a number for the symbol, it finds them. But a free axis need not take every size: a U-Net wants a
// multiple of 32, and a table of positions has an end. So we try a range of sizes, and call the axis fixed
// unless two of them work. A size of 1 does not count, since it broadcasts against anything.
#include "cut/free_sizes.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/messages.h"
#include "cut/misfits.h"

namespace onnxsplit {
namespace {

/// Small sizes, powers of two, those plus one, and sizes with many divisors.
constexpr auto kTrialSizes =
    std::to_array<int64_t>({2, 3, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 33, 65, 129, 257, 3360, 6720});
constexpr int64_t kHugeSize = 1 << 14;

/// The shapes that a Reshape takes and gives, where both are known.
struct ReshapeSides {
  Shape input;
  Shape output;
};

std::optional<ReshapeSides> sides_of(const Node& node, const Inference& shapes) {
  if (!node.is("Reshape") || !node.has_input(0) || node.outputs[0] == kNone) return std::nullopt;
  const std::optional<Shape>& input = shapes.types[node.inputs[0]].shape;
  const std::optional<Shape>& output = shapes.types[node.outputs[0]].shape;
  if (!input || !output) return std::nullopt;
  return ReshapeSides{.input = *input, .output = *output};
}

/// Inference compares the counts only if no size is a symbol, but those that both sides have cancel.
bool counts_differ(ReshapeSides sides) {
  Shape rest;
  for (const Dim& size : sides.output) {
    const auto same = std::ranges::find(sides.input, size);
    if (same == sides.input.end() || size.constant())
      rest.push_back(size);
    else
      sides.input.erase(same);
  }
  return (product(sides.input) - product(rest)).constant().value_or(0) != 0;
}

/// Whether the count that goes in grows with a symbol, and the one that comes out is a number.
bool fixes_count(const ReshapeSides& sides, const std::string& symbol) {
  const Dim count = product(sides.input);
  return product(sides.output).constant() && count.newest_symbol() == 0 &&
         symbols_in(count).contains(symbol) &&
         substitute(count, [](const Dim&) { return Dim(kHugeSize); }) != product(sides.output);
}

/// Whether a batch that the source passed on keeps its old size, so that a -1 takes up the symbol. Such a
/// Reshape runs, but [n, 4, 8] as [1, 4*n, 8] mixes the samples.
bool fixes_axis(const ReshapeSides& now, const ReshapeSides& old, const std::string& symbol) {
  const auto [taken, given] = std::ranges::mismatch(now.input, now.output);
  if (taken == now.input.end() || given == now.output.end() || old.input.size() != now.input.size())
    return false;
  const bool is_batch = taken == now.input.begin() || *given == 1;
  return is_batch && symbols_in(*taken).contains(symbol) && given->constant() &&
         *given == old.input[taken - now.input.begin()] && std::ranges::count(now.output, *taken) == 0;
}

/// Such a Resize may run, and drop all samples but one.
bool resizes_batch(const Node& node, const Inference& shapes, const std::string& symbol) {
  if (!node.is("Resize") || !node.has_input(0) || node.outputs[0] == kNone) return false;
  const Shape taken = shapes.types[node.inputs[0]].shape.value_or(Shape());
  const Shape given = shapes.types[node.outputs[0]].shape.value_or(Shape());
  return taken.size() > 2 && given.size() > 2 && symbols_in(taken[0]).contains(symbol) && given[0].constant();
}

class SizeTrials {
 public:
  SizeTrials(const Model& part, const Inference& before, const Inference& after)
      : part_(part), before_(before), after_(after) {}

  /// A node that cannot run with these shapes, and why. Empty if none is found.
  [[nodiscard]] std::string find_obstacle(const Inference& shapes) const {
    if (std::string misfit = find_misfit(part_.graph, shapes); !misfit.empty()) return misfit;
    for (const Node& node : part_.graph.nodes)
      if (const auto sides = sides_of(node, shapes); sides && counts_differ(*sides))
        return describe_reshape(node, *sides);
    return find_inner_obstacle(part_.graph, shapes);
  }

  /// Why a symbol of an input can have only one size. Empty if it can have more.
  [[nodiscard]] std::string why_fixed(ValueId input, const std::string& symbol) const {
    for (const Node& node : part_.graph.nodes) {
      const auto now = sides_of(node, after_);
      const auto old = sides_of(node, before_);
      if (now && (fixes_count(*now, symbol) || (old && fixes_axis(*now, *old, symbol))))
        return describe_reshape(node, *now);
      if (resizes_batch(node, after_, symbol))
        return describe_node(*node.proto) + " has a fixed batch in its sizes";
    }

    DimSizes sizes = sizes_in_source(input);
    std::vector<int64_t> trials(kTrialSizes.begin(), kTrialSizes.end());
    if (const auto old = sizes.find(symbol); old != sizes.end()) {
      // Two axes may have to grow together, as those of a square do.
      DimSizes doubled = sizes;
      for (auto& [name, size] : doubled) size = std::max<int64_t>(2 * size, 2);
      if (old->second > 1 && try_sizes(doubled).empty()) return "";
      trials.insert(trials.begin(), {old->second, 2 * old->second, old->second / 2, 3 * old->second});
    }

    std::set<int64_t> working;
    std::string reason;
    for (const int64_t size : trials) {
      if (size < 2 || working.contains(size)) continue;
      sizes[symbol] = size;
      const std::string obstacle = try_sizes(sizes);
      if (obstacle.empty()) working.insert(size);
      if (working.size() == 2) return "";
      if (reason.empty() && !obstacle.empty()) reason = fmt::format("at {}, {}", size, obstacle);
    }
    return reason;
  }

 private:
  static std::string describe_reshape(const Node& node, const ReshapeSides& sides) {
    return fmt::format("{} would turn {} into {}", describe_node(*node.proto), to_text(sides.input),
                       to_text(sides.output));
  }

  /// Inference notes why it gave up on a Reshape in a function or a loop. A branch may never be taken.
  [[nodiscard]] std::string find_inner_obstacle(const Graph& graph, const Inference& shapes) const {
    std::string obstacle;
    for (const Node& node : graph.nodes) {
      const auto reason = shapes.reasons.find(node.proto);
      if (node.is("Reshape") && reason != shapes.reasons.end() && !before_.reasons.contains(node.proto))
        return fmt::format("{} is invalid: {}", describe_node(*node.proto), reason->second);

      if (node.callee != kNone) obstacle = find_inner_obstacle(part_.functions[node.callee].body, shapes);
      if (const Subgraph* body = node.subgraph("body")) obstacle = find_inner_obstacle(body->graph, shapes);
      if (!obstacle.empty()) break;
    }
    return obstacle;
  }

  /// Those of an input's symbols that stand for an axis which the source fixes.
  [[nodiscard]] DimSizes sizes_in_source(ValueId input) const {
    const Shape now = after_.types[input].shape.value_or(Shape());
    const Shape old = before_.types[input].shape.value_or(Shape());
    DimSizes sizes;
    for (size_t axis = 0; axis < now.size() && now.size() == old.size(); ++axis)
      if (old[axis].constant() && symbols_in(now[axis]).contains(now[axis].text()))
        sizes.try_emplace(now[axis].text(), *old[axis].constant());
    return sizes;
  }

  [[nodiscard]] std::string try_sizes(const DimSizes& sizes) const {
    try {
      return find_obstacle(infer_shapes(part_, {.dims = sizes}));
    } catch (const PlanError&) {
      return "another axis would be negative";
    }
  }

  const Model& part_;
  const Inference& before_;
  const Inference& after_;
};

}  // namespace

void require_fitting_sizes(const Model& part, const std::vector<ValueId>& inputs, const Inference& before,
                           const Inference& after) {
  const SizeTrials trials(part, before, after);
  if (const std::string obstacle = trials.find_obstacle(after); !obstacle.empty())
    fail<PlanError>("with the types that were given, {}; change those", obstacle);

  std::set<std::string> tried;
  for (const ValueId id : inputs) {
    for (const Dim& size : after.types[id].shape.value_or(Shape())) {
      for (const std::string& symbol : symbols_in(size)) {
        const std::string reason = tried.insert(symbol).second ? trials.why_fixed(id, symbol) : "";
        if (!reason.empty())
          fail<PlanError>(
              "the part fixes the size '{}' of '{}': {}; give that axis the size that the model has there",
              symbol, part.graph.name(id), reason);
      }
    }
  }
}

}  // namespace onnxsplit
