#include "arguments.h"

#include <absl/strings/escaping.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace onnxsplit::python {
namespace {

constexpr const char* kAnyDict = "a dict with names for keys";

/// Names and paths need not be UTF-8, so they come in hex.
Given read_given(const nlohmann::json& described) {
  const auto bytes = [&](const char* key) {
    std::string decoded;
    std::ignore = absl::HexStringToBytes(described.value(key, ""), &decoded);
    return decoded;
  };
  Given given{described.at("kind").get<std::string>(), bytes("text"), bytes("file"), bytes("shown"),
              bytes("key")};
  for (const nlohmann::json& item : described.at("items")) given.items.push_back(read_given(item));
  return given;
}

/// As it would be typed on the command line.
std::string literal_of(const Given& value) {
  if (value.kind == "bool") return value.text == "True" ? "true" : "false";
  if (value.kind != "list") return value.text;

  std::string items;
  for (const Given& item : value.items) items += (items.empty() ? "" : ",") + literal_of(item);
  return "[" + items + "]";
}

std::map<std::string, std::string> literals_of(const std::vector<Given>& entries) {
  std::map<std::string, std::string> literals;
  for (const Given& entry : entries) literals[entry.key] = literal_of(entry);
  return literals;
}

}  // namespace

Arguments::Arguments(std::string_view json) {
  for (Given& given : read_given(nlohmann::json::parse(json)).items) values_[given.key] = given;
}

void Arguments::read_size(const char* keyword, std::optional<std::uint64_t>& target) const {
  if (!is_given(keyword)) return;

  target = parse_size(values_.at(keyword).text);
  if (!target) refuse(keyword, "a size such as '2GB', '1.5GiB' or 1000000");
}

void Arguments::read_devices(const char* keyword, std::vector<Device>& target) const {
  if (!is_given(keyword)) return;

  std::string list = values_.at(keyword).text;
  for (const Given& item : values_.at(keyword).items) list += (list.empty() ? "" : ",") + item.text;
  try {
    target = parse_devices(list);
  } catch (const UsageError& error) {
    throw UsageError(std::string(keyword) + ": " + error.what());
  }
}

void Arguments::read_link(const char* keyword, std::optional<double>& target) const {
  if (is_given(keyword)) target = parse_link(values_.at(keyword).text);
}

void Arguments::read_workloads(const char* keyword, SplitOptions& options) const {
  const std::string expectation = expected(DimSizes()) + ", or to such dicts";
  for (const Given& entry : entries(keyword, expectation)) {
    if (int64_t size = 0; convert(entry, size))
      options.workload[entry.key] = size;
    else if (DimSizes sizes; convert(entry, sizes))
      options.workloads.push_back({.name = entry.key, .sizes = std::move(sizes)});
    else
      refuse(keyword, expectation);
  }
}

void Arguments::read_texts(const char* keyword, std::map<std::string, std::string>& target) const {
  target.merge(literals_of(entries(keyword, kAnyDict)));
}

void Arguments::read_pairs(const char* keyword,
                           std::vector<std::pair<std::string, std::string>>& target) const {
  for (const Given& entry : entries(keyword, kAnyDict)) {
    std::vector<std::string> seconds;
    if (!convert(entry, seconds) || seconds.empty())
      refuse(keyword, "a dict from each name to a name, or to a list of names");
    for (const std::string& second : seconds) target.emplace_back(entry.key, second);
  }
}

void Arguments::read_variants(const char* keyword, std::vector<VariantOptions>& target) const {
  const char* const expectation = "a dict from names to dicts, such as {'decode': {'sequence_length': 1}}";
  for (const Given& entry : entries(keyword, expectation)) {
    if (entry.kind != "dict") refuse(keyword, expectation);
    target.push_back({.name = entry.key, .values = literals_of(entry.items)});
  }
}

bool Arguments::convert(const Given& given, bool& truth) {
  truth = given.text == "True";
  return given.kind == "bool";
}

bool Arguments::convert(const Given& given, int64_t& size) {
  return given.kind == "int" && absl::SimpleAtoi(given.text, &size) && size >= 0;
}

bool Arguments::convert(const Given& given, double& number) {
  return (given.kind == "int" || given.kind == "float") && absl::SimpleAtod(given.text, &number) &&
         std::isfinite(number) && number >= 0;
}

bool Arguments::convert(const Given& given, std::string& text) {
  text = given.text;
  return given.kind == "str";
}

const std::vector<Given>& Arguments::entries(const char* keyword, const std::string& expectation) const {
  if (is_given(keyword) && values_.at(keyword).kind != "dict") refuse(keyword, expectation);
  return values_.at(keyword).items;
}

bool Arguments::is_given(const char* keyword) const { return values_.at(keyword).kind != "none"; }

void Arguments::refuse(const char* keyword, const std::string& expectation) const {
  throw UsageError(std::string(keyword) + " must be " + expectation + ", not " + values_.at(keyword).shown);
}

}  // namespace onnxsplit::python
