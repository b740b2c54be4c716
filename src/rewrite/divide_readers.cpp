// A node can be divided if a rule says how, and each input that the rule divides leads back to stored tensors
// through nodes that only convert or rearrange them. Whatever else a node reads, it needs whole.
#include "rewrite/divide_readers.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "rewrite/divide_tables.h"
#include "rewrite/qdq_groups.h"
#include "rewrite/tensor_slices.h"

namespace onnxsplit {
namespace {

/// Exporters put a few conversions between a weight and its reader. This bounds the walk in any other graph.
constexpr int kMaxConversions = 16;

int64_t bits_per_position(const DividedWeight& weight) {
  const auto& dims = weight.tensor->dims();
  return std::accumulate(dims.begin(), dims.begin() + static_cast<int>(weight.axis),
                         stride_bits(*weight.tensor, weight.axis), std::multiplies());
}

/// Follows the divided inputs of one node back to their weights.
class WeightWalk {
 public:
  WeightWalk(const Model& model, const Inference& shapes, NodeId id, Division division)
      : model_(model), shapes_(shapes), found_{.id = id, .division = std::move(division)} {}

  bool run() {
    return follow(model_.graph.nodes[found_.id], found_.division.inputs, {}) &&
           std::ranges::all_of(found_.division.followers, [&](const Follower& follower) {
             return follow(model_.graph.nodes[follower.id], follower.inputs, {});
           });
  }

  [[nodiscard]] const DivisibleNode& found() const { return found_; }
  [[nodiscard]] const std::vector<ValueId>& read_whole() const { return read_whole_; }

 private:
  /// `scale` relates the positions of `node` to those of the node that is divided.
  bool follow(const Node& node, const DividedInputs& inputs, const DividedWeight& scale) {
    for (size_t input = 0; input < node.inputs.size(); ++input)
      if (node.inputs[input] != kNone && std::ranges::count(inputs, input, &DividedInput::input) == 0)
        read_whole_.push_back(node.inputs[input]);

    return std::ranges::all_of(inputs, [&](const DividedInput& input) {
      return input.input < node.inputs.size() && follow({.id = node.inputs[input.input],
                                                         .axis = input.axis,
                                                         .times = scale.times * input.times,
                                                         .per = scale.per * input.per});
    });
  }

  bool follow(DividedWeight value) {
    if (value.id == kNone || value.times < 1 || value.per < 1) return false;
    const std::vector<int64_t> dims = static_dims(shapes_.types[value.id]);
    const int64_t length = ((found_.division.spacing.length * value.times) + value.per - 1) / value.per;
    if (value.axis >= dims.size() || dims[value.axis] != length) return false;

    value.tensor = stored_tensor(model_, value.id);
    if (value.tensor != nullptr) return add_weight(value, length);

    const NodeId producer = model_.graph.values[value.id].producer;
    if (producer == kNone || ++conversions_ > kMaxConversions) return false;
    const Node& node = model_.graph.nodes[producer];
    const auto inputs = inputs_along({.model = model_, .shapes = shapes_, .node = node}, value.axis);
    return inputs && follow(node, *inputs, value);
  }

  /// A piece must start at a whole block of the weight, and at a whole byte.
  bool add_weight(const DividedWeight& weight, int64_t length) {
    const int64_t to_fill_bytes = 8 / std::gcd(stride_bits(*weight.tensor, weight.axis), 8);
    const AxisRange first{.axis = weight.axis, .end = std::min(to_fill_bytes, length)};
    if (!can_slice(*model_.weights, *weight.tensor, first)) return false;

    const int64_t unit = weight.per * to_fill_bytes;
    int64_t& multiple = found_.division.spacing.multiple;
    multiple = std::lcm(multiple, unit / std::gcd(unit, weight.times));
    found_.weights.push_back(weight);
    return true;
  }

  const Model& model_;
  const Inference& shapes_;
  DivisibleNode found_;
  std::vector<ValueId> read_whole_;
  int conversions_ = 0;
};

std::optional<WeightWalk> first_division(const Model& model, const Inference& shapes, const QdqGroups& groups,
                                         NodeId id) {
  const TypedNode node{.model = model, .shapes = shapes, .node = model.graph.nodes[id]};
  std::vector<Division> divisions = product_divisions(node);
  if (const auto lookup = lookup_division(node); lookup && type_for_choosing(node.output_type().element) != 0)
    divisions.push_back(*lookup);

  for (Division& division : divisions) {
    if (std::optional<Division> quantized = groups.complete(node, division))
      if (WeightWalk walk(model, shapes, id, std::move(*quantized)); walk.run()) return walk;
    if (WeightWalk walk(model, shapes, id, std::move(division)); walk.run()) return walk;
  }
  return std::nullopt;
}

/// Gives the readers of a tied weight the strictest of their spacings, so that they can share its pieces.
void agree_on_spacings(std::vector<DivisibleNode>& nodes) {
  std::map<std::tuple<ValueId, size_t, int64_t>, Spacing> strictest;
  const auto shared_by = [&](const DivisibleNode& node) -> Spacing& {
    const DividedWeight& weight = node.weights.front();
    const Spacing& own = node.division.spacing;
    return strictest.try_emplace({weight.id, weight.axis, own.length}, own).first->second;
  };

  for (const DivisibleNode& node : nodes) {
    Spacing& shared = shared_by(node);
    shared.multiple = std::lcm(shared.multiple, node.division.spacing.multiple);
    shared.shortest = std::max(shared.shortest, node.division.spacing.shortest);
  }
  for (DivisibleNode& node : nodes) node.division.spacing = shared_by(node);
}

}  // namespace

uint64_t DividedWeight::bytes_in(int64_t positions) const {
  const uint64_t own_positions = ((positions * times) + per - 1) / per;
  return ((own_positions * bits_per_position(*this)) + 7) / 8;
}

int64_t DividedWeight::positions_in(uint64_t bytes) const {
  return static_cast<int64_t>(bytes * 8 / bits_per_position(*this)) * per / times;
}

WeightReaders find_weight_readers(const Model& model, const Inference& shapes) {
  const Graph& graph = model.graph;
  WeightReaders readers{.whole_reader = std::vector<NodeId>(graph.values.size(), kNone)};
  const QdqGroups groups(model, shapes);
  const auto is_needed = [&](ValueId id) {
    return id != kNone && (readers.whole_reader[id] != kNone || graph.values[id].output != nullptr);
  };

  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (std::ranges::none_of(node.outputs, is_needed)) continue;

    if (const std::optional<WeightWalk> walk = first_division(model, shapes, groups, id)) {
      readers.divisible.push_back(walk->found());
      for (const ValueId read : walk->read_whole()) readers.whole_reader[read] = id;
      continue;
    }

    // A conversion is not to blame, but the node that needs its result whole.
    const bool converts = inputs_along({.model = model, .shapes = shapes, .node = node}, 0).has_value();
    const NodeId behind = converts ? readers.whole_reader[node.outputs.front()] : kNone;
    for (const ValueId read : node.reads) readers.whole_reader[read] = behind != kNone ? behind : id;
  }

  std::ranges::reverse(readers.divisible);
  agree_on_spacings(readers.divisible);
  return readers;
}

}  // namespace onnxsplit
