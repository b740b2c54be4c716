#include "commands.h"
#include "console.h"
#include "flags.h"

namespace onnxsplit::cli {

ExitCode tell_verdict(const VerifyReport& report, const std::function<void(std::string_view)>& say) {
  for (const VerifyRun& run : report.runs) {
    if (!run.fault.empty()) {
      log_error(fmt::format("on {}, {}", run.inputs, run.fault));
      continue;
    }
    double error = 0;
    for (const OutputComparison& output : run.outputs) error = std::max(error, output.max_error);
    say(fmt::format(
        "Verified: the shards give the model's {} {} on {}",
        run.outputs.size() == 1 ? "output" : fmt::format("{} outputs", run.outputs.size()),
        error == 0 ? "bit for bit" : fmt::format("to within {:.3g} (16-bit floats round at a cut)", error),
        run.inputs));
  }
  return report.ok ? kDone : kFaultFound;
}

Command verify_command(CLI::App& app) {
  struct Flags {
    std::string model;
    std::string folder;
    VerifyOptions options;
  };
  CLI::App& command =
      *app.add_subcommand("verify", "Run a model and its shards in ONNX Runtime, and compare every output");
  const auto flags = std::make_shared<Flags>();
  add_model(command, flags->model);
  command.add_option("DIR", flags->folder, "The folder of shards")->required()->type_name("");
  add_feed_flags(command, flags->options);
  add_dims(command, flags->options.dims, "Give a dimension of the made-up inputs a size; repeatable");
  const auto run = [flags](const Mode& mode) {
    const VerifyReport report = verify(flags->model, flags->folder, flags->options, make_observer());
    if (mode.json) print_verbatim(to_json(report));
    return tell_verdict(report, [&](std::string_view text) {
      if (!mode.json && !mode.quiet) print_line(text);
    });
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
