#include "base/messages.h"

#include <absl/strings/match.h>

#include <algorithm>

#include <numeric>

namespace onnxsplit {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

constexpr size_t kMaxComparedLength = 200;

/// The candidates that are close to `typed`, each with its distance, the closest first.
std::vector<std::pair<size_t, std::string_view>> close_to(std::string_view typed,
                                                          const std::vector<std::string>& candidates) {
  const size_t too_far = 2 + (typed.size() / 4);
  std::vector<std::pair<size_t, std::string_view>> close;
  for (const std::string& candidate : candidates) {
    if (typed.size() > kMaxComparedLength || candidate.size() >= typed.size() + too_far) continue;
    if (const size_t distance = edit_distance(typed, candidate); distance < too_far)
      close.emplace_back(distance, candidate);
  }
  std::ranges::stable_sort(close, {}, &std::pair<size_t, std::string_view>::first);
  return close;
}

}  // namespace

void warn(const Observer& observer, const std::string& message) {
  if (observer.warning) observer.warning(message);
}

void warn_of_no_effect(const Observer& observer, const std::string& name, std::string_view why) {
  warn(observer, fmt::format("{} has no effect here; {}", option(name), why));
}

void explain(const Observer& observer, const std::string& message) {
  if (observer.detail) observer.detail(message);
}

std::string list_names(const std::vector<std::string>& names, size_t most) {
  if (names.empty()) return "none";
  const size_t shown = std::min(names.size(), most);
  const std::string listed = fmt::format("'{}'", fmt::join(names.data(), names.data() + shown, "', '"));
  return shown == names.size() ? listed : fmt::format("{} and {} more", listed, names.size() - shown);
}

std::string nearest_name(std::string_view typed, const std::vector<std::string>& candidates) {
  const auto close = close_to(typed, candidates);
  return close.empty() ? "" : std::string(close.front().second);
}

std::string suggest(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string nearest = nearest_name(typed, candidates);
  return nearest.empty() ? "" : fmt::format(" (did you mean '{}'?)", nearest);
}

std::string suggest_several(std::string_view typed, const std::vector<std::string>& candidates) {
  constexpr size_t kMaxSuggested = 3;
  std::vector<std::string_view> names;
  const auto close = close_to(typed, candidates);
  for (const auto& [distance, name] : close)
    if (distance == close.front().first) names.push_back(name);
  if (close.empty())
    std::ranges::copy_if(candidates, std::back_inserter(names),
                         [&](const std::string& name) { return absl::StrContainsIgnoreCase(name, typed); });

  names.resize(std::min(names.size(), kMaxSuggested));
  return names.empty() ? "" : fmt::format(" (did you mean '{}'?)", fmt::join(names, "' or '"));
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_range(const std::vector<std::string>& names) {
  if (names.empty()) return "";
  return names.size() == 1 ? names.front() : fmt::format("{} to {}", names.front(), names.back());
}

std::string describe_ops(const OpCounts& ops) {
  std::vector<std::pair<std::string, size_t>> ordered(ops.begin(), ops.end());
  std::ranges::stable_sort(ordered, std::greater(), &std::pair<std::string, size_t>::second);
  std::string text;
  for (const auto& [op, count] : ordered) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, op);
  return text;
}

std::string describe_type(const Tensor& tensor) {
  const std::string type = tensor.type.empty() ? "?" : tensor.type;
  if (!tensor.shape) return type + "[...]";
  std::vector<std::string> dims;
  for (const Dimension& dim : *tensor.shape)
    dims.push_back(std::visit([](const auto& size) { return fmt::to_string(size); }, dim));
  return fmt::format("{}[{}]", type, fmt::join(dims, ", "));
}

}  // namespace onnxsplit
