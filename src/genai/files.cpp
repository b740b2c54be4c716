#include "genai/files.h"

#include <array>

#include "base/messages.h"
#include "manifest/manifest.h"
#include "plan/plan_text.h"

namespace onnxsplit {
namespace {

constexpr int kMaxConfigDepth = 64;
constexpr const char* kTokenizerModule = "tokenizer_module.json";
constexpr const char* kMoreChatTemplates = "additional_chat_templates";
constexpr std::array kTokenizerFiles = {"tokenizer.json",      "tokenizer_config.json",
                                        "tokenizer.model",     "special_tokens_map.json",
                                        "added_tokens.json",   "vocab.json",
                                        "vocab.txt",           "merges.txt",
                                        "chat_template.jinja", "chat_template.json",
                                        kTokenizerModule};

std::string tiktoken_file(const fs::path& module) {
  try {
    return read_genai_json(module).value("tiktoken_file", "");
  } catch (const Json::exception& error) {
    fail<PlanError>("cannot read {} ({}); get the file that came with the model", module.string(),
                    error.what());
  }
}

/// One key of a tokenizer's file, or null. The rest, which may be a large vocabulary, is not kept.
nlohmann::json tokenizer_entry(const fs::path& path, const std::string& key) {
  if (!fs::is_regular_file(path)) return {};
  const auto keeps = [&](int depth, nlohmann::json::parse_event_t event, const nlohmann::json& parsed) {
    return depth <= kMaxConfigDepth &&
           (depth != 1 || event != nlohmann::json::parse_event_t::key || parsed == key);
  };
  const nlohmann::json file = nlohmann::json::parse(read_file(path, kMaxSideFileBytes), keeps, false);
  return file.contains(key) ? file.at(key) : nlohmann::json();
}

class SideFiles {
 public:
  SideFiles(const fs::path& config_path, const Observer& observer)
      : home_(folder_of(config_path)), config_path_(config_path), observer_(observer) {}

  void add_tokenizer(const std::string& directory) {
    const fs::path folder = inside("tokenizer_dir", directory);
    const size_t before = names_.size();
    for (const char* name : kTokenizerFiles) add_if_present(folder / name);
    if (names_.size() == before)
      warn(observer_, fmt::format("no tokenizer files lie in {}; copy them beside the shards yourself",
                                  (home_ / folder).string()));

    if (const fs::path templates = folder / kMoreChatTemplates; fs::is_directory(home_ / templates))
      for (const fs::path& path : fs::list(home_ / templates))
        if (path.extension() == ".jinja") add_if_present(templates / path.filename());

    if (!fs::is_regular_file(home_ / folder / kTokenizerModule)) return;
    if (const std::string file = tiktoken_file(home_ / folder / kTokenizerModule); !file.empty())
      add_named("tiktoken_file", folder / file);
  }

  void add_named(std::string_view key, const fs::path& path) {
    if (path.is_absolute()) return;  // it leads to the same file from any folder
    if (!add_if_present(inside(key, path)))
      warn(observer_,
           fmt::format("the {} '{}' is not in {}, so it is not copied; put it beside the shards yourself",
                       key, path.string(), home_.string()));
  }

  [[nodiscard]] const std::set<std::string>& names() const { return names_; }

 private:
  /// Links may lead to where the config itself really lies, as they do in the Hugging Face cache.
  [[nodiscard]] fs::path inside(std::string_view key, const fs::path& path) const {
    const fs::path plain = path.lexically_normal();
    const fs::path real = fs::weakly_canonical(home_ / plain);
    const bool is_home = lies_under(real, fs::canonical(home_)) ||
                         lies_under(real, fs::weakly_canonical(config_path_).parent_path());
    if (!why_not_inside(plain).empty() || !is_home)
      fail<PlanError>("the {} '{}' leads out of {}; move it into that folder, and name it from there", key,
                      path.string(), home_.string());
    return plain;
  }

  bool add_if_present(const fs::path& path) {
    if (!fs::is_regular_file(home_ / path)) return false;
    names_.insert(path.lexically_normal().string());
    return true;
  }

  fs::path home_;
  const fs::path& config_path_;
  const Observer& observer_;
  std::set<std::string> names_;
};

}  // namespace

Json read_genai_json(const fs::path& path) {
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxConfigDepth)
      fail<PlanError>("{} nests deeper than the limit of {}; check that it belongs to a GenAI model",
                      path.string(), kMaxConfigDepth);
    return true;
  };
  return Json::parse(read_file(path, kMaxPlanBytes), limit_depth);
}

std::optional<int64_t> unknown_token_id(const fs::path& config_path, const Json& config) {
  const fs::path folder = folder_of(config_path) / config.at("model").value("tokenizer_dir", ".");
  const nlohmann::json unknown = tokenizer_entry(folder / "tokenizer_config.json", "unk_token");
  const nlohmann::json text = unknown.contains("content") ? unknown.at("content") : unknown;
  for (const nlohmann::json& token : tokenizer_entry(folder / "tokenizer.json", "added_tokens"))
    if (token.contains("content") && token.at("content") == text) return token.at("id").get<int64_t>();
  return std::nullopt;
}

std::set<std::string> genai_side_files(const fs::path& config_path, const Json& config,
                                       const Observer& observer) {
  const Json& model = config.at("model");
  SideFiles files(config_path, observer);
  files.add_tokenizer(model.value("tokenizer_dir", "."));

  const Json options = model.at("decoder").value("session_options", Json::object());
  if (const std::string library = options.value("custom_ops_library", ""); !library.empty())
    files.add_named("custom_ops_library", library);
  for (const Json& library : options.value("custom_ops_libraries", Json::array()))
    files.add_named("custom_ops_library", library.get<std::string>());
  return files.names();
}

}  // namespace onnxsplit
