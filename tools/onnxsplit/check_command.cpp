#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/check.h"

namespace onnxsplit::cli {

Command check_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand(
      "check", "Check that a model, or a folder of shards, is valid, without loading weights");
  const auto path = std::make_shared<fs::path>();
  add_path(command, "PATH", *path, "An .onnx file, or a folder of shards")->required()->type_name("");
  const auto run = [path](const Mode& mode) {
    const CheckReport report = check(*path);
    std::ranges::for_each(report.warnings, log_warning);
    std::ranges::for_each(report.faults, log_error);
    if (mode.json)
      print_verbatim(to_json(report));
    else if (!mode.quiet)
      print_line(path->string() + (report.faults.empty() ? " is valid" : " is not valid"));
    return report.faults.empty() ? kDone : kFaultFound;
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
