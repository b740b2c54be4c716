#include "base/terminal.h"
#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/split.h"
#include "weight_flags.h"

namespace onnxsplit::cli {
namespace {

struct SplitFlags {
  fs::path model;
  fs::path folder;
  SplitOptions options;
  bool proves = false;
  bool verifies = false;
  VerifyOptions verification;
};

void print_crossing(const ShardSummary& shard) {
  constexpr size_t kMaxShown = 6;
  size_t count = 0;
  for (const ShardInput& input : shard.inputs)
    if (input.from && !input.only_measured && ++count <= kMaxShown)
      print_line(fmt::format("    from {}: {}  {}", *input.from, input.name, describe_type(input)),
                 Style::kDim);
  if (count > kMaxShown) print_line(fmt::format("    and {} more", count - kMaxShown), Style::kDim);

  for (const ShardInput& input : shard.inputs)
    if (input.only_measured)
      print_line(fmt::format("    only to measure{}: {}  {}",
                             input.from ? fmt::format(", from {}", *input.from) : "", input.name,
                             describe_type(input)),
                 Style::kDim);
}

void print_costs(const ShardSummary& shard, const Device* device) {
  if (!shard.flops || !shard.peak_bytes || shard.on_device == false) return;
  const std::string memory =
      device != nullptr ? "of the device's " + describe_size(device->memory_bytes) : "of memory";
  print_line(fmt::format("    needs {} {}, and {}{}", describe_size(*shard.peak_bytes), memory,
                         describe_flops(*shard.flops),
                         shard.seconds ? fmt::format("; takes {:.3g} s", *shard.seconds) : ""));
}

void print_shards(const std::vector<ShardSummary>& shards, const Limits& limits) {
  const uint64_t full =
      limits.max_size.value_or(std::ranges::max(shards, {}, &ShardSummary::file_bytes).file_bytes);
  const std::vector<Device>& devices = limits.devices;
  for (size_t index = 0; index < shards.size(); ++index) {
    const ShardSummary& shard = shards[index];
    std::string layers = counted(shard.nodes, "node");
    if (!shard.layers.empty()) layers = shard.layers.front();
    if (shard.layers.size() > 1) layers += " to " + shard.layers.back();
    if (shard.on_device) layers.insert(0, *shard.on_device ? "device  " : "host    ");
    print_line(fmt::format("{:<{}}  {} {:>9}  {}", shard.file, shards.back().file.size(),
                           bar(static_cast<double>(shard.file_bytes) / static_cast<double>(full), 16),
                           describe_size(shard.file_bytes), layers));
    print_costs(shard, devices.empty() ? nullptr : &devices[index]);
    print_crossing(shard);
  }
}

void print_table(const Manifest& manifest, const SplitFlags& flags) {
  if (manifest.variants.empty()) print_shards(manifest.shards, manifest.limits);
  for (const Variant& variant : manifest.variants) print_shards(variant.shards, manifest.limits);

  for (const std::string& line : describe_offload(manifest)) print_line(line);

  const std::string variants =
      manifest.variants.size() > 1 ? " in " + counted(manifest.variants.size(), "variant") : "";
  print_line(fmt::format("{} {}{} to {}", flags.options.dry_run ? "Would write" : "Wrote",
                         counted(manifest.shards.size(), "shard"), variants, flags.folder.string()),
             Style::kBold);
}

ExitCode run_split(SplitFlags& flags, const Mode& mode) {
  if (flags.folder.empty()) flags.folder = flags.model.stem().string() + "_splits";
  const Manifest manifest = split(flags.model, flags.folder, flags.options, make_observer());
  release_stop_signals();
  if (mode.json) print_verbatim(to_json(manifest));
  if (!mode.json && (!mode.quiet || flags.options.dry_run)) print_table(manifest, flags);

  const auto say = [&](std::string_view text) {
    if (mode.json) log_info(text);
    if (!mode.json && !mode.quiet) print_line(text);
  };
  const ExitCode proof =
      flags.proves ? tell_proof(prove(flags.model, flags.folder, make_observer()), say) : kDone;
  if (!flags.verifies) return proof;

  const bool has_names = !flags.options.workloads.empty() && manifest.variants.empty();
  if (flags.verification.inputs.empty())
    flags.verification.dims = has_names ? manifest.workload.value_or(DimSizes()) : flags.options.workload;
  return std::max(proof, tell_verdict(verify(flags.model, flags.folder, flags.verification, make_observer()),
                                      flags.folder.string(), say));
}

template <class Value>
Value parsed(const std::string& flag, Value (*parse)(std::string_view), const std::string& text) {
  try {
    return parse(text);
  } catch (const UsageError& error) {
    throw CLI::ValidationError(flag, error.what());
  }
}

void add_cut_flags(CLI::App& command, SplitOptions& options) {
  add_count(
      command, "-n,--num-splits", [&options](unsigned count) { options.num_splits = count; },
      "Make N shards");
  add_size(command, "--max-size", options.max_size,
           "Make the fewest shards that each stay within SIZE on disk, as in 2GB or 1.5GiB");
  command
      .add_option_function<std::string>(
          "--devices",
          [&options](const std::string& list) { options.devices = parsed("--devices", parse_devices, list); },
          "Make a shard that fits each device's memory, as in 8GB@3,2GB,2GB, where @3 is three times as "
          "fast; or @2TFLOPS")
      ->type_name("LIST");
  command
      .add_option("--supported-ops", options.supported_ops,
                  "Cut for a device that runs only these op types, at static shapes: Conv,Relu or a text "
                  "file. Its host runs the rest. -n and --max-size may limit this")
      ->type_name("LIST")
      ->allow_extra_args(false);
  command
      .add_option("--unsupported-ops", options.unsupported_ops,
                  "The same, for a device that runs all but these op types, nodes or modules")
      ->type_name("LIST")
      ->allow_extra_args(false);
  command
      .add_option_function<std::string>(
          "--assignments", [&options](const std::string& plan) { options.assignments = plan; },
          "Follow a manifest, a JSON object of name to shard, or a=0;b=1; inline or in a file. --max-size "
          "and --devices then check it")
      ->type_name("PLAN");
  command
      .add_option("--cut-at", options.cut_at,
                  "End a shard with just what a tensor, a node or a module needs; a,b,c is one boundary. "
                  "Repeatable")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

void add_output_flags(CLI::App& command, SplitFlags& flags) {
  add_path(command, "-o,--output", flags.folder, "The folder to write. Default: <model's stem>_splits")
      ->type_name("DIR");
  command.add_flag("--dry-run", flags.options.dry_run, "Plan and print, but write no shards");
  add_path(command, "--report", flags.options.report, "Draw the plan as a web page")->type_name("FILE.html");
  add_path(command, "--genai-config", flags.options.genai_config,
           "From this genai_config.json, write one that runs the shards as a pipeline")
      ->type_name("FILE");
}

void add_check_flags(CLI::App& command, SplitFlags& flags) {
  command.add_flag("--prove", flags.proves, "Show that the shards are the same model, on every input")
      ->excludes("--dry-run");
  CLI::Option* verifies =
      command
          .add_flag("--verify", flags.verifies, "Run the model and the shards in ONNX Runtime, and compare")
          ->excludes("--dry-run");
  for (CLI::Option* option : add_verify_flags(command, flags.verification)) option->needs(verifies);
}

void add_balance_flags(CLI::App& command, SplitOptions& options) {
  add_choice<Balance>(command, "--balance",
                      {{"layers", Balance::kLayers},
                       {"bytes", Balance::kBytes},
                       {"flops", Balance::kFlops},
                       {"memory", Balance::kMemory}},
                      options.balance,
                      "With -n or --max-size: what to deal evenly among the shards. Default: layers");
  command.add_flag("--separate-embeddings", options.separate_embeddings,
                   "Make one more shard of what comes before the first layer");
  command.add_flag("--separate-head", options.separate_head,
                   "Make one more shard of what comes after the last layer");
  add_workloads(command, options);
  command
      .add_option_function<std::string>(
          "--link",
          [&options](const std::string& rate) { options.link = parsed("--link", parse_link, rate); },
          "With --devices: count the time that data takes between them, as in 1Gbit or 100MB a second")
      ->type_name("RATE");
  command.add_flag("--recompute", options.settings.recompute,
                   "Work masks and position tables out in each shard, so that they do not cross");
}

}  // namespace

Command split_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("split", "Cut a model into shards. The word split may be left out");
  const auto flags = std::make_shared<SplitFlags>();
  SplitOptions& options = flags->options;
  const auto start_group = [&](const std::string& title) { command.option_defaults()->group(title); };
  add_model(command, flags->model);

  start_group("Where to cut (one of)");
  add_cut_flags(command, options);

  start_group("What to write");
  add_output_flags(command, *flags);

  start_group("Checking the result");
  add_check_flags(command, *flags);

  start_group("Tuning the cuts");
  add_balance_flags(command, options);

  start_group("Layers, inputs and sizes");
  add_layer_flags(command, options.settings);
  add_dims(command, options.settings.dims, "Give a symbolic dimension a size, in every shard; repeatable");
  add_variants(command, options.variants);

  start_group("Storing weights");
  add_weight_flags(command, options.settings);

  start_group("Options");
  add_count(
      command, "-j,--jobs", [&options](unsigned count) { options.jobs = count; },
      "Work on at most N threads. Default: one for each core, up to 8");
  return {.flags = &command, .run = [flags](const Mode& mode) { return run_split(*flags, mode); }};
}

}  // namespace onnxsplit::cli
