#include "prove/differences_by_layer.h"

#include "analysis/model_analysis.h"

namespace onnxsplit::proof {
namespace {

/// By value: the section of the step that makes it. For a weight, and what else no step makes, that of its
/// first reader.
std::vector<uint32_t> sections_of_values(const ModelAnalysis& analysis) {
  const Graph& graph = analysis.model.graph;
  const std::vector<uint32_t> of_steps = analysis.sections_of_steps();
  std::vector<uint32_t> sections(graph.values.size(), kNone);
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const StepId step = analysis.flow.step_of[id];
    uint32_t section = step == kNone ? kNone : of_steps[step];
    for (const ValueId output : graph.nodes[id].outputs) {
      if (output == kNone) continue;
      if (step == kNone)
        section = std::min(section, sections[output]);
      else
        sections[output] = section;
    }
    for (const ValueId read : graph.nodes[id].reads) sections[read] = std::min(sections[read], section);
  }
  return sections;
}

}  // namespace

std::vector<ModelDifference> differences_by_layer(const Model& source, const Fault& first) {
  const ModelAnalysis analysis = analyze_model(source, {}, {});
  const std::vector<uint32_t> sections = sections_of_values(analysis);
  const auto describe = [&](const Fault& fault) {
    ModelDifference difference{
        .file = fault.file, .node = fault.node, .weight = fault.weight, .fault = fault.text};
    for (const std::string& name : fault.source_names)
      if (const ValueId id = source.graph.find(name);
          id != kNone && sections[id] != kNone && difference.layer.empty())
        difference.layer = analysis.section_name(sections[id]);
    return difference;
  };

  std::vector<ModelDifference> differences = {describe(first)};
  std::ranges::transform(first.later, std::back_inserter(differences), describe);
  return differences;
}

}  // namespace onnxsplit::proof
