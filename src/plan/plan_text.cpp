#include "plan/plan_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/messages.h"
#include "base/text.h"
#include "plan/settings.h"
#include "plan/variant_list.h"

namespace onnxsplit {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxQuoteLength = 80;

ShardIndexes parse_olive(std::string_view text) {
  ShardIndexes indexes;
  for (std::string_view entry : absl::StrSplit(text, absl::ByAnyChar(";\r\n"), absl::SkipWhitespace())) {
    entry = absl::StripAsciiWhitespace(entry);
    const size_t equals = entry.find('=');
    const std::string_view name = absl::StripAsciiWhitespace(entry.substr(0, equals));
    size_t shard = 0;
    if (equals == std::string_view::npos || name.empty() ||
        !absl::SimpleAtoi(entry.substr(equals + 1), &shard))
      fail<PlanError>(
          "cannot read the plan's entry '{}'; write NAME=SHARD with a shard number of 0 or more, and a ';' "
          "between entries",
          entry.substr(0, kMaxQuoteLength));
    indexes.emplace_back(name, shard);
  }
  return indexes;
}

ShardIndexes indexes_in(const Json& object) {
  if (object.is_string()) return parse_olive(object.get<std::string>());
  if (!object.is_object())
    fail<PlanError>("the plan holds a JSON {} where it needs an object of name to shard", object.type_name());
  ShardIndexes indexes;
  for (const auto& [name, shard] : object.items()) {
    // Scripts and spreadsheets also write 1.0 and "1".
    const std::string text = shard.is_string() ? shard.get<std::string>() : shard.dump();
    size_t index = 0;
    if (!absl::SimpleAtoi(absl::StripSuffix(text, ".0"), &index))
      fail<PlanError>("the plan gives '{}' the shard {}; write a whole number of 0 or more", name,
                      shard.dump().substr(0, kMaxQuoteLength));
    indexes.emplace_back(name, index);
  }
  return indexes;
}

/// JSON lets the last of two equal keys win, which would hide a slip in an edited plan.
Json parse_json(std::string_view text) {
  constexpr int kMaxPlanDepth = 16;
  std::vector<std::map<std::string, Json>> objects;
  std::string key;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (depth > kMaxPlanDepth)
      fail<PlanError>("the plan nests deeper than the limit of {}; check that it is a plan", kMaxPlanDepth);
    if (event == Event::object_start) objects.emplace_back();
    if (event == Event::object_end) objects.pop_back();
    const std::string owner = std::exchange(key, event == Event::key ? parsed.get<std::string>() : "");
    if (event == Event::value && !owner.empty() &&
        objects.back().try_emplace(owner, parsed).first->second != parsed)
      fail<PlanError>("the plan lists '{}' twice, with different values; keep one", owner);
    return true;
  });
}

/// In the order of the text. A tool may have sorted the keys, so the one whose shards the manifest repeats
/// comes first.
std::vector<Variant> variants_in(const Json& plan, std::string_view text) {
  if (!plan.contains("variants")) return {};
  const auto keeps = [](int depth, Json::parse_event_t event, const nlohmann::ordered_json& key) {
    return depth != 1 || event != Json::parse_event_t::key || key == "variants";
  };
  const nlohmann::ordered_json ordered = nlohmann::ordered_json::parse(text, keeps).at("variants");
  if (!ordered.is_object())
    fail<PlanError>("the plan's variants are a JSON {}; write an object with a key for each",
                    ordered.type_name());

  std::vector<Variant> variants;
  bool has_first = false;
  for (const auto& [name, unused] : ordered.items()) {
    require_variant_name(name);
    const Json& variant = plan.at("variants").at(name);
    const bool is_first = !has_first && variant.value("shards", Json()) == plan.value("shards", Json());
    has_first |= is_first;
    variants.insert(is_first ? variants.begin() : variants.end(),
                    {.name = name, .settings = settings_from_json(variant.at("settings"))});
  }
  return variants;
}

