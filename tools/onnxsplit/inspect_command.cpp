#include <algorithm>

#include "commands.h"
#include "console.h"
#include "cut_table.h"
#include "flags.h"
#include "onnxsplit/inspect.h"
#include "onnxsplit/split.h"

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

void print_layers(const Inspection& model) {
  size_t width = 32;
  for (const BlockSummary& block : model.blocks)
    for (const LayerSummary& layer : block.layers) width = std::max(width, layer.name.size());
  const auto print_layer = [&](const LayerSummary& layer) {
    if (layer.nodes > 0)
      print_line(fmt::format("  {:<{}} {:>9} {:>6} {}", layer.name, width, describe_size(layer.weight_bytes),
                             layer.nodes, layer.nodes == 1 ? "node" : "nodes"));
  };

  if (model.blocks.empty())
    print_line("No layers were found; cuts will fall where the least data crosses", Style::kBold);
  for (const BlockSummary& block : model.blocks) {
    print_line(fmt::format("Block {}: {}, found by {}", block.name, counted(block.layers.size(), "layer"),
                           model.found_by),
               Style::kBold);
    std::ranges::for_each(block.layers, print_layer);
  }

  if (model.embeddings.nodes + model.head.nodes > 0) print_line("Outside the layers", Style::kBold);
  print_layer(model.embeddings);
  print_layer(model.head);
}

void print_inspection(const Inspection& model, bool shows_all) {
  print_line(fmt::format("{}: {}, {} of weights", model.source, counted(model.nodes, "node"),
                         describe_size(model.weight_bytes)),
             Style::kBold);
  print_tensors("Inputs", model.inputs, shows_all);
  print_tensors("Outputs", model.outputs, shows_all);
  print_line("Ops", Style::kBold);
  print_line("  " + describe_ops(model.ops));
  print_layers(model);
  if (!model.notes.empty()) print_line("Passed over", Style::kBold);
  for (const std::string& note : model.notes) print_line("  " + note);
}

void print_costs(const Inspection& model, bool shows_all) {
  if (!model.workload) return;
  print_line(fmt::format("The whole model takes {} and {} of memory", describe_flops(model.flops),
                         describe_size(model.peak_bytes)),
             Style::kBold);
  for (const auto& [name, size] : *model.workload) print_line(fmt::format("  at {}={}", name, size));
  if (model.cuts) print_cuts(model, shows_all);
}

}  // namespace

Command inspect_command(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("inspect", "Show a model's inputs, outputs, blocks of layers and their sizes");
  const auto model = std::make_shared<fs::path>();
  const auto settings = std::make_shared<Settings>();
  const auto options = std::make_shared<InspectOptions>();
  add_model(command, *model);
  add_layer_flags(command, *settings);
  command.add_flag("--cuts", options->cuts,
                   "Show the best places to cut, with what crosses and what comes before; -v lists all");
  add_dims(command, options->workload, "Count flops and memory at these sizes; repeatable", "--workload");
  command.add_flag("--recompute", settings->recompute,
                   "Leave out of what crosses all that split --recompute does");

  const auto run = [model, settings, options](const Mode& mode) {
    const Inspection inspection = inspect(*model, *settings, make_observer(), *options);
    if (mode.json) {
      print_verbatim(to_json(inspection));
    } else {
      print_inspection(inspection, mode.verbose);
      print_costs(inspection, mode.verbose);
    }
    return kDone;
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
