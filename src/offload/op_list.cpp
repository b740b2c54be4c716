// A list is copied from a vendor's page, so it may look like any of these:
//
//   Conv, Relu  # since 2.1        ["conv", "ai.onnx:Relu"]        | Resize | Yes | nearest only |
//
// In a row of a table the first cell is the op, and the others are verdicts or remarks, unless all hold ops.
#include "offload/op_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/file.h"
#include "base/messages.h"
#include "base/sorted.h"
#include "offload/known_ops.h"

namespace onnxsplit {
namespace {

using Words = std::vector<std::string>;

constexpr uint64_t kMaxListBytes = uint64_t{1} << 20;
constexpr size_t kMaxUnknownTold = 10;

std::string load_list(const std::string& text_or_path, Listed listed) {
  std::error_code no_path;
  const std::string extension = absl::AsciiStrToLower(fs::path(text_or_path).extension().string());
  const bool is_named_like_a_file =
      text_or_path.starts_with('.') || (listed == Listed::kSupported && text_or_path.starts_with('/')) ||
      extension == ".txt" || extension == ".csv" || extension == ".md" || extension == ".json";
  const bool is_file = fs::exists(text_or_path, no_path) && !fs::is_directory(text_or_path, no_path);
  std::string text = is_file || is_named_like_a_file ? read_file(text_or_path, kMaxListBytes) : text_or_path;
  if (absl::StrContains(text, '\0'))
    fail<PlanError>("the list of ops in {} is not UTF-8 text (it may be UTF-16); save it as UTF-8",
                    text_or_path);

  // What editors and web pages put in: a BOM, odd spaces, bullets, and quotes and commas of other shapes.
  for (const char* mark : {"\uFEFF", "\u00A0", "\u200B", "\u3000", "\u2022", "\u2018", "\u2019", "\u201C",
                           "\u201D", "\uFF0C", "\u3001", "\uFE0F"})
    absl::StrReplaceAll({{mark, " "}}, &text);
  for (const char* words : {"not supported", "Not supported", "Not Supported", "NOT SUPPORTED"})
    absl::StrReplaceAll({{words, "unsupported"}}, &text);
  return text;
}

/// What a word or a cell says of the op before it.
std::optional<bool> verdict_of(std::string_view text) {
  constexpr auto kYes =
      std::to_array<std::string_view>({"yes", "y", "true", "supported", "\u2713", "\u2714", "\u2705"});
  constexpr auto kNo = std::to_array<std::string_view>(
      {"no", "n", "false", "unsupported", "x", "\u274C", "\u2715", "\u2716", "\u2717", "\u2718", "\u00D7"});
  const std::string word = absl::AsciiStrToLower(text);
  if (std::ranges::count(kYes, word) > 0) return true;
  return std::ranges::count(kNo, word) > 0 ? std::optional(false) : std::nullopt;
}

std::string_view trimmed(std::string_view text, std::string_view marks = " \t\"'`") {
  text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
  return text.substr(0, text.find_last_not_of(marks) + 1);
}

class ListParser {
 public:
  ListParser(const Model& model, Listed listed) : known_(model), listed_(listed) {
    if (listed == Listed::kUnsupported)
      for (const Node& node : model.graph.nodes) node_names_.insert(node.proto->name());
  }

  void add_line(std::string_view line) {
    std::vector<Words> cells;
    for (const std::string_view cell : absl::StrSplit(without_comment(line), absl::ByAnyChar("|\t")))
      if (Words words = words_in(cell); !words.empty()) cells.push_back(std::move(words));
    if (!cells.empty() && opens_with_verdict(cells.front().front())) put_verdicts_behind(cells);
    const bool has_only_ops = std::ranges::all_of(cells | std::views::join,
                                                  [&](const std::string& word) { return is_known(word); });

    Words ops;  // that a verdict may still be about
    for (const Words& cell : cells) {
      const bool is_remark =
          &cell != &cells.front() && !has_only_ops && (cell.size() > 1 || !verdict_of(cell.front()));
      for (const std::string& word : is_remark ? Words() : cell) add_word(word, &cell != &cells.front(), ops);
    }
    entries_.insert(entries_.end(), ops.begin(), ops.end());
  }

  Words finish(const Observer& observer) {
    if (!refused_.empty())
      warn(observer,
           fmt::format("the list of ops says no to {}, so those stay on the host", list_names(refused_)));
    sort_unique(entries_);
    if (listed_ == Listed::kUnsupported) return entries_;  // what is no op may be a module

    Words unknown;
    std::ranges::copy_if(entries_, std::back_inserter(unknown),
                         [&](const std::string& entry) { return !is_known(entry); });
    for (size_t i = 0; i < std::min(unknown.size(), kMaxUnknownTold); ++i)
      warn(observer, fmt::format("'{}' in {} is no known op type{}", unknown[i], option("supported-ops"),
                                 known_.suggestion(unknown[i])));
    if (unknown.size() > kMaxUnknownTold)
      warn(observer, fmt::format("nor are {} more of its entries", unknown.size() - kMaxUnknownTold));
    return entries_;
  }

 private:
  [[nodiscard]] bool is_known(const std::string& entry) const {
    return !known_.find(entry).empty() || node_names_.contains(entry);
  }

  /// A leading x is a ticked box, and "Unsupported:" may head a list of just those.
  [[nodiscard]] bool opens_with_verdict(const std::string& word) const {
    const bool is_heading = listed_ == Listed::kUnsupported && absl::EqualsIgnoreCase(word, "unsupported");
    return verdict_of(word) && !is_known(word) && !absl::EqualsIgnoreCase(word, "x") && !is_heading;
  }

