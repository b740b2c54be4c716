// The source says where the layers are. Each tensor that leaves one is sought in the copy, and the copy's
// layer is what its own graph needs to get from the twins of earlier layers to those of this one. So the copy
// needs no layers of its own, and whatever has no twin is computed again where it is read.
#include "verify/layer_pairs.h"

#include <algorithm>

#include "base/messages.h"
#include "base/sorted.h"
#include "verify/twins.h"

namespace onnxsplit {
namespace {

/// A tensor that a later layer reads, or an output of the model.
struct Border {
  ValueId value = kNone;
  std::optional<Twin> twin;
};

struct Section {
  std::string name;
  std::vector<Border> borders;
};

/// By value: it depends on more than the sizes of the inputs. Static shards have the others as constants.
std::vector<bool> find_data_values(const Model& model) {
  std::vector<bool> follows_data(model.graph.values.size());
  for (const ValueId id : model.graph.inputs) follows_data[id] = model.is_input(id);
  for (const Node& node : model.graph.nodes) {
    if (only_measures(node) || std::ranges::none_of(node.reads, [&](ValueId id) { return follows_data[id]; }))
      continue;
    for (const ValueId output : node.outputs)
      if (output != kNone) follows_data[output] = true;
  }
  return follows_data;
}

class LayerPairing {
 public:
  LayerPairing(const ModelAnalysis& source, const ModelAnalysis& copy, LayerStart start)
      : source_(source),
        copy_(copy),
        graph_(source.model.graph),
        start_(start),
        given_by_source_(graph_.values.size()) {}

  std::vector<LayerPair> pair(const Observer& observer) {
    divide_source();
    find_borders();

    std::vector<LayerPair> pairs;
    std::vector<std::string> unpaired;
    const std::vector<bool> follows_data = find_data_values(source_.model);
    Section joined;
    for (size_t index = 0; index < sections_.size(); ++index) {
      const Section& section = sections_[index];
      if (section.borders.empty()) continue;
      if (joined.borders.empty()) joined.name = section.name;
      joined.borders.insert(joined.borders.end(), section.borders.begin(), section.borders.end());

      bool is_closed =
          std::ranges::any_of(section.borders, [&](const Border& border) { return is_compared(border); });
      for (const Border& border : section.borders) {
        if (border.twin || !carries_signal(border.value) || !follows_data[border.value]) continue;
        unpaired.push_back(graph_.name(border.value));
        is_closed &= first_reader_[border.value] != index + 1;
      }
      if (!is_closed && index != last_section_) continue;

      if (joined.name != section.name) joined.name += " to " + section.name;
      pairs.push_back(cut(std::exchange(joined, {})));
    }

    if (!unpaired.empty())
      warn(observer,
           fmt::format(
               "{} could not be paired with {} of the other side, so the layers on either side count as one",
               list_names(unpaired, 3), unpaired.size() == 1 ? "a tensor" : "tensors"));
    return pairs;
  }

 private:
  /// With no layers, each product with weights starts one.
  void divide_source() {
    std::vector<uint32_t> of_steps = source_.sections_of_steps();
    if (source_.layers.list.empty()) {
      for (const StepId step : source_.timeline.order) {
        const onnx::NodeProto& node = *source_.node_of(step).proto;
        if (sections_.empty() || source_.flow.steps[step].reads_matrix)
          sections_.push_back({.name = node.name().empty() ? node.output(0) : node.name()});
        of_steps[step] = sections_.size() - 1;
      }
      if (sections_.empty()) sections_.push_back({.name = "head"});
    } else {
      for (size_t index = 0; index < source_.timeline.sections.size(); ++index)
        sections_.push_back({.name = source_.section_name(index)});
    }

    // Unlike in a split, a DequantizeLinear stays with its QuantizeLinear, so that borders are floats.
    section_of_.assign(graph_.nodes.size(), kNone);
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.op == "DequantizeLinear" && node.has_input(0) &&
          std::ranges::count_if(node.reads, [&](ValueId read) { return source_.flow.varies[read]; }) == 1)
        section_of_[id] = made_in(node.inputs.front());
      if (const StepId step = source_.flow.step_of[id]; step != kNone && section_of_[id] == kNone)
        section_of_[id] = of_steps[step];
    }
  }

  /// kNone for an input, and for what each reader computes for itself.
  [[nodiscard]] uint32_t made_in(ValueId id) const {
    return graph_.values[id].producer == kNone ? kNone : section_of_[graph_.values[id].producer];
  }

  void find_borders() {
    first_reader_.assign(graph_.values.size(), kNone);
    for (NodeId id = 0; id < graph_.nodes.size(); ++id)
      for (const ValueId read : graph_.nodes[id].reads)
        if (made_in(read) < section_of_[id])
          first_reader_[read] = std::min(first_reader_[read], section_of_[id]);

    const TwinFinder twins(graph_, copy_.model.graph);
    for (ValueId id = 0; id < graph_.values.size(); ++id) {
      const bool is_output = graph_.values[id].output != nullptr;
      if (first_reader_[id] == kNone && !is_output) continue;
      const size_t section = std::min<size_t>(made_in(id), sections_.size() - 1);
      sections_[section].borders.push_back(
          {.value = id, .twin = is_output ? output_twin(id, twins) : usable(id, twins.find(id))});
      last_section_ = std::max(last_section_, section);
    }
  }

