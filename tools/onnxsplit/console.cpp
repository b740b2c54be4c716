#include "console.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <utf8_validity.h>

#include <chrono>
#include <cmath>

#include "base/shared_library.h"
#include "base/terminal.h"

namespace onnxsplit::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

bool has_colour(std::FILE* stream) { return is_terminal(stream) && !environment_variable("NO_COLOR"); }

class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(uint64_t done, uint64_t total) {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    if (total == 0) next_ = now + 300ms;  // a short copy needs no bar
    if (done == total) return clear();
    if (now < next_ || !is_terminal(stderr) || !spdlog::should_log(spdlog::level::info)) return;
    next_ = now + 100ms;
    shown_ = true;
    fmt::print(stderr, "{}{} {} of {}", kClearLine,
               bar(static_cast<double>(done) / static_cast<double>(total), 30), describe_size(done),
               describe_size(total));
  }

 private:
  void clear() {
    if (std::exchange(shown_, false))
      std::ignore = std::fwrite(kClearLine.data(), 1, kClearLine.size(), stderr);
  }

  std::chrono::steady_clock::time_point next_;
  bool shown_ = false;
};

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  size_t valid_until = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (at >= valid_until) valid_until = at + utf8_range::SpanStructurallyValid(text.substr(at));
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool starts_c1_control =
        byte == 0xc2 && at < valid_until && static_cast<unsigned char>(text[at + 1]) < 0xa0;
    if (starts_c1_control) valid_until = at;
    shown += at >= valid_until || byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte)
                                                              : std::string(1, text[at]);
  }
  return shown;
}

void start_logging(bool quiet, bool verbose) {
  const auto mode = has_colour(stderr) ? spdlog::color_mode::always : spdlog::color_mode::never;
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "onnxsplit", std::make_shared<spdlog::sinks::stderr_color_sink_st>(mode)));
  spdlog::set_formatter(
      std::make_unique<spdlog::pattern_formatter>("%^%l%$: %v", spdlog::pattern_time_type::utc, "\n"));
  spdlog::set_level(verbose ? spdlog::level::debug : spdlog::level::info);
  if (quiet) spdlog::set_level(spdlog::level::err);
}

void log_info(std::string_view text) { spdlog::info(printable(text)); }
void log_warning(std::string_view text) { spdlog::warn(printable(text)); }
void log_error(std::string_view text) { spdlog::error(printable(text)); }

void print_line(std::string_view text, Style style) {
  static const bool kColour = has_colour(results_stream());
  if (style == Style::kPlain || !kColour) return print_verbatim(printable(text) + "\n");
  print_verbatim(fmt::format("\x1b[{}m{}\x1b[0m\n", style == Style::kBold ? 1 : 2, printable(text)));
}

void print_verbatim(std::string_view text) {
  // Flushed at once, so that results and logs keep their order.
  if (std::fwrite(text.data(), 1, text.size(), results_stream()) != text.size() ||
      std::fflush(results_stream()) != 0)
    throw FileError("cannot write the result to stdout; check where it is sent");
}

std::string bar(double share, size_t width) {
  const auto filled = static_cast<size_t>(std::ceil(share * static_cast<double>(width)));
  std::string drawn;
  for (size_t column = 0; column < width; ++column) drawn += column < filled ? "█" : "░";
  return drawn;
}

Observer make_observer() {
  const auto progress = [shown = std::make_shared<ProgressBar>()](uint64_t done, uint64_t total) {
    if (total == 0) catch_stop_signals();
    if (caught_stop_signal() != 0) throw Interrupted();
    shown->show(done, total);
  };
  return {.warning = log_warning,
          .detail = [](const std::string& text) { spdlog::debug(printable(text)); },
          .progress = progress,
          .note = log_info};
}

}  // namespace onnxsplit::cli
