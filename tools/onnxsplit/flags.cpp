#include "flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace onnxsplit::cli {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> parse_dimension(const std::string& text) {
  return text.starts_with('-') ? std::nullopt : parse_number<int64_t>(text);
}

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// The pairs in "a=1,b=2". A comma ends a pair only after its value, so that "min(a, b)=3" and "a=[1,2]"
/// are one each.
std::vector<std::string> split_pairs(const std::string& text) {
  std::vector<std::string> pairs;
  for (size_t start = 0; start < text.size() || pairs.empty();) {
    size_t end = std::min(text.find('=', start), text.size());
    for (int depth = 0; end < text.size() && (text[end] != ',' || depth > 0); ++end)
      depth += (text[end] == '[' ? 1 : 0) - (text[end] == ']' ? 1 : 0);
    pairs.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pairs;
}

/// `parse` gives nothing for a value that will not do.
template <class Value>
std::pair<std::string, Value> read_pair(const std::string& text, const std::string& flag,
                                        const std::string& form,
                                        std::optional<Value> (*parse)(const std::string&)) {
  const size_t equals = text.rfind('=');
  const std::string name = CLI::detail::trim_copy(text.substr(0, equals));
  const std::optional<Value> value =
      equals == std::string::npos ? std::nullopt : parse(CLI::detail::trim_copy(text.substr(equals + 1)));
  const bool may_be_a_list = equals == std::string::npos && form.ends_with("VALUE");
  if (name.empty() || !value)
    throw CLI::ValidationError(flag,
                               fmt::format("'{}' is not {}{}", text, form,
                                           may_be_a_list ? "; a list needs brackets, as in a=[1,2]" : ""));
  return {name, *value};
}

/// Adds the pairs in `list` to `pairs`.
template <class Value>
void read_pairs(const std::string& list, const std::string& flag, const std::string& form,
                std::map<std::string, Value>& pairs, std::optional<Value> (*parse)(const std::string&)) {
  for (const std::string& text : split_pairs(list)) {
    const auto [name, value] = read_pair(text, flag, form, parse);
    if (pairs.try_emplace(name, value).first->second != value)
      throw CLI::ValidationError(flag, fmt::format("'{}' is given two values", name));
  }
}

/// A repeatable NAME=VALUE flag.
template <class Value>
CLI::Option* add_pairs(CLI::App& command, const std::string& flag, const std::string& form,
                       std::map<std::string, Value>& pairs, std::optional<Value> (*parse)(const std::string&),
                       const std::string& help) {
  const auto store = [&pairs, flag, form, parse](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) read_pairs(list, flag, form, pairs, parse);
  };
  return command.add_option_function<std::vector<std::string>>(flag, store, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

CLI::Option* add_tolerance(CLI::App& command, const std::string& flag, double& tolerance,
                           const std::string& help) {
  const auto store = [&tolerance, flag](const std::string& text) {
    tolerance = parse_number<double>(text).value_or(-1);
    if (tolerance < 0 || !std::isfinite(tolerance))
      throw CLI::ValidationError(flag, fmt::format("'{}' is not a number of 0 or more, such as 1e-3", text));
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("X");
}

}  // namespace

CLI::Option* add_path(CLI::App& command, const std::string& names, std::filesystem::path& path,
                      const std::string& description) {
  return command.add_option_function<std::string>(
      names, [&path](const std::string& text) { path = fs::path(text); }, description);
}

CLI::Option* add_paths(CLI::App& command, const std::string& names, std::vector<std::filesystem::path>& paths,
                       const std::string& description) {
  const auto add = [&paths](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) paths.push_back(fs::path(text));
  };
  return command.add_option_function<std::vector<std::string>>(names, add, description);
}

void add_model(CLI::App& command, fs::path& model) {
  add_path(command, "MODEL", model, "The .onnx file")->required()->type_name("");
}

CLI::Option* add_count(CLI::App& command, const std::string& names,
                       const std::function<void(unsigned)>& store, const std::string& help) {
  const auto parse = [names, store](const std::string& text) {
    const unsigned count = parse_number<unsigned>(text).value_or(0);
    if (count == 0)
      throw CLI::ValidationError(names.substr(names.find(',') + 1),
                                 fmt::format("'{}' is not a whole number of 1 or more", text));
    store(count);
  };
  return command.add_option_function<std::string>(names, parse, help)->type_name("N");
}

CLI::Option* add_dims(CLI::App& command, DimSizes& dims, const std::string& help, const std::string& names) {
  return add_pairs(command, names, "NAME=SIZE", dims, parse_dimension, help);
}

void add_workloads(CLI::App& command, SplitOptions& options) {
  const auto store = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const size_t colon = text.find(':');
      const bool is_named = colon < text.find('=');
      if (is_named) options.workloads.push_back({.name = CLI::detail::trim_copy(text.substr(0, colon))});
      read_pairs(is_named ? text.substr(colon + 1) : text, "--workload", "NAME=SIZE",
                 is_named ? options.workloads.back().sizes : options.workload, parse_dimension);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--workload", store,
          "Count flops and memory at these sizes, which the shards do not keep. Repeatable; a plan fits each "
          "named one, as in prompt:length=1024")
      ->type_name("[NAME:]DIM=SIZE,...")
      ->allow_extra_args(false);
}

