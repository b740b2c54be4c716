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

using Say = std::function<void(std::string_view)>;

size_t count_nodes(const OpCounts& ops) {
  size_t nodes = 0;
  for (const auto& [op, count] : ops) nodes += count;
  return nodes;
}

void tell_shards(const VerifyRun& run, const std::string& provider, const Say& say) {
  for (const ShardRun& shard : run.shards)
    say(fmt::format("{}  {:9.2f} ms  {} on {}{}", shard.file, 1000 * shard.seconds,
                    counted(count_nodes(shard.on_provider), "node"), provider,
                    shard.on_cpu.empty() ? "" : "; on the CPU: " + describe_ops(shard.on_cpu)));
}

std::string describe_snr(double decibels) {
  if (decibels >= kHighestSnrDb) return "equal";
  return decibels <= -kHighestSnrDb ? "broken" : fmt::format("{:.1f} dB", decibels);
}

void tell_layers(const VerifyReport& report, const Say& say) {
  // A bar is the layer's own noise in decibels, so the worst is the longest.
  const double lowest = std::ranges::min(report.layers, {}, &LayerComparison::own_snr_db).own_snr_db;
  constexpr double kBarDecibels = 40;
  size_t width = 5;
  for (const LayerComparison& layer : report.layers) width = std::max(width, layer.name.size());

  say(fmt::format("{:<{}}  {:>9}  {:>9}  own noise", "layer", width, "SNR", "alone"));
  for (const LayerComparison& layer : report.layers) {
    const double share = layer.own_snr_db >= kHighestSnrDb
                             ? 0
                             : std::max(0.0, 1 - ((layer.own_snr_db - lowest) / kBarDecibels));
    say(fmt::format("{:<{}}  {:>9}  {:>9}  {}{}", layer.name, width, describe_snr(layer.snr_db),
                    describe_snr(layer.own_snr_db), bar(share, 20),
                    layer.on_cpu.empty() ? "" : "  on the CPU: " + describe_ops(layer.on_cpu)));
  }
  if (report.worst_layer.empty()) return;
  say(fmt::format("The worst layer is {}. This writes it as a model:", report.worst_layer));
  say("  " + report.extract_command);
}

}  // namespace

ExitCode tell_verdict(const VerifyReport& report, const std::string& subject,
                      const std::function<void(std::string_view)>& say) {
  if (!report.layers.empty()) tell_layers(report, say);
  for (const VerifyRun& run : report.runs) {
    if (!report.provider.empty()) tell_shards(run, report.provider, say);
    const auto proven =
        static_cast<size_t>(std::ranges::count_if(run.outputs, &OutputComparison::has_values));
    const std::string variant = run.variant.empty() ? "" : fmt::format(" of '{}'", run.variant);
    const std::string who_gives =
        fs::is_directory(subject) ? fmt::format("the shards{} give", variant) : subject + " gives";
    if (!run.fault.empty())
      log_error(fmt::format("{}on {}, {}", variant.empty() ? "" : "with the shards" + variant + " ",
                            run.inputs, run.fault));
    else if (proven > 0)
      say(fmt::format("Verified{}: {} {} {} on {}", report.layers.empty() ? "" : " layer by layer", who_gives,
                      describe_outputs(proven, run.outputs.size()), describe_closeness(report, run),
                      run.inputs));
  }
  const bool differs = std::ranges::any_of(report.runs, [](const VerifyRun& run) {
    return !std::ranges::all_of(run.outputs, &OutputComparison::matches);
  });
  if (differs && !report.provider.empty() && report.rtol == 0 && report.atol == 0)
    say("A provider and its optimizations seldom keep the last bits; allow for that with --rtol and --atol");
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
  add_path(command, "DIR", flags->folder,
           "The folder of shards, or one other .onnx file. Default, with --provider: MODEL itself")
      ->type_name("");
  command.add_flag("--layers", flags->options.layers,
                   "Compare layer by layer, and name the worst; --save-inputs then writes what feeds it");
  add_verify_flags(command, flags->options);
  add_dims(command, flags->options.dims, "Give a dimension of the made-up inputs a size; repeatable",
           "--dim,--workload");

  const auto run = [flags](const Mode& mode) {
    const VerifyReport report = verify(flags->model, flags->folder, flags->options, make_observer());
    if (mode.json) print_verbatim(to_json(report));
    return tell_verdict(report, (flags->folder.empty() ? flags->model : flags->folder).string(),
                        [&](std::string_view text) {
                          if (!mode.json && !mode.quiet) print_line(text);
                        });
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
