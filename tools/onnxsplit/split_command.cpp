#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/split.h"

namespace onnxsplit::cli {
namespace {

struct SplitFlags {
  std::string model;
  std::string folder;
  SplitOptions options;
  bool verifies = false;
  VerifyOptions verification;
};

void print_crossing(const ShardSummary& shard) {
  constexpr size_t kMaxShown = 6;
  size_t count = 0;
  for (const ShardInput& input : shard.inputs)
    if (input.from && ++count <= kMaxShown)
      print_line(fmt::format("    from {}: {}  {}", *input.from, input.name, describe_type(input)),
                 Style::kDim);
  if (count > kMaxShown) print_line(fmt::format("    and {} more", count - kMaxShown), Style::kDim);
}

void print_table(const Manifest& manifest, const SplitFlags& flags) {
  const uint64_t full = flags.options.max_size.value_or(
      std::ranges::max(manifest.shards, {}, &ShardSummary::file_bytes).file_bytes);
  for (const ShardSummary& shard : manifest.shards) {
    std::string layers = fmt::format("{} node{}", shard.nodes, shard.nodes == 1 ? "" : "s");
    if (!shard.layers.empty()) layers = shard.layers.front();
    if (shard.layers.size() > 1) layers += " to " + shard.layers.back();
    print_line(fmt::format("{:<{}}  {} {:>9}  {}", shard.file, manifest.shards.back().file.size(),
                           bar(static_cast<double>(shard.file_bytes) / static_cast<double>(full), 16),
                           describe_size(shard.file_bytes), layers));
    print_crossing(shard);
  }
  const size_t count = manifest.shards.size();
  print_line(fmt::format("{} {} shard{} to {}", flags.options.dry_run ? "Would write" : "Wrote", count,
                         count == 1 ? "" : "s", flags.folder),
             Style::kBold);
}

ExitCode run_split(SplitFlags& flags, const Mode& mode) {
  if (flags.folder.empty()) flags.folder = std::filesystem::path(flags.model).stem().string() + "_splits";
  const Manifest manifest = split(flags.model, flags.folder, flags.options, make_observer());
  stop_catching_signals();
  if (mode.json) print_verbatim(to_json(manifest));
  if (!mode.json && !mode.quiet) print_table(manifest, flags);
  if (!flags.verifies) return kDone;
  return tell_verdict(verify(flags.model, flags.folder, flags.verification, make_observer()),
                      [&](std::string_view text) {
                        if (mode.json) log_info(text);
                        if (!mode.json && !mode.quiet) print_line(text);
                      });
}

void add_cut_flags(CLI::App& command, SplitOptions& options) {
  const auto store_size = [&options](const std::string& text) {
    options.max_size = parse_size(text);
    if (!options.max_size)
      throw CLI::ValidationError("--max-size",
                                 fmt::format("'{}' is not a size such as 2GB, 1.5GiB or 1000000", text));
  };
  const std::array ways = {
      add_count(
          command, "-n,--num-splits", [&options](unsigned count) { options.num_splits = count; },
          "Make N shards"),
      command
          .add_option_function<std::string>(
              "--max-size", store_size,
              "Make the fewest shards that each stay within SIZE on disk, as in 2GB or 1.5GiB")
          ->type_name("SIZE"),
      command
          .add_option_function<std::string>(
              "--assignments", [&options](const std::string& plan) { options.assignments = plan; },
              "Follow a manifest, a JSON object of name to shard, or a=0;b=1; inline or in a file")
          ->type_name("PLAN"),
      command
          .add_option("--cut-at", options.cut_at, "End a shard where TENSOR has been computed; repeatable")
          ->type_name("TENSOR")
          ->allow_extra_args(false)};
  for (CLI::Option* way : ways) way->group("Where to cut (one of)");
}

template <class Value, class Target>
void add_choice(CLI::App& command, const std::string& flag,
                const std::vector<std::pair<std::string, Value>>& choices, Target& target,
                const std::string& help) {
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), &std::pair<std::string, Value>::first);
  const auto store = [&target, choices](const std::string& name) {
    target = std::ranges::find(choices, name, &std::pair<std::string, Value>::first)->second;
  };
  command.add_option_function<std::string>(flag, store, help)
      ->check(CLI::IsMember(names).description(""))
      ->type_name(CLI::detail::join(names, "|"));
}

}  // namespace

Command split_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("split", "Cut a model into shards. The word split may be left out");
  const auto flags = std::make_shared<SplitFlags>();
  SplitOptions& options = flags->options;
  add_model(command, flags->model);
  add_cut_flags(command, options);
  add_choice<Balance>(
      command, "--balance", {{"layers", Balance::kLayers}, {"bytes", Balance::kBytes}}, options.balance,
      "Deal the layers evenly (the default), or make the heaviest shard as light as it can be");
  command.add_flag("--separate-embeddings", options.separate_embeddings,
                   "Make one more shard of what comes before the first layer");
  command.add_flag("--separate-head", options.separate_head,
                   "Make one more shard of what comes after the last layer");
  add_layer_flags(command, options.settings);
  add_dims(command, options.settings.dims, "Give a symbolic dimension a size, in every shard; repeatable");
  command.add_option("-o,--output", flags->folder, "The folder to write. Default: <model's stem>_splits")
      ->type_name("DIR");
  add_choice<Weights>(command, "--weights",
                      {{"auto", Weights::kAuto},
                       {"external", Weights::kExternal},
                       {"embed", Weights::kEmbed},
                       {"reference", Weights::kReference}},
                      options.settings.weights,
                      "Where the weights go: as in the source (the default), in data files, inside the "
                      "shards, or left in the source's data files");
  CLI::Option* dry_run =
      command.add_flag("--dry-run", options.dry_run, "Plan and print, but write no shards");
  command.add_option("--report", options.report, "Draw the plan as a web page")->type_name("FILE.html");
  command
      .add_option("--genai-config", options.genai_config,
                  "From this genai_config.json, write one that runs the shards as a pipeline")
      ->type_name("FILE");
  CLI::Option* verifies =
      command.add_flag("--verify", flags->verifies, "Run verify on the result")->excludes(dry_run);
  for (CLI::Option* option : add_feed_flags(command, flags->verification)) option->needs(verifies);
  add_count(
      command, "-j,--jobs", [&options](unsigned count) { options.jobs = count; },
      "Copy on N threads. Default: one for each core, up to 8");
  return {.flags = &command, .run = [flags](const Mode& mode) { return run_split(*flags, mode); }};
}

}  // namespace onnxsplit::cli
