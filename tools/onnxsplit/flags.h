#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/path.h"
#include "onnxsplit/manifest.h"
#include "onnxsplit/split.h"
#include "onnxsplit/verify.h"

// Flags that several commands have.
namespace onnxsplit::cli {

// On Windows, CLI11's own way to a path would not take the text as UTF-8.
CLI::Option* add_path(CLI::App& command, const std::string& names, std::filesystem::path& path,
                      const std::string& description);
CLI::Option* add_paths(CLI::App& command, const std::string& names, std::vector<std::filesystem::path>& paths,
                       const std::string& description);

void add_model(CLI::App& command, fs::path& model);
CLI::Option* add_count(CLI::App& command, const std::string& names,
                       const std::function<void(unsigned)>& store, const std::string& help);
/// A repeatable flag that takes NAME=SIZE, or several of those between commas.
CLI::Option* add_dims(CLI::App& command, DimSizes& dims, const std::string& help,
                      const std::string& names = "--dim");
void add_workloads(CLI::App& command, SplitOptions& options);
CLI::Option* add_size(CLI::App& command, const std::string& flag, std::optional<uint64_t>& size,
                      const std::string& help);
void add_renames(CLI::App& command, std::map<std::string, std::string>& renames);
void add_connections(CLI::App& command, std::vector<std::pair<std::string, std::string>>& connections);
CLI::Option* add_variants(CLI::App& command, std::vector<VariantOptions>& variants);
/// --block, --fix-input and --fix-defaults
void add_layer_flags(CLI::App& command, Settings& settings);
/// Those that split --verify has too.
std::vector<CLI::Option*> add_verify_flags(CLI::App& command, VerifyOptions& options);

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

}  // namespace onnxsplit::cli
