#include "support/program.h"

#include <sys/wait.h>

namespace onnxsplit::test {

Outcome shell(const std::string& line, const fs::path& folder) {
  const fs::path logs = scratch();
  write_file(logs / "script", fmt::format("cd '{}'\nPATH='{}':$PATH\n{}\nexit $?", folder.string(),
                                          folder_of(ONNXSPLIT_PROGRAM).string(), line));
  const std::string command =
      fmt::format("env --default-signal bash '{0}/script' >'{0}/out' 2>'{0}/err'", logs.string());
  const int status =
      std::system(command.c_str());  // NOLINT(bugprone-command-processor, concurrency-mt-unsafe)
  return {.code = WEXITSTATUS(status), .out = contents(logs / "out"), .err = contents(logs / "err")};
}

fs::path folder_with_sample() {
  const fs::path folder = scratch();
  fs::copy_file(sample_model(), folder / "model.onnx");
  return folder;
}

std::string with_fault(const std::string& fault) {
  return fmt::format("FAULT={} LD_PRELOAD='{}' ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 ", fault,
                     ONNXSPLIT_FAULTS);
}

}  // namespace onnxsplit::test
