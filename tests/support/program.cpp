#include "support/program.h"

#include "base/shared_library.h"

namespace onnxsplit::test {
namespace {

/// A folder whose `onnxsplit` starts another system's program, under Wine or qemu.
std::optional<std::string> emulated_program() { return environment_variable("ONNXSPLIT_EMULATED"); }

}  // namespace

Outcome shell(const std::string& line, const fs::path& folder) {
  if (kIsWindows) skip("needs bash");
  if (emulated_program() && line.find("ulimit") != std::string::npos)
    skip("needs limits on the program alone");

  const fs::path logs = scratch();
  write_file(logs / "script",
             fmt::format("cd '{}'\nPATH='{}':$PATH\n{}\nexit $?", folder.string(),
                         emulated_program().value_or(folder_of(ONNXSPLIT_PROGRAM).string()), line));
  const std::string command =
      fmt::format("cd '{}'; env --default-signal bash script >out 2>err; echo $? >code", logs.string());
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor, concurrency-mt-unsafe)
  return {.code = std::stoi(contents(logs / "code")),
          .out = contents(logs / "out"),
          .err = contents(logs / "err")};
}

fs::path folder_with_sample() {
  const fs::path folder = scratch();
  fs::copy_file(sample_model(), folder / "model.onnx");
  return folder;
}

std::string with_fault(const std::string& fault) {
  if (kIsWindows || emulated_program()) skip("needs to preload a library");
  return fmt::format("FAULT={} LD_PRELOAD='{}' ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 ", fault,
                     ONNXSPLIT_FAULTS);
}

}  // namespace onnxsplit::test
