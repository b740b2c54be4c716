#pragma once

#include <chrono>

#include "analysis/model_analysis.h"
#include "base/messages.h"

// What the commands tell an observer on their way.
namespace onnxsplit {

/// Runs a stage, and says how long it took.
auto timed(const Observer& observer, std::string_view stage, const auto& run) {
  const auto start = std::chrono::steady_clock::now();
  auto result = run();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  explain(observer, fmt::format("{} took {:.0f} ms", stage, taken.count()));
  return result;
}

/// Passes each warning on only the first time, as variants have most of theirs in common.
Observer warning_once(Observer observer);

/// Holds back the warnings of a try that may be thrown away.
class HeldWarnings {
 public:
  explicit HeldWarnings(const Observer& told);

  [[nodiscard]] const Observer& observer() const { return holding_; }
  void tell() const;

 private:
  const Observer& told_;
  std::shared_ptr<std::vector<std::string>> held_ = std::make_shared<std::vector<std::string>>();
  Observer holding_;
};

void warn_if_newer(const Model& model, const Observer& observer);

/// What was found and how, and what was passed over. Sizes that make a node invalid are an error.
void report_analysis(const ModelAnalysis& analysis, const Observer& observer);

/// Runs a command. What the standard library throws about files becomes a FileError.
auto with_file_errors(const auto& run) {
  try {
    return run();
  } catch (const fs::filesystem_error& error) {
    fail_on_file("use", error.path1(), error.code());
  }
}

}  // namespace onnxsplit
