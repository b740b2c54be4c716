#include "help.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "onnxsplit/common.h"

namespace onnxsplit::cli {
namespace {

struct Example {
  std::string_view command;
  std::string_view arguments;
  std::string_view purpose;
};

constexpr auto kExamples = std::to_array<Example>({
    {"split", "model.onnx --num-splits 4", "four shards in model_splits/"},
    {"split", "model.onnx --max-size 2GB --verify", "each within 2 GB, and run against the model"},
    {"split", "model.onnx -n 4 --dry-run --json", "a plan to edit, for --assignments"},
    {"inspect", "inspect model.onnx", "the layers, and their sizes"},
    {"shapes", "shapes model.onnx -o shaped.onnx", "the model with every shape stored"},
    {"extract", "extract model.onnx --to a,b -o part.onnx", "just what a and b need"},
    {"merge", "merge model_splits -o whole.onnx", "the shards as one model again"},
    {"check", "check model_splits", "are the shards valid?"},
    {"verify", "verify model.onnx model_splits", "do they give the same results?"},
    {"verify", "verify model.onnx int8.onnx --layers", "which layer goes wrong?"},
    {"prove", "prove model.onnx model_splits", "are they the same model, on every input?"},
});

/// What most people need, on a screen of 24 lines by 80 columns.
constexpr std::string_view kOverview = R"(Examples:
  onnxsplit model.onnx --num-splits 4 --verify
  onnxsplit verify model.onnx quantized.onnx --layers

Cut a model into shards that give the same results:
  evenly                 --num-splits N
  to a size on disk      --max-size 2GB
  for several devices    --devices 8GB,2GB --workload NAME=SIZE
  for an NPU             --supported-ops LIST --dim NAME=SIZE
  for a browser          --max-tensor-size 128MiB --max-file-size 25MB
  where you say          --cut-at NAME
With any of those:
  choose the folder      --output DIR
  only see the plan      --dry-run
  check the shards       --verify runs them; --prove needs no runtime

Other commands:
  look at a model        inspect, shapes
  take out or join       extract, merge
  test a result          check, verify, prove

`onnxsplit split --help` lists all flags, as does each other command's --help.
)";

constexpr std::string_view kExitCodes =
    "0 done; 1 the model, the plan or the disk did not allow it; 2 the command line is wrong; 3 check, "
    "verify or prove found a fault.";
constexpr std::string_view kEnvironment =
    "ONNXSPLIT_ONNXRUNTIME is the path of the ONNX Runtime library for verify. NO_COLOR turns colour off.";

std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

std::vector<const CLI::Option*> flags_of(const CLI::App& command) {
  return command.get_options([](const CLI::Option* option) { return option->nonpositional(); });
}

std::vector<std::string> spellings(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_max() > 0; }

std::string signature(const CLI::Option& option) {
  return fmt::format("{}{}", fmt::join(spellings(option), ", "),
                     takes_value(option) ? " " + option.get_type_name() : "");
}

std::string synopsis(const CLI::App& command) {
  std::string text = "onnxsplit " + command.get_name();
  for (const CLI::Option* option : command.get_options())
    if (option->get_positional()) text += " " + option->get_name();
  return text + " [options]";
}

std::string wrapped(const std::string& text, size_t indent) {
  std::ostringstream out;
  CLI::detail::streamOutAsParagraph(out, text, 100 - indent, std::string(indent, ' '), true);
  return out.str();
}

std::string flag_list(const CLI::App& command) {
  constexpr size_t kColumn = 28;
  std::string text;
  std::string group = "none yet";
  for (const CLI::Option* option : flags_of(command)) {
    if (std::exchange(group, option->get_group()) != group) text += fmt::format("\n{}:\n", group);
    const std::string left = "  " + signature(*option);
    text += left + (left.size() + 2 > kColumn ? "\n" + std::string(kColumn, ' ')
                                              : std::string(kColumn - left.size(), ' '));
    text += wrapped(option->get_description(), kColumn) + "\n";
  }
  return text;
}

std::string roff(std::string text) { return CLI::detail::find_and_replace(std::move(text), "-", "\\-"); }

}  // namespace

std::string help_text(const CLI::App& app) {
  const std::vector<CLI::App*> named = app.get_subcommands();
  if (named.empty()) return std::string(kOverview);

  const CLI::App& command = *named.front();
  std::string text = "Examples:\n";
  for (const Example& example : kExamples)
    if (command.get_name() == example.command)
      text += fmt::format("  onnxsplit {:<40} {}\n", example.arguments, example.purpose);
  return fmt::format("{}\n{}\n  {}\n{}\nOn their own: --version, --print-manual, --print-completion.\n{}\n",
                     text, synopsis(command), command.get_description(), flag_list(command),
                     wrapped(fmt::format("Exit codes: {}", kExitCodes), 0));
}

std::string version_text() {
  const Versions known = versions();
  return fmt::format("onnxsplit {} (ONNX {}, opsets up to {})", known.onnxsplit, known.onnx,
                     known.highest_opset);
}

std::string manual_page(const CLI::App& app) {
  std::string page =
      fmt::format(".TH ONNXSPLIT 1 \"\" \"onnxsplit {}\"\n.SH NAME\nonnxsplit \\- {}\n.SH EXAMPLES\n",
                  versions().onnxsplit, app.get_description());
  for (const Example& example : kExamples)
    page += roff(fmt::format(".TP\n.B onnxsplit {}\n{}\n", example.arguments, example.purpose));
  page += ".SH COMMANDS\n";
  for (const CLI::App* command : commands_of(app)) {
    page += roff(fmt::format(".SS {}\n{}.\n", synopsis(*command), command->get_description()));
    for (const CLI::Option* option : flags_of(*command))
      page += roff(fmt::format(".TP\n.B {}\n{}.\n", signature(*option), option->get_description()));
  }
  return fmt::format("{}.SH EXIT STATUS\n{}\n.SH ENVIRONMENT\n{}\n", page, kExitCodes, kEnvironment);
}

std::string bash_completion(const CLI::App& app) {
  std::vector<std::string> names;
  std::map<std::string, std::string> values;  // by flag: its choices, or nothing for a file
  std::string flag_cases;
  const std::vector<const CLI::App*> commands = commands_of(app);
  for (auto command = commands.rbegin(); command != commands.rend(); ++command) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : flags_of(**command)) {
      const std::string type = option->get_type_name();
      for (const std::string& flag : spellings(*option)) {
        flags.push_back(flag);
        if (takes_value(*option))
          values[flag] =
              type.find('|') == std::string::npos ? "" : CLI::detail::find_and_replace(type, "|", " ");
      }
    }
    names.push_back((*command)->get_name());
    flag_cases += fmt::format("    {}) words='{}' ;;\n", *command == commands.front() ? "*" : names.back(),
                              fmt::join(flags, " "));
  }
  std::string value_cases;
  for (const auto& [flag, choices] : values)
    value_cases += fmt::format("    {}) words='{}' ;;\n", flag, choices);
  return fmt::format(R"(_onnxsplit() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  if [[ $current == -* ]]; then case ${{COMP_WORDS[1]}} in
{}  esac; else case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}  esac; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if ((COMP_CWORD == 1)) && [[ $current != -* ]]; then
    mapfile -t COMPREPLY < <(compgen -f -W '{}' -- "$current")
  fi
}}
complete -o default -o filenames -F _onnxsplit onnxsplit
)",
                     flag_cases, value_cases, fmt::join(names, " "));
}

}  // namespace onnxsplit::cli
