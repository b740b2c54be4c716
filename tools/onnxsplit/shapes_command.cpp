#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/shapes.h"

namespace onnxsplit::cli {
namespace {

void print_shapes(const ShapeReport& report, const ShapeOptions& options) {
  if (options.output.empty())
    for (const InferredTensor& tensor : report.tensors)
      print_line(fmt::format("{}  {}", tensor.name, describe_type(tensor)));
  print_line(
      fmt::format("{} of {} tensors have an exact shape",
                  std::ranges::count_if(report.tensors, &InferredTensor::exact), report.tensors.size()),
      Style::kBold);
  for (const auto& [op, count] : report.blocked_by)
    print_line(fmt::format("  {} left open by {}", count, op));
  if (!options.output.empty()) print_line("Wrote " + fs::path(options.output).string());
}

}  // namespace

Command shapes_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("shapes", "Infer the type and the symbolic shape of each tensor");
  const auto model = std::make_shared<fs::path>();
  const auto options = std::make_shared<ShapeOptions>();
  add_model(command, *model);
  add_path(command, "-o,--output", options->output,
           "Write the model with inferred value_info, instead of listing shapes")
      ->type_name("OUT.onnx");
  add_dims(command, options->dims, "Give a symbolic dimension a size; repeatable");
  const auto run = [model, options](const Mode& mode) {
    const ShapeReport report = shapes(*model, *options, make_observer());
    if (mode.json)
      print_verbatim(to_json(report));
    else if (!mode.quiet || options->output.empty())
      print_shapes(report, *options);
    return kDone;
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
