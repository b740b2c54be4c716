#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/inspect.h"

namespace onnxsplit::cli {
namespace {

void print_tensors(std::string_view title, const std::vector<Tensor>& tensors, bool shows_all) {
  const size_t shown = shows_all || tensors.size() <= 8 ? tensors.size() : 6;
  print_line(title, Style::kBold);
  for (size_t i = 0; i < shown; ++i)
    print_line(fmt::format("  {}  {}", tensors[i].name, describe_type(tensors[i])));
  if (shown < tensors.size())
    print_line(fmt::format("  and {} more (-v lists them)", tensors.size() - shown), Style::kDim);
}

void print_layer(const LayerSummary& layer) {
  if (layer.nodes > 0)
    print_line(fmt::format("  {:<32} {:>9} {:>6} nodes", layer.name, describe_size(layer.weight_bytes),
                           layer.nodes));
}

void print_inspection(const Inspection& model, bool shows_all) {
  print_line(fmt::format("{}: {} nodes, {} of weights", model.source, model.nodes,
                         describe_size(model.weight_bytes)),
             Style::kBold);
  print_tensors("Inputs", model.inputs, shows_all);
  print_tensors("Outputs", model.outputs, shows_all);
  if (model.blocks.empty())
    print_line("No layers were found; cuts will fall where the least data crosses", Style::kBold);
  for (const BlockSummary& block : model.blocks) {
    print_line(fmt::format("Block {}: {} layer{}, found by {}", block.name, block.layers.size(),
                           block.layers.size() == 1 ? "" : "s", model.found_by),
               Style::kBold);
    std::ranges::for_each(block.layers, print_layer);
  }
  if (model.embeddings.nodes + model.head.nodes > 0) print_line("Outside the layers", Style::kBold);
  print_layer(model.embeddings);
  print_layer(model.head);
  if (!model.notes.empty()) print_line("Passed over", Style::kBold);
  for (const std::string& note : model.notes) print_line("  " + note);
}

}  // namespace

Command inspect_command(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("inspect", "Show a model's inputs, outputs, blocks of layers and their sizes");
  const auto model = std::make_shared<std::string>();
  const auto settings = std::make_shared<Settings>();
  add_model(command, *model);
  add_layer_flags(command, *settings);
  const auto run = [model, settings](const Mode& mode) {
    const Inspection inspection = inspect(*model, *settings, make_observer());
    if (mode.json)
      print_verbatim(to_json(inspection));
    else
      print_inspection(inspection, mode.verbose);
    return kDone;
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
