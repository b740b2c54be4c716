#include <fmt/format.h>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/extract.h"
#include "weight_flags.h"

namespace onnxsplit::cli {
namespace {

void print_edges(std::string_view kind, const std::vector<Tensor>& tensors, bool shows_all) {
  constexpr size_t kMaxShownEdges = 8;
  const size_t shown = shows_all ? tensors.size() : std::min(tensors.size(), kMaxShownEdges);
  for (size_t i = 0; i < shown; ++i)
    print_line(fmt::format("{:<7} {}  {}", kind, tensors[i].name, describe_type(tensors[i])));
  if (shown < tensors.size())
    print_line(fmt::format("{:<7} and {} more (-v lists them)", "", tensors.size() - shown), Style::kDim);
}

}  // namespace

void tell_written(const WrittenModel& model, const std::string& path, const Mode& mode) {
  if (mode.json) return print_verbatim(to_json(model));
  if (mode.quiet) return;

  print_edges("input", model.inputs, mode.verbose);
  print_edges("output", model.outputs, mode.verbose);
  print_line(
      fmt::format("Wrote {}: {}, {}", path, counted(model.nodes, "node"), describe_size(model.file_bytes)),
      Style::kBold);
}

Command extract_command(CLI::App& app) {
  struct Flags {
    fs::path model;
    fs::path output;
    ExtractOptions options;
  };
  CLI::App& command = *app.add_subcommand("extract", "Write a part of a model as a model of its own");
  const auto flags = std::make_shared<Flags>();
  ExtractOptions& options = flags->options;

  add_model(command, flags->model);
  add_path(command, "-o,--output", flags->output, "The file to write")->required()->type_name("OUT.onnx");
  command
      .add_option("--from", options.from,
                  "Start at a tensor, at a node's outputs or at what enters a module; repeatable, or a,b,c")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command
      .add_option(
          "--to", options.to,
          "End at a tensor, at a node's outputs or at what leaves a module. Default: the model's outputs")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_renames(command, options.renames);
  add_layer_flags(command, options.settings);
  add_dims(command, options.settings.dims, "Give a symbolic dimension a size; repeatable");
  add_weight_flags(command, options.settings);

  const auto run = [flags](const Mode& mode) {
    tell_written(extract(flags->model, flags->output, flags->options, make_observer()),
                 flags->output.string(), mode);
    return kDone;
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
