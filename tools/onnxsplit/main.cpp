#include <span>

#include "base/terminal.h"
#include "commands.h"
#include "console.h"
#include "help.h"

namespace onnxsplit::cli {
namespace {

std::vector<Command> define_commands(CLI::App& app, Mode& mode) {
  app.set_help_flag();  // each command adds its own, after its other flags
  app.option_defaults()->group("Options");
  std::vector<Command> commands = {split_command(app),   inspect_command(app), shapes_command(app),
                                   extract_command(app), merge_command(app),   check_command(app),
                                   verify_command(app),  prove_command(app)};
  for (const Command& command : commands) {
    command.flags->add_flag("--json", mode.json, "Print the result as JSON, and nothing else, on stdout");
    command.flags->add_flag("-q,--quiet", mode.quiet, "Print only errors, and the plan of a dry run");
    command.flags->add_flag("-v,--verbose", mode.verbose, "Say what was found, and how long each stage took");
    command.flags->set_help_flag("-h,--help", "Show this help");
  }
  app.require_subcommand(1);
  return commands;
}

/// Puts the command first: it may follow -q or -v, and `split` may be left out.
void put_command_first(std::vector<std::string>& arguments, const std::vector<Command>& commands) {
  const auto word = std::ranges::find_if(arguments, [](const std::string& argument) {
    return argument != "-q" && argument != "-v" && argument != "--quiet" && argument != "--verbose" &&
           argument != "--json";
  });
  if (word != arguments.end() && std::ranges::any_of(commands, [&](const Command& command) {
        return command.flags->get_name() == *word;
      }))
    std::rotate(arguments.begin(), word, word + 1);
  else
    arguments.insert(arguments.begin(), "split");
}

/// What a flag that stands on its own prints, or nothing.
std::string about(const CLI::App& app, const std::string& flag) {
  if (flag == "-h" || flag == "--help") return help_text(app);
  if (flag == "--version") return version_text() + "\n";
  if (flag == "--print-manual") return manual_page(app);
  return flag == "--print-completion" ? bash_completion(app) : "";
}

ExitCode run_command(std::vector<std::string> arguments) {
  CLI::App app("cut an ONNX model into shards that give the same results", "onnxsplit");
  Mode mode;
  const std::vector<Command> commands = define_commands(app, mode);
  if (arguments.empty())
    throw UsageError("name a model, as in `onnxsplit model.onnx --num-splits 4`; --help lists all commands");
  if (const std::string text = about(app, arguments.front()); !text.empty()) {
    print_verbatim(text);
    return kDone;
  }
  put_command_first(arguments, commands);
  const std::string name = arguments.front();
  try {
    std::ranges::reverse(arguments);  // as CLI11 takes them
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    print_verbatim(help_text(app));
    return kDone;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see `onnxsplit {} --help`", error.what(), name));
  }
  start_logging(mode.quiet, mode.verbose);
  return std::ranges::find_if(commands, [](const Command& command) { return command.flags->parsed(); })
      ->run(mode);
}

int run_and_report(std::span<char*> words) {
  try {
    start_logging(false, false);
    return run_command({words.begin() + 1, words.end()});
  } catch (const Interrupted&) {
    die_of_stop_signal();  // all is cleaned up
  } catch (const UsageError& error) {
    log_error(error.what());
    return kUsage;
  } catch (const std::bad_alloc&) {
    log_error("out of memory; run with more, or on a smaller graph");
  } catch (const std::exception& error) {
    log_error(error.what());
  }
  return kFailed;
}

}  // namespace
}  // namespace onnxsplit::cli

int main(int argc, char** argv) {
  onnxsplit::set_up_terminal();
  onnxsplit::results_stream();
  CLI::App converter;
  return onnxsplit::cli::run_and_report({converter.ensure_utf8(argv), static_cast<size_t>(argc)});
}
