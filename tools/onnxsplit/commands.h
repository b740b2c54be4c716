#pragma once

#include <CLI/CLI.hpp>

#include "base/path.h"
#include "onnxsplit/prove.h"
#include "onnxsplit/verify.h"
#include "onnxsplit/written_model.h"

namespace onnxsplit::cli {

enum ExitCode : uint8_t { kDone = 0, kFailed = 1, kUsage = 2, kFaultFound = 3 };

/// The flags that every command has.
struct Mode {
  bool json = false;
  bool quiet = false;
  bool verbose = false;
};

struct Command {
  CLI::App* flags;
  std::function<ExitCode(const Mode&)> run;
};

// Each of these defines a command's flags under `app`.
Command split_command(CLI::App& app);
Command inspect_command(CLI::App& app);
Command shapes_command(CLI::App& app);
Command extract_command(CLI::App& app);
Command merge_command(CLI::App& app);
Command check_command(CLI::App& app);
Command verify_command(CLI::App& app);
Command prove_command(CLI::App& app);

/// Prints what extract or merge wrote.
void tell_written(const WrittenModel& model, const std::string& path, const Mode& mode);

/// Faults go to the log; what held goes to `say`. `subject` is the folder of shards, or the other file.
ExitCode tell_verdict(const VerifyReport& report, const std::string& subject,
                      const std::function<void(std::string_view)>& say);
ExitCode tell_proof(const ProveReport& report, const std::function<void(std::string_view)>& say);

}  // namespace onnxsplit::cli
