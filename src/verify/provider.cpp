#include "verify/provider.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <regex>

#include "base/messages.h"

namespace onnxsplit {
namespace {

void add_plugins_in(const fs::path& folder, int depth, std::map<std::string, fs::path>& plugins) {
  static const std::regex kLibrary(R"((?:lib)?onnxruntime_providers_(\w+)\.(?:so|dll|dylib))");
  for (const fs::path& path : fs::list(folder)) {
    const std::string name = path.filename().string();
    if (std::smatch match; std::regex_match(name, match, kLibrary) && match[1] != "shared")
      plugins.try_emplace(match[1], path);
  }
  if (depth == 0) return;
  for (const fs::path& path : fs::list(folder)) add_plugins_in(path, depth - 1, plugins);
}

}  // namespace

std::string_view short_provider_name(std::string_view name) {
  constexpr std::string_view kEnding = "ExecutionProvider";
  return absl::EndsWithIgnoreCase(name, kEnding) ? name.substr(0, name.size() - kEnding.size()) : name;
}

bool Provider::is(std::string_view other) const {
  return absl::EqualsIgnoreCase(name, short_provider_name(other));
}

Provider parse_provider(std::string_view text) {
  const auto refuse = [&] {
    fail<UsageError>("'{}' is not a provider with its options; write it as in {}", text,
                     option("provider", "QNN:backend_type=htp"));
  };
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  Provider provider{.name = std::string(short_provider_name(absl::StripAsciiWhitespace(parts.first)))};
  if (provider.name.empty() || provider.name.find_first_of("=,") != std::string::npos) refuse();

  for (const std::string_view pair : absl::StrSplit(parts.second, ',', absl::SkipWhitespace())) {
    const size_t equals = pair.find('=');
    const std::string key(absl::StripAsciiWhitespace(pair.substr(0, equals)));
    if (equals == std::string_view::npos || key.empty()) refuse();
    if (!provider.options.emplace(key, absl::StripAsciiWhitespace(pair.substr(equals + 1))).second)
      fail<UsageError>("the provider's option '{}' is given twice; drop one", key);
  }
  return provider;
}

std::map<std::string, fs::path> find_plugins(const fs::path& runtime_library) {
  std::map<std::string, fs::path> plugins;
  const fs::path own = runtime_library.parent_path();
  if (own.empty()) return plugins;
  add_plugins_in(own, 0, plugins);
  if (own.filename() != fs::path("capi")) return plugins;

  for (const fs::path& package : fs::list(own.parent_path().parent_path()))
    if (package.filename().string().starts_with("onnxruntime_")) add_plugins_in(package, 2, plugins);
  return plugins;
}

}  // namespace onnxsplit
