#pragma once

#include <fmt/format.h>

#include <string_view>

#include "onnxsplit/common.h"

// Results go to stdout and all else to stderr. Any text may hold a model's names, so it is escaped.
namespace onnxsplit::cli {

enum class Style : uint8_t { kPlain, kBold, kDim };

/// Control codes, and whatever is not valid UTF-8, as \x escapes.
std::string printable(std::string_view text);

void start_logging(bool quiet, bool verbose);
void log_info(std::string_view text);
void log_warning(std::string_view text);
void log_error(std::string_view text);

void print_line(std::string_view text, Style style = Style::kPlain);
/// For JSON and help, which are safe as they are.
void print_verbatim(std::string_view text);

/// "1 node", "2 nodes"
inline std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// `width` columns, of which `share` are filled.
std::string bar(double share, size_t width);

/// Logs, draws a progress bar on a terminal, and turns Ctrl-C during a write into `Interrupted`.
Observer make_observer();

struct Interrupted : std::exception {};

}  // namespace onnxsplit::cli
