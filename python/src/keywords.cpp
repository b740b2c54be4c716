#include "keywords.h"

#include <algorithm>
#include <cctype>

namespace onnxsplit::python {
namespace {

std::string as_literal(const std::string& value) {
  if (value == "true") return "True";
  if (value == "false") return "False";
  if (value == "true|false") return "True or False";

  // A placeholder is in capitals, and a name from a model has its quotes already.
  const auto is_bare = [](unsigned char letter) {
    return std::isdigit(letter) != 0 || std::isupper(letter) != 0;
  };
  return std::ranges::all_of(value, is_bare) || value.starts_with('\'') ? value : '"' + value + '"';
}

std::string as_keyword(const Option& option) {
  std::string keyword = option.name == "from" ? "from_" : option.name;
  std::ranges::replace(keyword, '-', '_');
  if (option.value.empty()) return keyword;

  keyword += '=';
  for (const std::string& key : option.keys) keyword.append("{\"").append(key).append("\": ");
  return keyword + as_literal(option.value) + std::string(option.keys.size(), '}');
}

std::string as_call(const std::string& name, const std::vector<Option>& options) {
  std::string arguments;
  for (const Option& option : options) {
    if (option.name == "json") continue;  // a function returns its result
    arguments.append(arguments.empty() ? "" : ", ")
        .append(as_keyword(option))
        .append(option.value.empty() ? "=..." : "");
  }
  return "`onnxsplit." + name + "(" + arguments + ")`";
}

}  // namespace

Wording in_keywords() { return {.option = as_keyword, .command = as_call}; }

}  // namespace onnxsplit::python
