#include "write/transformers_js.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"

namespace onnxsplit {
namespace {

constexpr size_t kMaxLoadedDataFiles = 100;

}  // namespace

void warn_of_many_data_files(const std::string& model, size_t count, const Observer& observer) {
  if (count > kMaxLoadedDataFiles)
    warn(observer, fmt::format("{} has {} data files, and transformers.js loads at most {}; raise {}", model,
                               count, kMaxLoadedDataFiles, option("max-file-size")));
}

void tell_data_file_setting(const std::string& model, size_t count, const Observer& observer) {
  if (count == 0 || count > kMaxLoadedDataFiles || !observer.note) return;
  observer.note(
      fmt::format("for transformers.js, put this in config.json: "
                  R"("transformers.js_config": {{"use_external_data_format": {{{}: {}}}}})",
                  nlohmann::json(to_json_text(model)).dump(), count));
}

}  // namespace onnxsplit
