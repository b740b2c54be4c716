#include "arguments.h"

#include <algorithm>
#include <cmath>

namespace onnxsplit::python {

void Arguments::read_size(const char* keyword, std::optional<std::uint64_t>& target) const {
  if (!is_given(keyword)) return;

  target = parse_size(text_of(values_[keyword]));
  if (!target) refuse(keyword, "a size such as '2GB', '1.5GiB' or 1000000");
}

void Arguments::read_devices(const char* keyword, std::vector<Device>& target) const {
  if (!is_given(keyword)) return;

  std::vector<nb::object> items;
  if (nb::isinstance<nb::str>(values_[keyword]) || !nb::try_cast(values_[keyword], items))
    items = {values_[keyword]};
  std::string list;
  for (const nb::object& item : items) list += (list.empty() ? "" : ",") + text_of(item);
  try {
    target = parse_devices(list);
  } catch (const UsageError& error) {
    throw UsageError(std::string(keyword) + ": " + error.what());
  }
}

void Arguments::read_link(const char* keyword, std::optional<double>& target) const {
  if (is_given(keyword)) target = parse_link(text_of(values_[keyword]));
}

void Arguments::read_workloads(const char* keyword, SplitOptions& options) const {
  if (!is_given(keyword)) return;

  const std::string expectation = expected(DimSizes()) + ", or to such dicts";
  if (!nb::hasattr(values_[keyword], "keys")) refuse(keyword, expectation);
  for (const nb::handle name : values_[keyword]) {  // in the caller's order
    const nb::object value = values_[keyword][name];
    DimSizes sizes;
    int64_t size = 0;
    if (nb::isinstance<nb::str>(name) && nb::try_cast(value, size) && size >= 0)
      options.workload[text_of(name)] = size;
    else if (nb::isinstance<nb::str>(name) && convert(value, sizes))
      options.workloads.push_back({.name = text_of(name), .sizes = std::move(sizes)});
    else
      refuse(keyword, expectation);
  }
}

void Arguments::read_texts(const char* keyword, std::map<std::string, std::string>& target) const {
  std::map<std::string, nb::object> given;
  read(keyword, given);
  target.merge(texts_of(given));
}

void Arguments::read_pairs(const char* keyword,
                           std::vector<std::pair<std::string, std::string>>& target) const {
  std::map<std::string, nb::object> given;
  read(keyword, given);
  for (const auto& [first, value] : given) {
    std::vector<std::string> seconds;
    if (!convert(value, seconds) || seconds.empty())
      refuse(keyword, "a dict from each name to a name, or to a list of names");
    for (const std::string& second : seconds) target.emplace_back(first, second);
  }
}

void Arguments::read_variants(const char* keyword, std::vector<VariantOptions>& target) const {
  if (!is_given(keyword)) return;

  const char* const expectation = "a dict from names to dicts, such as {'decode': {'sequence_length': 1}}";
  if (!nb::hasattr(values_[keyword], "keys")) refuse(keyword, expectation);
  for (const nb::handle name : values_[keyword]) {  // in the caller's order
    std::map<std::string, nb::object> values;
    if (!nb::isinstance<nb::str>(name) || !nb::try_cast(values_[keyword][name], values))
      refuse(keyword, expectation);
    target.push_back({.name = text_of(name), .values = texts_of(values)});
  }
}

std::map<std::string, std::string> Arguments::texts_of(const std::map<std::string, nb::object>& values) {
  std::map<std::string, std::string> texts;
  for (const auto& [name, value] : values) texts[name] = literal_of(value);
  return texts;
}

std::string Arguments::literal_of(nb::handle value) {
  if (nb::hasattr(value, "tolist")) return literal_of(value.attr("tolist")());  // as NumPy's arrays have
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value) ? "true" : "false";
  if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value)) return text_of(value);

  std::string items;
  for (const nb::handle item : value) items += (items.empty() ? "" : ",") + literal_of(item);
  return "[" + items + "]";
}

bool Arguments::convert(nb::handle given, DimSizes& sizes) {
  return nb::try_cast(given, sizes) &&
         std::ranges::all_of(sizes, [](const auto& named) { return named.second >= 0; });
}

bool Arguments::convert(nb::handle given, double& number) {
  return nb::try_cast(given, number) && std::isfinite(number) && number >= 0;
}

std::string Arguments::text_of(nb::handle value) {
  std::string text;
  return nb::try_cast(nb::str(value), text) ? text : nb::repr(value).c_str();
}

bool Arguments::is_given(const char* keyword) const { return !values_[keyword].is_none(); }

void Arguments::refuse(const char* keyword, const std::string& expectation) const {
  constexpr size_t kMaxShown = 80;  // a whole model may have been passed for its path
  std::string given = nb::repr(values_[keyword]).c_str();
  if (given.size() > kMaxShown) given = given.substr(0, kMaxShown) + "...";
  throw UsageError(std::string(keyword) + " must be " + expectation + ", not " + given);
}

}  // namespace onnxsplit::python
