#include <fmt/ranges.h>

#include "commands.h"
#include "console.h"
#include "flags.h"

namespace onnxsplit::cli {
namespace {

/// A line for each layer, with the first few of its weights or nodes that differ.
void tell_differences(const std::vector<ModelDifference>& differences,
                      const std::function<void(std::string_view)>& say) {
  constexpr size_t kMaxShown = 3;
  std::vector<std::string> places;
  std::map<std::string, std::vector<std::string>> names;
  for (const ModelDifference& found : differences) {
    const std::string place =
        found.layer.empty() ? found.file : fmt::format("{} in {}", found.layer, found.file);
    if (!names.contains(place)) places.push_back(place);
    names[place].push_back(found.weight.empty() ? found.node : found.weight);
  }

  say(counted(differences.size(), "difference") + ":");
  for (const std::string& place : places) {
    std::vector<std::string>& shown = names[place];
    const size_t more = shown.size() - std::min(shown.size(), kMaxShown);
    shown.resize(shown.size() - more);
    say(fmt::format("  {}: {}{}", place, fmt::join(shown, ", "),
                    more > 0 ? fmt::format(" and {} more", more) : ""));
  }
}

}  // namespace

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
  if (report.differences.size() > 1 || (differs && !report.differences.front().layer.empty()))
    tell_differences(report.differences, say);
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
  add_path(command, "MODEL", flags->model, "The .onnx file, or a folder of shards")
      ->required()
      ->type_name("");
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
