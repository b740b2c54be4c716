#include <algorithm>
#include <filesystem>

#include "commands.h"
#include "console.h"
#include "flags.h"

namespace onnxsplit::cli {
namespace {

std::string describe_closeness(const VerifyReport& report, const VerifyRun& run) {
  if (report.rtol == 0 && report.atol == 0) return "bit for bit";
  const double error = std::ranges::max(run.outputs, {}, &OutputComparison::max_error).max_error;
  return fmt::format("within a tolerance (rtol {:g}, atol {:g}; off by up to {:.3g})", report.rtol,
                     report.atol, error);
}

std::string describe_outputs(size_t proven, size_t all) {
  if (proven < all) return fmt::format("{} of the model's {} outputs", proven, all);
  return all == 1 ? "the model's output" : fmt::format("the model's {} outputs", all);
}

}  // namespace

ExitCode tell_verdict(const VerifyReport& report, const std::string& subject,
                      const std::function<void(std::string_view)>& say) {
  for (const VerifyRun& run : report.runs) {
    const auto proven =
        static_cast<size_t>(std::ranges::count_if(run.outputs, &OutputComparison::has_values));
    const std::string variant = run.variant.empty() ? "" : fmt::format(" of '{}'", run.variant);
    const std::string who_gives =
        fs::is_directory(subject) ? fmt::format("the shards{} give", variant) : subject + " gives";
    if (!run.fault.empty())
      log_error(fmt::format("{}on {}, {}", variant.empty() ? "" : "with the shards" + variant + " ",
                            run.inputs, run.fault));
    else if (proven > 0)
      say(fmt::format("Verified: {} {} {} on {}", who_gives, describe_outputs(proven, run.outputs.size()),
                      describe_closeness(report, run), run.inputs));
  }
  return report.ok ? kDone : kFaultFound;
}

Command verify_command(CLI::App& app) {
  struct Flags {
    fs::path model;
    fs::path folder;
    VerifyOptions options;
  };
  CLI::App& command =
      *app.add_subcommand("verify", "Run a model and its shards in ONNX Runtime, and compare every output");
  const auto flags = std::make_shared<Flags>();
  add_model(command, flags->model);
  add_path(command, "DIR", flags->folder, "The folder of shards, or one other .onnx file")
      ->required()
      ->type_name("");
  add_feed_flags(command, flags->options);
  add_dims(command, flags->options.dims, "Give a dimension of the made-up inputs a size; repeatable",
           "--dim,--workload");
  add_tolerance(command, "--rtol", flags->options.rtol,
                "For shards that were changed on purpose: the share of itself by which a value may be off");
  add_tolerance(command, "--atol", flags->options.atol,
                "Likewise, the amount by which it may be off on top of that");

  const auto run = [flags](const Mode& mode) {
    const VerifyReport report = verify(flags->model, flags->folder, flags->options, make_observer());
    if (mode.json) print_verbatim(to_json(report));
    return tell_verdict(report, flags->folder.string(), [&](std::string_view text) {
      if (!mode.json && !mode.quiet) print_line(text);
    });
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
