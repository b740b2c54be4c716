#include <utility>

#include "base/messages.h"

namespace onnxsplit {
namespace {

std::string as_flag(const Option& option) {
  const std::string flag = option.name == "output" ? "-o" : "--" + option.name;
  if (!option.keys.empty()) return fmt::format("{} {}={}", flag, fmt::join(option.keys, ":"), option.value);
  return option.value.empty() || option.value == "true" ? flag : flag + " " + option.value;
}

std::string as_command_line(const std::string& name, const std::vector<Option>& options) {
  std::string line = "`onnxsplit " + name;
  for (const Option& option : options) line += " " + as_flag(option);
  return line + "`";
}

Wording& current_wording() {
  static Wording wording{.option = as_flag, .command = as_command_line};
  return wording;
}

}  // namespace

void set_wording(Wording wording) { current_wording() = std::move(wording); }

std::string spell(const Option& option) { return current_wording().option(option); }

std::string command(const std::string& name, const std::vector<Option>& options) {
  return current_wording().command(name, options);
}

}  // namespace onnxsplit
