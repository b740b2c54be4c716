#pragma once

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/path.h"
#include "onnxsplit/split.h"

namespace onnxsplit::python {

/// A Python value, as _core.py describes it.
struct Given {
  std::string kind;          ///< none, bool, int, float, str, path, list, dict or other
  std::string text;          ///< as str() gives its value
  std::string file;          ///< of a str or a path, as the system names files
  std::string shown;         ///< of an argument, as repr() gives it
  std::string key;           ///< of an item of a dict
  std::vector<Given> items;  ///< of a list or a dict, in the caller's order
};

/// The arguments of a Python function, by name. Each `read` leaves its target alone if the argument is None,
/// and throws a UsageError that names the keyword if it will not do.
class Arguments {
 public:
  explicit Arguments(std::string_view json);

  /// For an argument that cannot be None.
  template <class Value>
  [[nodiscard]] Value get(const char* keyword) const {
    Value value{};
    if (!convert(values_.at(keyword), value)) refuse(keyword, expected(value));
    return value;
  }

  template <class Value>
  void read(const char* keyword, Value& target) const {
    if (is_given(keyword)) target = get<Value>(keyword);
  }

  template <class Value>
  void read(const char* keyword, std::optional<Value>& target) const {
    if (is_given(keyword)) target = get<Value>(keyword);
  }

  /// Bytes, or a text such as "2GB".
  void read_size(const char* keyword, std::optional<std::uint64_t>& target) const;

  /// A text such as "8GB@3,2GB", or a list of such texts and of numbers of bytes.
  void read_devices(const char* keyword, std::vector<Device>& target) const;

  /// A text such as "1Gbit".
  void read_link(const char* keyword, std::optional<double>& target) const;

  /// A dict whose values are sizes, or the dicts of named workloads.
  void read_workloads(const char* keyword, SplitOptions& options) const;

  /// Each value as it would be typed after NAME= on the command line.
  void read_texts(const char* keyword, std::map<std::string, std::string>& target) const;

  /// A dict from each name to another, or to a list of others.
  void read_pairs(const char* keyword, std::vector<std::pair<std::string, std::string>>& target) const;

  /// A dict from each variant's name to a dict of what it fixes.
  void read_variants(const char* keyword, std::vector<VariantOptions>& target) const;

  template <class Choice, class Target>
  void read_choice(const char* keyword, const std::vector<std::pair<std::string, Choice>>& choices,
                   Target& target) const {
    if (!is_given(keyword)) return;

    std::string names;
    for (const auto& [name, choice] : choices) {
      if (name == values_.at(keyword).text) {
        target = choice;
        return;
      }
      names += (names.empty() ? "'" : ", '") + name + "'";
    }
    refuse(keyword, "one of " + names);
  }

 private:
  template <class Value>
  static bool convert(const Given& given, Value& value) {
    if constexpr (std::is_integral_v<Value>)
      return given.kind == "int" && absl::SimpleAtoi(given.text, &value);
    if constexpr (std::is_base_of_v<std::filesystem::path, Value>) value = fs::path(given.file);
    return (given.kind == "str" || given.kind == "path") && given.file.find('\0') == std::string::npos;
  }

  /// One item stands for a list of one.
  template <class Item>
  static bool convert(const Given& given, std::vector<Item>& items) {
    if (given.kind != "list") return convert(given, items.emplace_back());
    return std::ranges::all_of(given.items,
                               [&](const Given& item) { return convert(item, items.emplace_back()); });
  }

  template <class Item>
  static bool convert(const Given& given, std::map<std::string, Item>& items) {
    return given.kind == "dict" && std::ranges::all_of(given.items, [&](const Given& item) {
             return convert(item, items[item.key]);
           });
  }

  static bool convert(const Given& given, bool& truth);
  static bool convert(const Given& given, int64_t& size);
  static bool convert(const Given& given, double& number);
  static bool convert(const Given& given, std::string& text);

  template <class Value>
  static std::string expected(const Value&) {
    if constexpr (std::is_same_v<Value, bool>) return "True or False";
    if constexpr (std::is_integral_v<Value>) return "a positive whole number";
    if constexpr (std::is_floating_point_v<Value>) return "a number of 0 or more";
    if constexpr (std::is_base_of_v<std::filesystem::path, Value>) return "a path";
    if constexpr (std::is_same_v<Value, DimSizes>) return "a dict from names to sizes of 0 or more";
    return std::is_same_v<Value, std::string> ? "a string" : "a dict with names for keys";
  }

  template <class Item>
  static std::string expected(const std::vector<Item>&) {
    return expected(Item()) + ", or a list of them";
  }

  /// The items of a dict. None, if the argument is None.
  [[nodiscard]] const std::vector<Given>& entries(const char* keyword, const std::string& expectation) const;
  [[nodiscard]] bool is_given(const char* keyword) const;
  [[noreturn]] void refuse(const char* keyword, const std::string& expectation) const;

  std::map<std::string, Given> values_;
};

}  // namespace onnxsplit::python
