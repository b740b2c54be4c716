#include "onnxsplit/check.h"

#include "manifest/json.h"
#include "prepare/diagnostics.h"
#include "verify/check_folder.h"
#include "verify/check_model.h"

namespace onnxsplit {

CheckReport check(const std::filesystem::path& model_or_folder) {
  return with_file_errors([&] {
    CheckReport report;
    if (fs::is_directory(model_or_folder))
      check_folder(model_or_folder, report);
    else
      check_model(model_or_folder, report);
    return report;
  });
}

std::string to_json(const CheckReport& report) {
  return dump({{"ok", report.faults.empty()}, {"faults", report.faults}, {"warnings", report.warnings}});
}

}  // namespace onnxsplit
