// We first find, for each weight that is too large, the smallest pieces that all its readers can work with.
// Only if each of them fits is the model changed.
#include "rewrite/divide.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/messages.h"
#include "rewrite/divide_products.h"
#include "rewrite/divide_readers.h"
#include "rewrite/divide_tables.h"
#include "rewrite/row_numbers.h"

namespace onnxsplit {
namespace {

/// The most bytes that a tensor may have.
class TensorLimits {
 public:
  explicit TensorLimits(const Settings& settings)
      : settings_(settings),
        for_all_(std::min(settings.max_tensor_size.value_or(UINT64_MAX),
                          settings.max_file_size.value_or(UINT64_MAX))) {}

  [[nodiscard]] uint64_t for_all() const { return for_all_; }
  [[nodiscard]] uint64_t of(const std::string& weight) const {
    const auto own = settings_.divided.find(weight);
    return own == settings_.divided.end() ? for_all_ : std::min(for_all_, own->second);
  }
  [[nodiscard]] Room beside(const std::string& weight) const {
    Room room{.for_each = for_all_, .for_all = settings_.max_file_size.value_or(UINT64_MAX)};
    if (const auto own = settings_.divided.find(weight); own != settings_.divided.end())
      room.for_all = std::min(room.for_all, own->second);
    return room;
  }
  [[nodiscard]] std::string limit_option(uint64_t bytes) const {
    return option(settings_.max_tensor_size == for_all_ ? "max-tensor-size" : "max-file-size", bytes);
  }

