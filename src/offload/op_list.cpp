// A list is copied from a vendor's page, so it may look like any of these:
//
//   Conv, Relu  # since 2.1        ["conv", "ai.onnx:Relu"]        | Resize | Yes | nearest only |
//
// In a row of a table only the first cell is the op. The others may name ops too, but as remarks.
#include "offload/op_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/file.h"
#include "base/messages.h"
#include "base/sorted.h"
#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

constexpr uint64_t kMaxListBytes = uint64_t{1} << 20;
constexpr size_t kMaxUnknownTold = 10;

/// ONNX's op types, those of ONNX Runtime that we have rules for, and the model's own.
class KnownOps {
 public:
  explicit KnownOps(const Model& model) {
    std::vector<std::pair<std::string, std::string>> ops = ops_with_rules();
    for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas())
      ops.emplace_back(schema.domain(), schema.Name());
    const size_t general = ops.size();
    const auto add = [&](const Node& node) {
      if (!node.is_standard) ops.emplace_back(node.proto->domain(), node.op);
    };
    for (const Node& node : model.graph.nodes) for_each_nested(node, add);
    for (const Function& function : model.functions) for_each_node(function, add);

    // A name with no domain is ONNX's own op, or else the one that the model has.
    std::sort(ops.begin(), ops.begin() + static_cast<ptrdiff_t>(general), std::greater());
    for (const auto& [domain, op] : ops) types_[absl::AsciiStrToLower(op)] = op_type_in(domain, op);
    for (const auto& [domain, op] : ops)
      types_[absl::AsciiStrToLower(op_type_in(domain, op))] = op_type_in(domain, op);
  }

  /// Empty if it is none.
  [[nodiscard]] std::string find(std::string_view typed) const {
    const auto found = types_.find(key_of(typed));
    return found == types_.end() ? "" : found->second;
  }

  [[nodiscard]] std::string suggestion(std::string_view typed) const {
    std::vector<std::string> keys;
    for (const auto& [key, type] : types_) keys.push_back(key);
    const std::string nearest = nearest_name(key_of(typed), keys);
    return nearest.empty() ? "" : fmt::format(" (did you mean '{}'?)", types_.at(nearest));
  }

 private:
  [[nodiscard]] std::string key_of(std::string_view typed) const {
    std::string key = absl::StrReplaceAll(absl::AsciiStrToLower(typed), {{"::", "."}, {":", "."}});
    if (types_.contains(key)) return key;
    return std::string(absl::StripPrefix(absl::StripPrefix(key, "ai.onnx."), "onnx."));
  }

  std::map<std::string, std::string> types_;  // by each way to write one, in lower case
};

std::string load_list(const std::string& text_or_path) {
  std::error_code no_path;
  const std::string extension = absl::AsciiStrToLower(fs::path(text_or_path).extension().string());
  const bool is_named_like_a_file =
      extension == ".txt" || extension == ".csv" || extension == ".md" || extension == ".json";
  const bool is_file = fs::exists(text_or_path, no_path) && !fs::is_directory(text_or_path, no_path);
  std::string text = is_file || is_named_like_a_file ? read_file(text_or_path, kMaxListBytes) : text_or_path;
  if (absl::StrContains(text, '\0'))
    fail<PlanError>("the list of ops in {} is not UTF-8 text (it may be UTF-16); save it as UTF-8",
                    text_or_path);

  // What editors and web pages put in: a BOM, odd spaces, bullets, and quotes and commas of other shapes.
  for (const char* mark : {"\uFEFF", "\u00A0", "\u200B", "\u3000", "\u2022", "\u2018", "\u2019", "\u201C",
                           "\u201D", "\uFF0C", "\u3001"})
    absl::StrReplaceAll({{mark, " "}}, &text);
  return text;
}

class ListParser {
 public:
  ListParser(const Model& model, Listed listed) : known_(model), listed_(listed) {
    if (listed == Listed::kUnsupported)
      for (const Node& node : model.graph.nodes) node_names_.insert(node.proto->name());
  }