std::vector<bool> sides_in(const Json& plan) {
  std::vector<bool> on_device;
  for (const Json& shard : plan.value("shards", Json::array()))
    if (shard.contains("on_device")) on_device.push_back(shard.at("on_device"));
  return on_device;
}

DimSizes sizes_in(const Json& workload) {
  for (const auto& [name, size] : workload.items())
    if (!size.is_number_unsigned() || size > INT64_MAX)
      fail<PlanError>("the plan's workload makes '{}' {}; write a whole number of 0 or more", name,
                      size.dump().substr(0, kMaxQuoteLength));
  return workload;
}

/// A tool may have sorted the keys, so the one that the manifest repeats comes first.
std::vector<NamedWorkload> workloads_in(const Json& plan) {
  const DimSizes first = sizes_in(plan.value("workload", Json::object()));
  const Json named = plan.value("workloads", Json());

  std::vector<NamedWorkload> workloads;
  for (const auto& [name, sizes] : named.items())
    workloads.push_back({.name = name, .sizes = sizes_in(sizes)});
  if (workloads.empty() && plan.contains("workload")) return {{.sizes = first}};
  std::ranges::stable_partition(workloads,
                                [&](const NamedWorkload& workload) { return workload.sizes == first; });
  return workloads;
}

Assignments parse_json_plan(std::string_view text) {
  try {
    const Json plan = map_text(parse_json(text), from_json_text);
    if (!plan.is_object() || !plan.contains("split_assignments")) return {.names = indexes_in(plan)};
    const Json version = plan.value("format_version", Json(kFormatVersion));
    if (!version.is_number())
      fail<PlanError>("the plan's format_version is a JSON {}; write a number, without quotes",
                      version.type_name());
    if (version > kFormatVersion)
      fail<PlanError>(
          "the plan has format_version {}, and this onnxsplit reads the numbers up to {}; update onnxsplit",
          version.dump(), kFormatVersion);
    return {.names = indexes_in(plan.at("split_assignments")),
            .starts = indexes_in(plan.value("shard_starts", Json::object())),
            .settings = settings_from_json(plan.value("settings", Json::object())),
            .variants = variants_in(plan, text),
            .limits = limits_from_json(plan.value("limits", Json::object())),
            .on_device = sides_in(plan),
            .workloads = workloads_in(plan)};
  } catch (const Json::exception& error) {
    fail<PlanError>("cannot read the plan as JSON: {}; mend it, or make one with {}", error.what(),
                    command("split", {{"dry-run", "true"}, {"json", "true"}}));
  }
}

}  // namespace

Assignments parse_plan(std::string_view text) {
  if (absl::StrContains(text, '\0'))
    fail<PlanError>(
        "the plan is not UTF-8 text (it may be UTF-16, as PowerShell's > saves it); save it as UTF-8, as `| "
        "Out-File -Encoding utf8 plan.json` does");
  text = absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (text.empty())
    fail<PlanError>("the plan is empty; make one with {}",
                    command("split", {{"dry-run", "true"}, {"json", "true"}}));

  const std::string_view first_line = text.substr(0, text.find_first_of("\r\n"));
  if (!text.starts_with('[') && first_line.find_first_of("={") == std::string_view::npos &&
      absl::StrContains(text, "\n{"))
    fail<PlanError>("the plan has '{}' before its JSON, which allows no comment or heading; remove that line",
                    first_line.substr(0, kMaxQuoteLength));
  return text.starts_with('{') || text.starts_with('[') ? parse_json_plan(text)
                                                        : Assignments{.names = parse_olive(text)};
}

Assignments read_plan(const std::string& text_or_path) {
  std::error_code no_path;
  const bool is_inline =
      text_or_path.find_first_of("={") != std::string::npos && !fs::exists(text_or_path, no_path);
  return parse_plan(is_inline || text_or_path.empty() ? text_or_path
                                                      : read_file(text_or_path, kMaxPlanBytes));
}

}  // namespace onnxsplit