 private:
  const Settings& settings_;
  uint64_t for_all_;
};

/// A weight that is larger than its limit.
struct LargeWeight {
  std::string name;
  uint64_t bytes = 0;
  uint64_t smallest_piece = 0;
  std::string why_not_smaller;
};

template <class Holder>
uint64_t largest_tensor(const Holder& holder) {
  uint64_t largest = 0;
  for_each_tensor(holder,
                  [&](const TensorProto& tensor) { largest = std::max(largest, tensor_bytes(tensor)); });
  return largest;
}

/// The bytes of a value's initializer, or of the largest tensor inside the node that makes it.
uint64_t stored_bytes(const Graph& graph, const Value& value) {
  if (value.initializer != nullptr) return tensor_bytes(*value.initializer);
  if (value.sparse != nullptr) return largest_tensor(*value.sparse);
  return value.producer == kNone ? 0 : largest_tensor(*graph.nodes[value.producer].proto);
}

/// Empty if no reader needs the value whole.
std::string why_whole(const Model& model, const WeightReaders& readers, ValueId id) {
  const Value& value = model.graph.values[id];
  const NodeId reader = readers.whole_reader[id];
  if (value.output != nullptr && value.producer == kNone) return "it is an output of the model";
  if (reader == kNone && value.output == nullptr) return "";

  if (value.producer != kNone && (reader == kNone || stored_tensor(model, id) == nullptr))
    return fmt::format("it lies inside {}", describe_node(*model.graph.nodes[value.producer].proto));
  const std::string node = describe_node(*model.graph.nodes[reader].proto);
  if (model.is_input(id))
    return fmt::format("it is also an input, which callers may feed to {} ({} makes it a constant)", node,
                       option("fix-defaults", "true"));
  if (const std::string unknown = unknown_attribute(model.graph.nodes[reader]); !unknown.empty())
    return fmt::format("{} needs it whole, as its attribute '{}' may change how it reads it", node, unknown);
  return fmt::format("{} needs it whole", node);
}

/// Fills in how far each of these weights can be divided.
void find_smallest_pieces(const Model& model, const WeightReaders& readers,
                          std::map<ValueId, LargeWeight>& large) {
  for (const DivisibleNode& node : readers.divisible) {
    for (const DividedWeight& read : node.weights) {
      const auto weight = large.find(read.id);
      if (weight == large.end()) continue;
      const uint64_t bytes = read.bytes_in(finest_piece(node.division.spacing));
      if (bytes <= weight->second.smallest_piece) continue;

      weight->second.smallest_piece = bytes;
      weight->second.why_not_smaller = fmt::format("{} needs pieces of {} bytes or more",
                                                   describe_node(*model.graph.nodes[node.id].proto), bytes);
    }
  }

  for (auto& [id, weight] : large) {
    std::string why = why_whole(model, readers, id);
    if (why.empty()) continue;
    weight.smallest_piece = weight.bytes;
    weight.why_not_smaller = std::move(why);
  }
}

void require_divisible(std::vector<LargeWeight> weights, const TensorLimits& limits) {
  std::erase_if(weights,
                [&](const LargeWeight& weight) { return weight.smallest_piece <= limits.of(weight.name); });
  if (weights.empty()) return;

  const LargeWeight& worst = *std::ranges::max_element(weights, {}, &LargeWeight::smallest_piece);
  const std::string obstacle = fmt::format("the weight '{}' takes {} bytes, and cannot be divided to fit: {}",
                                           worst.name, worst.bytes, worst.why_not_smaller);
  if (worst.smallest_piece <= limits.for_all()) throw CannotDivide(obstacle);
  fail<PlanError>("{}; the smallest limit that works is {}", obstacle,
                  limits.limit_option(worst.smallest_piece));
}

std::vector<LargeWeight> large_in_functions(const Model& model, const TensorLimits& limits) {
  std::vector<LargeWeight> weights;
  for (const onnx::FunctionProto& function : model.proto->functions())
    if (const uint64_t bytes = largest_tensor(function); bytes > limits.of(function.name()))
      weights.push_back({.name = function.name(),
                         .bytes = bytes,
                         .smallest_piece = bytes,
                         .why_not_smaller = "it lies inside the function of that name"});
  return weights;
}

}  // namespace

DividedModel divide_weights(Model& model, const Settings& settings, const Observer& observer) {
  const TensorLimits limits(settings);
  if (limits.for_all() == UINT64_MAX && settings.divided.empty()) return {};

  std::map<ValueId, LargeWeight> large;
  for (ValueId id = 0; id < model.graph.values.size(); ++id)
    if (const uint64_t bytes = stored_bytes(model.graph, model.graph.values[id]);
        bytes > limits.of(model.graph.name(id)))
      large[id] = {.name = model.graph.name(id), .bytes = bytes};
  std::vector<LargeWeight> all = large_in_functions(model, limits);
  if (large.empty() && all.empty()) return {};

  const Inference shapes = infer_shapes(model, {.dims = settings.dims});
  const WeightReaders readers = find_weight_readers(model, shapes);
  find_smallest_pieces(model, readers, large);
  for (const auto& [id, weight] : large) all.push_back(weight);
  require_divisible(std::move(all), limits);

  PieceWriter writer(model, shapes);
  std::vector<std::string> tables_for_cpu;
  for (const DivisibleNode& node : readers.divisible) {
    int64_t longest = node.division.spacing.length;
    for (const DividedWeight& read : node.weights)
      if (const auto found = large.find(read.id); found != large.end())
        longest = std::min(longest, read.positions_in(limits.of(found->second.name)));
    if (longest == node.division.spacing.length) continue;

    const std::vector<int64_t> bounds = piece_bounds(node.division.spacing, longest);
    const std::string weight = model.graph.name(node.weights.front().id);
    Division division = node.division;
    division.room = limits.beside(weight);
    if (division.output_axis) {
      divide_product(writer, node.id, division, bounds);
    } else {
      divide_table(writer, node.id, division, bounds);
      if (needs_int64_arithmetic(writer.typed(node.id), division)) tables_for_cpu.push_back(weight);
    }
    explain(observer,
            fmt::format("{} reads '{}' in {} pieces", describe_node(*model.graph.nodes[node.id].proto),
                        weight, bounds.size() - 1));
  }

  DividedModel divided = writer.commit();
  divided.tables_for_cpu = std::move(tables_for_cpu);
  return divided;
}

void warn_of_tables_for_cpu(const DividedModel& divided, const Observer& observer) {
  if (divided.tables_for_cpu.empty()) return;
  warn(observer,
       fmt::format(
           "the pieces of {} are chosen in int64, which WebGPU leaves to the CPU and onnxruntime-web may "
           "get wrong; raise the limit, or feed the ids as int32",
           list_names(divided.tables_for_cpu, 3)));
}

}  // namespace onnxsplit
