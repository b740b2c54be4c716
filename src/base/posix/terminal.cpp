#include "base/terminal.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

namespace onnxsplit {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

void handle_stop_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(number, handler) == SIG_IGN) std::ignore = std::signal(number, SIG_IGN);
}

}  // namespace

void set_up_terminal() {
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error like a full disk
}

std::FILE* results_stream() {
  static std::FILE* const kStream = [] {
    std::FILE* own = ::fdopen(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (own == nullptr) return stdout;  // it is closed
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    return own;
  }();
  return kStream;
}

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }

void catch_stop_signals() {
  handle_stop_signals([](int number) { caught_signal = number; });
}

void release_stop_signals() { handle_stop_signals(SIG_DFL); }

int caught_stop_signal() { return caught_signal; }

void die_of_stop_signal() {
  release_stop_signals();
  std::ignore = std::raise(caught_signal);
}

}  // namespace onnxsplit
