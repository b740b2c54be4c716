#include "commands.h"
#include "console.h"
#include "flags.h"
#include "onnxsplit/merge.h"
#include "weight_flags.h"

namespace onnxsplit::cli {

Command merge_command(CLI::App& app) {
  struct Flags {
    std::vector<std::filesystem::path> sources;
    fs::path output;
    MergeOptions options;
  };
  CLI::App& command =
      *app.add_subcommand("merge", "Join a folder of shards, or models in running order, by tensor name");
  const auto flags = std::make_shared<Flags>();

  add_paths(command, "SOURCES", flags->sources, "A folder of shards, or .onnx files")
      ->required()
      ->type_name("");
  add_path(command, "-o,--output", flags->output, "The file to write")->required()->type_name("OUT.onnx");
  add_connections(command, flags->options.connections);
  add_weights_mode(command, flags->options.weights);

  const auto run = [flags](const Mode& mode) {
    tell_written(merge(flags->sources, flags->output, flags->options, make_observer()),
                 flags->output.string(), mode);
    return kDone;
  };
  return {.flags = &command, .run = run};
}

}  // namespace onnxsplit::cli
