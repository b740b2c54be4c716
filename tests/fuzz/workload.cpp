// Any text as the program's --workload, through to a plan that balances costs at those sizes.
#include "../../tools/onnxsplit/flags.h"
#include "samples.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  SplitOptions options{.num_splits = 2, .balance = size % 2 == 0 ? Balance::kFlops : Balance::kMemory};
  CLI::App command;
  cli::add_workloads(command, options);
  try {
    // CLI11 takes the words from the last to the first.
    command.parse(std::vector<std::string>{std::string(data, data + size), "--workload"});
    fuzz::make_plan(fuzz::decoder(), options);
  } catch (const CLI::ParseError&) {  // NOLINT(bugprone-empty-catch)
  } catch (const Error&) {            // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
