#include "base/terminal.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <tuple>

namespace onnxsplit {
namespace {

std::atomic<int> caught_signal = 0;

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));  // NOLINT(performance-no-int-to-ptr)
}

/// It runs on a thread of its own. When the console closes, the program ends as soon as this returns.
BOOL WINAPI note_signal(DWORD event) {
  caught_signal = SIGINT;
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

void set_up_terminal() {
  for (std::FILE* stream : {stdout, stderr}) {
    std::ignore = _setmode(_fileno(stream), _O_BINARY);
    if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode) != 0)
      SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }

  // The code page is the console's, and outlasts us.
  static const UINT kCodePage = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::ignore = std::atexit([] { SetConsoleOutputCP(kCodePage); });
}

std::FILE* results_stream() {
  static std::FILE* const kStream = [] {
    if (_fileno(stdout) < 0) return stdout;  // it is closed
    std::FILE* own = _fdopen(_dup(_fileno(stdout)), "wb");
    std::ignore = _dup2(_fileno(stderr), _fileno(stdout));
    return own;
  }();
  return kStream;
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

void catch_stop_signals() {
  release_stop_signals();  // the handlers are a list, which must hold ours once
  SetConsoleCtrlHandler(note_signal, TRUE);
}

void release_stop_signals() { SetConsoleCtrlHandler(note_signal, FALSE); }

int caught_stop_signal() { return caught_signal; }

void die_of_stop_signal() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): our threads have ended
  std::exit(static_cast<int>(STATUS_CONTROL_C_EXIT));
}

}  // namespace onnxsplit