  [[nodiscard]] Twin output_twin(ValueId id, const TwinFinder& twins) const {
    const ValueId own = copy_.model.graph.find(graph_.values[id].name);
    if (own == kNone || copy_.model.graph.values[own].output == nullptr)
      fail<PlanError>(
          "{} does not give '{}', which is an output of the source; was it made from another model?",
          copy_.model.path().string(), graph_.name(id));
    return {.computed = twins.find(id)->computed, .read = {own}};
  }

  /// A name may have gone to another tensor. And a size that the copy knows must stay known to its readers.
  [[nodiscard]] std::optional<Twin> usable(ValueId id, std::optional<Twin> twin) const {
    if (!twin || !copy_.flow.varies[twin->computed] || copy_.model.is_input(twin->computed))
      return std::nullopt;
    const Type& theirs = source_.shapes.types[id];
    const Type& ours = copy_.shapes.types[twin->read.front()];
    const auto may_be_equal = [](const Dim& a, const Dim& b) {
      return !a.constant() || !b.constant() || a == b;
    };
    const bool has_same_kind =
        theirs.element == ours.element || (is_real(theirs.element) && is_real(ours.element)) ||
        theirs.element == TensorProto::UNDEFINED || ours.element == TensorProto::UNDEFINED;
    const bool has_same_shape =
        !theirs.shape || !ours.shape || std::ranges::equal(*theirs.shape, *ours.shape, may_be_equal);
    return has_same_kind && has_same_shape && !known_tensor(ours) ? twin : std::nullopt;
  }

  /// Sizes, ids and masks of bools have no noise to measure.
  [[nodiscard]] bool carries_signal(ValueId id) const {
    const Type& type = source_.shapes.types[id];
    const bool is_quantized = is_integer(type.element) && element_bits(type.element) <= 16;
    return (is_real(type.element) || is_quantized || type.element == TensorProto::UNDEFINED) &&
           !type.contents;
  }

  [[nodiscard]] bool is_compared(const Border& border) const {
    return border.twin && (carries_signal(border.value) || graph_.values[border.value].output != nullptr);
  }

  static void collect(const ModelAnalysis& analysis, const std::function<bool(ValueId)>& is_given,
                      Shard& part) {
    sort_unique(part.outputs);
    const Collector collector(
        analysis, [&](ValueId id, NodeId) { return analysis.model.is_input(id) || is_given(id); }, part);
    sort_unique(part.inputs);
    sort_unique(part.nodes);
    sort_unique(part.initializers);
  }

  LayerPair cut(const Section& section) {
    const Graph& other = copy_.model.graph;
    LayerPair pair{.name = section.name};
    for (const Border& border : section.borders) {
      pair.source.outputs.push_back(border.value);
      for (const ValueId read : border.twin ? border.twin->read : Ids()) {
        pair.copy.outputs.push_back(read);
        if (is_compared(border)) pair.compared.push_back(names_of(border, read));
      }
    }

    collect(source_, [&](ValueId id) { return given_by_source_[id]; }, pair.source);
    collect(copy_, [&](ValueId id) { return given_by_copy_.contains(id); }, pair.copy);
    for (const ValueId id : pair.copy.inputs) {
      const auto given = given_by_copy_.find(id);
      pair.fed[other.name(id)] = given != given_by_copy_.end()
                                     ? given->second
                                     : TwinNames{.source = other.name(id), .copy = other.name(id)};
    }
    for (const Border& border : section.borders) offer(border);
    return pair;
  }

  [[nodiscard]] TwinNames names_of(const Border& border, ValueId read) const {
    return {.source = graph_.name(border.value), .copy = copy_.model.graph.name(read)};
  }

  /// Lets later layers start at a border. To quantize its floats once more changes nothing.
  void offer(const Border& border) {
    given_by_source_[border.value] = true;
    if (!border.twin) return;
    given_by_copy_.try_emplace(border.twin->computed, names_of(border, border.twin->read.front()));
    if (start_ == LayerStart::kBeforeQuantizing) return;
    for (const ValueId read : border.twin->read) given_by_copy_[read] = names_of(border, read);
  }

  const ModelAnalysis& source_;
  const ModelAnalysis& copy_;
  const Graph& graph_;
  LayerStart start_;
  std::vector<Section> sections_;
  size_t last_section_ = 0;                                // that has a border
  std::vector<uint32_t> section_of_;                       // by node
  std::vector<uint32_t> first_reader_;                     // by value: the first later section that reads it
  std::vector<bool> given_by_source_;                      // by value: a layer that is cut already gives it
  absl::flat_hash_map<ValueId, TwinNames> given_by_copy_;  // likewise
};

}  // namespace

std::vector<LayerPair> pair_layers(const ModelAnalysis& source, const ModelAnalysis& copy, LayerStart start,
                                   const Observer& observer) {
  return LayerPairing(source, copy, start).pair(observer);
}

}  // namespace onnxsplit