  /// In such a line, a verdict is about the ops that follow it.
  void put_verdicts_behind(std::vector<Words>& cells) const {
    if (cells.front().size() == 1 && cells.size() > 1) return std::swap(cells[0], cells[1]);

    Words reordered;
    std::string verdict;
    for (const std::string& word : cells.front()) {
      if (verdict_of(word) && !is_known(word))
        verdict = word;
      else
        reordered.insert(reordered.end(), {word, verdict});
    }
    if (!reordered.empty()) cells.front() = reordered;
  }

  /// A verdict in a cell of its own is about all ops of its row, and another about the one before it.
  void add_word(const std::string& word, bool is_own_cell, Words& ops) {
    const std::optional<bool> verdict = is_known(word) ? std::nullopt : verdict_of(word);
    if (!verdict) return ops.push_back(word);
    if (ops.empty()) return;
    if (listed_ == Listed::kUnsupported)
      fail<UsageError>(
          "{} has '{}' beside '{}', which may mean either side; give a table of yes and no to {}, or list "
          "just the ops",
          option("unsupported-ops"), word, ops.back(), option("supported-ops"));
    if (*verdict) return;

    const auto first = is_own_cell ? ops.begin() : ops.end() - 1;
    refused_.insert(refused_.end(), first, ops.end());
    ops.erase(first, ops.end());
  }

  /// A link or a node's name may hold a # or a // too.
  [[nodiscard]] std::string_view without_comment(std::string_view line) const {
    for (size_t at = 0; at < line.size(); ++at) {
      if (line.substr(at).starts_with("://")) at = std::min(line.find_first_of(") \t|", at), line.size() - 1);
      if (line[at] != '#' && !line.substr(at).starts_with("//")) continue;
      const size_t start = line.find_last_of(',', at) + 1;
      if (!node_names_.contains(trimmed(line.substr(start, line.find(',', at) - start))))
        return line.substr(0, at);
    }
    return line;
  }

  [[nodiscard]] Words words_in(std::string_view cell) const {
    Words words;
    std::string rest;
    for (const std::string_view piece : absl::StrSplit(cell, ',', absl::SkipWhitespace())) {
      if (node_names_.contains(trimmed(piece)) && known_.find(trimmed(piece)).empty())
        words.emplace_back(trimmed(piece));
      else
        rest.append(piece).append(" ");
    }

    const char* const separators = listed_ == Listed::kSupported ? " ;\"'`[]{}()=/" : " ;\"'`[]{}()=";
    const std::string bare = without_remarks(rest);
    for (const std::string_view marked : absl::StrSplit(bare, absl::ByAnyChar(separators))) {
      const std::string_view word = trimmed(marked, "*-.:_");
      if (verdict_of(word) || std::ranges::any_of(word, absl::ascii_isalpha))
        words.push_back(spelt_as_known(word, marked));
    }
    return words;
  }

  /// Parentheses after a name hold a remark, unless that is a verdict.
  static std::string without_remarks(std::string text) {
    for (size_t open = text.find('(', text.find_first_not_of(" (")); open < text.size();
         open = text.find('(', open + 1)) {
      size_t end = open + 1;
      for (int depth = 1; end < text.size() && depth > 0; ++end)
        depth += (text[end] == '(' ? 1 : 0) - (text[end] == ')' ? 1 : 0);
      if (!verdict_of(trimmed(std::string_view(text).substr(open, end - open), "() *")))
        text.replace(open, end - open, " ");
    }
    return text;
  }

  /// An op may have its version or a footnote behind it, as in MatMul-13.
  [[nodiscard]] std::string spelt_as_known(std::string_view word, std::string_view marked) const {
    std::string_view stem = word;
    while (listed_ == Listed::kSupported && known_.find(stem).empty() && !stem.empty() &&
           !absl::ascii_isalpha(stem.back()))
      stem.remove_suffix(1);
    const bool has_bare_number =
        stem.size() < word.size() && absl::ascii_isdigit(word[stem.size()]);  // as in Relu6
    const std::string type = has_bare_number ? "" : known_.find(stem);
    return !type.empty() ? type : std::string(verdict_of(word) ? word : trimmed(marked, "*-.:"));
  }

  KnownOps known_;
  Listed listed_;
  std::set<std::string_view> node_names_;
  Words entries_;
  Words refused_;
};

}  // namespace

OpList::OpList(const Model& model, const Limits& limits)
    : supported(limits.supported_ops.begin(), limits.supported_ops.end()) {
  const KnownOps known(model);
  for (const std::string& entry : limits.unsupported_ops) {
    if (known.find(entry).empty())
      names.insert(entry);
    else
      unsupported.insert(entry);
  }
}

std::vector<std::string> read_op_list(const Model& model, const std::vector<std::string>& texts_or_paths,
                                      Listed listed, const Observer& observer) {
  ListParser parser(model, listed);
  for (const std::string& text_or_path : texts_or_paths) {
    const std::string text = load_list(text_or_path, listed);
    for (const std::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) parser.add_line(line);
  }

  std::vector<std::string> entries = parser.finish(observer);
  if (entries.empty())
    fail<UsageError>("{} lists nothing; give op types such as Conv,Relu, or a text file of them",
                     option(listed == Listed::kSupported ? "supported-ops" : "unsupported-ops"));
  return entries;
}

}  // namespace onnxsplit
