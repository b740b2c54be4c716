#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "onnxsplit/split.h"

namespace onnxsplit::python {

namespace nb = nanobind;

/// The arguments of a Python function, by name. Each `read` leaves its target alone if the argument is None,
/// and throws a UsageError that names the keyword if it will not do.
class Arguments {
 public:
  explicit Arguments(nb::dict values) : values_(std::move(values)) {}

  /// For an argument that cannot be None.
  template <class Value>
  [[nodiscard]] Value get(const char* keyword) const {
    Value value{};
    if (!convert(values_[keyword], value)) refuse(keyword, expected(value));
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
      if (name == text_of(values_[keyword])) {
        target = choice;
        return;
      }
      names += (names.empty() ? "'" : ", '") + name + "'";
    }
    refuse(keyword, "one of " + names);
  }

 private:
  template <class Value>
  static bool convert(nb::handle given, Value& value) {
    return nb::try_cast(given, value);
  }

  /// One item stands for a list of one.
  template <class Item>
  static bool convert(nb::handle given, std::vector<Item>& items) {
    return nb::try_cast(given, items.emplace_back()) || nb::try_cast(given, items);
  }

  static bool convert(nb::handle given, DimSizes& sizes);
  static bool convert(nb::handle given, double& number);

  template <class Value>
  static std::string expected(const Value&) {
    if constexpr (std::is_same_v<Value, bool>) return "True or False";
    if constexpr (std::is_integral_v<Value>) return "a positive whole number";
    if constexpr (std::is_floating_point_v<Value>) return "a number of 0 or more";
    if constexpr (std::is_same_v<Value, std::filesystem::path>) return "a path";
    if constexpr (std::is_same_v<Value, DimSizes>) return "a dict from names to sizes of 0 or more";
    return std::is_same_v<Value, std::string> ? "a string" : "a dict with names for keys";
  }

  template <class Item>
  static std::string expected(const std::vector<Item>&) {
    return expected(Item()) + ", or a list of them";
  }

  static std::string text_of(nb::handle value);
  static std::string literal_of(nb::handle value);
  static std::map<std::string, std::string> texts_of(const std::map<std::string, nb::object>& values);
  [[nodiscard]] bool is_given(const char* keyword) const;
  [[noreturn]] void refuse(const char* keyword, const std::string& expectation) const;

  nb::dict values_;
};

}  // namespace onnxsplit::python