  void add_line(std::string_view line) {
    std::vector<std::string> cells =
        absl::StrSplit(without_comment(line), absl::ByAnyChar("|\t"), absl::SkipWhitespace());
    std::erase_if(cells, [&](const std::string& cell) { return entries_in(cell).empty() && !says_no(cell); });
    const auto has_only_ops = [&](const std::string& cell) {
      return !says_no(cell) &&
             std::ranges::all_of(entries_in(cell), [&](const std::string& entry) { return is_known(entry); });
    };
    if (cells.empty()) return;

    const bool is_refused =
        listed_ == Listed::kSupported && std::any_of(cells.begin() + 1, cells.end(), says_no);
    if (!std::ranges::all_of(cells, has_only_ops)) cells.resize(1);
    for (const std::string& cell : cells)
      std::ranges::move(entries_in(cell), std::back_inserter(is_refused ? refused_ : entries_));
  }

  std::vector<std::string> finish(const Observer& observer) {
    if (!refused_.empty())
      warn(observer,
           fmt::format("the table of ops says no to {}, so those stay on the host", list_names(refused_)));
    sort_unique(entries_);
    if (listed_ == Listed::kUnsupported) return entries_;  // what is no op may be a module

    std::vector<std::string> unknown;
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

  static bool says_no(std::string_view cell) {
    constexpr auto kWords = std::to_array<std::string_view>(
        {"no", "n", "false", "unsupported", "not supported", "\u274C", "\u2717", "\u2718", "\u00D7"});
    return std::ranges::count(kWords, absl::AsciiStrToLower(absl::StripAsciiWhitespace(cell))) > 0;
  }

  /// A node's name may hold a # or a // too.
  [[nodiscard]] std::string_view without_comment(std::string_view line) const {
    for (size_t at = 0; at < line.size(); ++at) {
      if (line[at] != '#' && !line.substr(at).starts_with("//")) continue;
      const size_t start = line.find_last_of(',', at) + 1;
      if (!node_names_.contains(trimmed(line.substr(start, line.find(',', at) - start))))
        return line.substr(0, at);
    }
    return line;
  }

  static std::string_view trimmed(std::string_view text, std::string_view marks = " \t\"'`") {
    text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
    return text.substr(0, text.find_last_not_of(marks) + 1);
  }

  [[nodiscard]] std::vector<std::string> entries_in(std::string_view cell) const {
    std::vector<std::string> entries;
    int depth = 0;  // a remark in parentheses may hold commas
    for (const std::string_view piece : absl::StrSplit(cell, ',', absl::SkipWhitespace())) {
      if (node_names_.contains(trimmed(piece)) && known_.find(trimmed(piece)).empty()) {
        entries.emplace_back(trimmed(piece));
        continue;
      }

      std::string bare;
      for (const char letter : piece) {
        if (letter == '(' && (depth > 0 || !entries.empty() || !trimmed(bare).empty())) ++depth;
        bare += depth > 0 ? ' ' : letter;
        if (letter == ')' && depth > 0) --depth;
      }
      for (const std::string_view word : absl::StrSplit(bare, absl::ByAnyChar(" ;\"'`[]{}()")))
        if (const std::string_view name = trimmed(word, "*-.:");
            std::ranges::any_of(name, absl::ascii_isalpha))
          entries.push_back(known_.find(name).empty() ? std::string(name) : known_.find(name));
    }
    return entries;
  }

  KnownOps known_;
  Listed listed_;
  std::set<std::string_view> node_names_;
  std::vector<std::string> entries_;
  std::vector<std::string> refused_;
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
    const std::string text = load_list(text_or_path);
    for (const std::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) parser.add_line(line);
  }

  std::vector<std::string> entries = parser.finish(observer);
  if (entries.empty())
    fail<UsageError>("{} lists nothing; give op types such as Conv,Relu, or a text file of them",
                     option(listed == Listed::kSupported ? "supported-ops" : "unsupported-ops"));
  return entries;
}

std::string suggest_op(const Model& model, std::string_view typed) {
  return KnownOps(model).suggestion(typed);
}

}  // namespace onnxsplit
