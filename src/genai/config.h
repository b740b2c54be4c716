#pragma once

#include "base/file.h"
#include "base/messages.h"
#include "manifest/json.h"

// Reading a genai_config.json.
namespace onnxsplit {

inline constexpr const char* kGenaiConfigName = "genai_config.json";

// Where GenAI's tensors have their lengths: tokens, a mask and logits, and a cache.
inline constexpr size_t kTokenAxis = 1;
inline constexpr size_t kCacheAxis = 2;

/// Runs `read`, and turns what JSON throws about the config at `path` into a PlanError.
void reading_genai_config(const fs::path& path, const auto& read) {
  try {
    read();
  } catch (const Json::exception& error) {
    fail<PlanError>("{} is not a GenAI decoder's config ({}); give the {} that came with the model",
                    path.string(), error.what(), kGenaiConfigName);
  }
}

/// The value at a JSON pointer, or null.
const Json& setting(const Json& config, const char* pointer);
int64_t number_at(const Json& config, const char* pointer, int64_t fallback);

/// Each provider's name, in lower case, with its options.
std::map<std::string, Json> providers_of(const Json& config);

/// The tensors that the runtime binds by name. A role is the key that the config has for one.
class Bindings {
 public:
  explicit Bindings(const Json& config);

  /// Empty for a tensor that the runtime does not bind.
  [[nodiscard]] std::string role_of(std::string_view name) const;
  [[nodiscard]] const std::string& name_of(const std::string& role) const { return patterns_.at(role); }

 private:
  std::map<std::string, std::string> patterns_ = {{"input_ids", "input_ids"},
                                                  {"attention_mask", "attention_mask"},
                                                  {"position_ids", "position_ids"},
                                                  {"past_sequence_length", "past_sequence_length"},
                                                  {"current_sequence_length", "current_sequence_length"},
                                                  {"total_sequence_length", "total_sequence_length"},
                                                  {"past_key_names", "past_key_values.%d.key"},
                                                  {"past_value_names", "past_key_values.%d.value"},
                                                  {"present_key_names", "present.%d.key"},
                                                  {"present_value_names", "present.%d.value"},
                                                  {"present_conv_names", "present.%d.conv_state"},
                                                  {"present_recurrent_names", "present.%d.recurrent_state"},
                                                  {"logits", "logits"}};
};

inline bool is_cache_role(const std::string& role) {
  return role == "past_key_names" || role == "past_value_names";
}

}  // namespace onnxsplit
