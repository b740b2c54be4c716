#include "cut_table.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "console.h"
#include "onnxsplit/split.h"

namespace onnxsplit::cli {
namespace {

/// The table has a row for each of this many stretches of the model.
constexpr double kStretches = 20;

/// As one word for a POSIX shell.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_/.,:+-").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;

  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

double share(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// The start of each layer, and in each stretch that has none, the place where the least crosses.
std::vector<CutSummary> best_cuts(const Inspection& model) {
  const std::vector<CutSummary>& cuts = *model.cuts;
  std::map<int, std::vector<const CutSummary*>> stretches;
  for (size_t index = 0; index < cuts.size(); ++index) {
    // The weights or the flops may lie in a few nodes, so the count of places has a say too.
    const double shares = share(cuts[index].weight_bytes, model.weight_bytes) +
                          share(cuts[index].flops, model.flops) + share(index, cuts.size());
    stretches[static_cast<int>(kStretches * shares / 3)].push_back(&cuts[index]);
  }

  std::vector<CutSummary> best;
  for (const auto& [number, places] : stretches) {
    const size_t before = best.size();
    for (const CutSummary* cut : places)
      if (!cut->before.empty()) best.push_back(*cut);
    if (best.size() == before) best.push_back(*std::ranges::min(places, {}, &CutSummary::crossing_bytes));
  }
  return best;
}

void print_table(const Inspection& model) {
  constexpr std::string_view kColumns = "  {:>7}  {:>5}  {:>9}  {:>7}  {:<{}}  {}";
  const std::vector<CutSummary> best = best_cuts(model);
  size_t width = std::string_view("Before").size();
  for (const CutSummary& cut : best) width = std::max(width, cut.before.size());
  const auto percent = [](uint64_t part, uint64_t whole) {
    return fmt::format("{:.0f}%", 100 * share(part, whole));
  };

  print_line("Places to cut, with the shares that come before each", Style::kBold);
  print_line(fmt::format(kColumns, "Weights", "Flops", "Crosses", "Tensors", "Before", width, "Flag"),
             Style::kBold);
  for (const CutSummary& cut : best)
    print_line(fmt::format(kColumns, percent(cut.weight_bytes, model.weight_bytes),
                           percent(cut.flops, model.flops), describe_size(cut.crossing_bytes),
                           cut.crossing.size(), cut.before, width, "--cut-at " + shell_word(cut.cut_at)));
  print_line(fmt::format("-v lists all {}, with what crosses", counted(model.cuts->size(), "place")),
             Style::kDim);
}

void print_list(const std::vector<CutSummary>& cuts) {
  constexpr std::string_view kColumns = "  {:>14}  {:>12}  {:>9}  {}";
  print_line(fmt::format(kColumns, "Weights before", "Flops before", "Crosses", "Flag, and what crosses"),
             Style::kBold);
  for (const CutSummary& cut : cuts) {
    if (!cut.before.empty()) print_line("Before " + cut.before, Style::kBold);
    print_line(fmt::format(kColumns, describe_size(cut.weight_bytes), describe_flops(cut.flops),
                           describe_size(cut.crossing_bytes), "--cut-at " + shell_word(cut.cut_at)));
    for (const Tensor& tensor : cut.crossing)
      print_line(fmt::format(kColumns, "", "", "", "  " + tensor.name + "  " + describe_type(tensor)),
                 Style::kDim);
  }
}

}  // namespace

void print_cuts(const Inspection& model, bool shows_all) {
  if (model.cuts->empty())
    print_line(model.cuts_left_out == 0 ? "There is no place to cut" : "There is no narrow place to cut",
               Style::kBold);
  else if (shows_all)
    print_list(*model.cuts);
  else
    print_table(model);

  if (model.cuts_left_out > 0)
    print_line(fmt::format("Left out: {} where more than {} tensors cross",
                           counted(model.cuts_left_out, "place"), kMostListedTensors));
}

}  // namespace onnxsplit::cli