CLI::Option* add_size(CLI::App& command, const std::string& flag, std::optional<uint64_t>& size,
                      const std::string& help) {
  const auto store = [&size, flag](const std::string& text) {
    size = parse_size(text);
    if (!size)
      throw CLI::ValidationError(flag,
                                 fmt::format("'{}' is not a size such as 2GB, 1.5GiB or 1000000", text));
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("SIZE");
}

void add_renames(CLI::App& command, std::map<std::string, std::string>& renames) {
  add_pairs(command, "--rename", "OLD=NEW", renames, unless_empty, "Give a tensor another name; repeatable");
}

void add_connections(CLI::App& command, std::vector<std::pair<std::string, std::string>>& connections) {
  const auto store = [&connections](const std::vector<std::string>& lists) {
    for (const std::string& list : lists)
      for (const std::string& text : split_pairs(list))
        connections.push_back(read_pair(text, "--connect", "OUTPUT=INPUT", unless_empty));
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--connect", store, "Join an output to a later model's input of another name; repeatable")
      ->type_name("OUTPUT=INPUT")
      ->allow_extra_args(false);
}

CLI::Option* add_variants(CLI::App& command, std::vector<VariantOptions>& variants) {
  const auto store = [&variants](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const size_t colon = text.find(':');
      if (colon == std::string::npos || colon > text.find('='))
        throw CLI::ValidationError(
            "--variant", fmt::format("'{}' is not NAME:KEY=VALUE,..., as in decode:batch=1,tokens=1", text));
      VariantOptions& variant = variants.emplace_back(CLI::detail::trim_copy(text.substr(0, colon)));
      read_pairs(text.substr(colon + 1), "--variant", "KEY=VALUE", variant.values, unless_empty);
    }
  };
  return command
      .add_option_function<std::vector<std::string>>("--variant", store,
                                                     "Write a set of shards with these dimensions or inputs "
                                                     "fixed. Repeatable; the sets share their cuts and "
                                                     "their data files")
      ->type_name("NAME:KEY=VALUE,...")
      ->allow_extra_args(false);
}

void add_layer_flags(CLI::App& command, Settings& settings) {
  command.add_option("--block", settings.blocks, "A block whose children are the layers; repeatable")
      ->type_name("NAME")
      ->allow_extra_args(false);

  add_pairs(command, "--fix-input", "NAME=VALUE", settings.fixed_inputs, unless_empty,
            "Make an input a constant, such as true or [480,640], and replace each If that this decides by "
            "its branch; repeatable");
  command.add_flag("--fix-defaults", settings.fix_defaults, "Make each input that has a default a constant");
}

std::vector<CLI::Option*> add_verify_flags(CLI::App& command, VerifyOptions& options) {
  return {
      add_paths(command, "--inputs", options.inputs,
                "Inputs for one run, from numpy.savez, or a folder of such files; repeatable. Default: "
                "made-up ones")
          ->type_name("FILE.npz")
          ->allow_extra_args(false),
      add_path(command, "--save-inputs", options.save_inputs,
               "Write what each shard was fed, as DIR/split_K.npz")
          ->type_name("DIR"),
      command
          .add_option_function<std::string>(
              "--provider", [&options](const std::string& text) { options.provider = text; },
              "Run the shards on this provider of ONNX Runtime, as in CUDA or QNN:backend_type=htp")
          ->type_name("NAME[:KEY=VALUE,...]"),
      add_tolerance(command, "--rtol", options.rtol,
                    "For a provider, or for changed shards: the share of itself by which a value may be off"),
      add_tolerance(command, "--atol", options.atol,
                    "Likewise, the amount by which it may be off on top of that")};
}

}  // namespace onnxsplit::cli
