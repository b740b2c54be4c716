#include "flags.h"

#include <fmt/format.h>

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

/// A repeatable NAME=VALUE flag. `parse` gives nothing for a value that will not do.
template <class Value>
void add_pairs(CLI::App& command, const std::string& flag, const std::string& form,
               std::map<std::string, Value>& pairs, std::optional<Value> (*parse)(const std::string&),
               const std::string& help) {
  const auto store = [&pairs, flag, form, parse](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const size_t equals = text.rfind('=');
      const std::string name = CLI::detail::trim_copy(text.substr(0, equals));
      const std::optional<Value> value =
          equals == std::string::npos ? std::nullopt : parse(CLI::detail::trim_copy(text.substr(equals + 1)));
      if (name.empty() || !value) throw CLI::ValidationError(flag, fmt::format("'{}' is not {}", text, form));
      if (pairs.try_emplace(name, *value).first->second != *value)
        throw CLI::ValidationError(flag, fmt::format("'{}' is given two values", name));
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, store, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

}  // namespace

void add_model(CLI::App& command, std::string& model) {
  command.add_option("MODEL", model, "The .onnx file")->required()->type_name("");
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

void add_dims(CLI::App& command, DimSizes& dims, const std::string& help) {
  const auto parse = +[](const std::string& text) {
    return text.starts_with('-') ? std::nullopt : parse_number<int64_t>(text);
  };
  add_pairs(command, "--dim", "NAME=SIZE", dims, parse, help);
}

void add_layer_flags(CLI::App& command, Settings& settings) {
  command.add_option("--block", settings.blocks, "A block whose children are the layers; repeatable")
      ->type_name("NAME")
      ->allow_extra_args(false);
  const auto parse =
      +[](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  add_pairs(
      command, "--fix-input", "NAME=VALUE", settings.fixed_inputs, parse,
      "Make a one-element input a constant, and replace each If that this decides by its branch; repeatable");
}

std::vector<CLI::Option*> add_feed_flags(CLI::App& command, VerifyOptions& options) {
  return {command
              .add_option("--inputs", options.inputs,
                          "Inputs for one run, from numpy.savez; repeatable. Default: made-up ones")
              ->type_name("FILE.npz")
              ->allow_extra_args(false),
          command
              .add_option("--save-inputs", options.save_inputs,
                          "Write what each shard was fed, as DIR/split_K.npz")
              ->type_name("DIR")};
}

}  // namespace onnxsplit::cli
