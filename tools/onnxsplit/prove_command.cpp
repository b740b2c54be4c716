#include <fmt/ranges.h>

#include "commands.h"
#include "console.h"
#include "flags.h"

namespace onnxsplit::cli {

ExitCode tell_proof(const ProveReport& report, const std::function<void(std::string_view)>& say) {
  const std::string conditions =
      report.conditions.empty() ? "" : fmt::format(" with {}", fmt::join(report.conditions, ", "));
  if (report.ok) {
    const std::string outputs = report.outputs == 1 ? "output" : fmt::format("{} outputs", report.outputs);
    // Small weights are compared as a part of the graph, and are not counted.
    const std::string weights =
        report.compared_bytes == 0
            ? ""
            : fmt::format(" ({} of weights compared)", describe_size(report.compared_bytes));
    say(fmt::format("Proven: the same {} for every input{}{}", outputs, conditions, weights));
    return kDone;
  }

  const bool differs = report.verdict == Verdict::kDifferent;
  log_error(
      fmt::format("{}{}: {}", differs ? "the models differ" : "cannot decide", conditions, report.fault));
  return differs ? kFaultFound : kFailed;
}

Command prove_command(CLI::App& app) {
  struct Flags {
    fs::path model;
    fs::path other;
  };
  CLI::App& command =
      *app.add_subcommand("prove", "Show that shards, or another file, are the same model; needs no runtime");
  const auto flags = std::make_shared<Flags>();
  add_model(command, flags->model);
  add_path(command, "DIR|OTHER.onnx", flags->other, "A folder of shards, or another model")
      ->required()
      ->type_name("");

  const auto run = [flags](const Mode& mode) {
    const ProveReport report = prove(flags->model, flags->other, make_observer());
    if (mode.json) print_verbatim(to_json(report));
    return tell_proof(report, [&](std::string_view text) {
      if (!mode.json && !mode.quiet) print_line(text);
    });
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
