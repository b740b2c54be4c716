#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace onnxsplit {

/// Finds rows by domain and op. A row names its ops in the field `ops`, separated by spaces.
template <class Row>
class OpTable {
 public:
  struct Domain {
    std::string_view name;
    std::vector<std::span<const Row>> families;
  };

  OpTable(std::initializer_list<Domain> domains) {
    for (const Domain& domain : domains)
      for (const std::span<const Row> family : domain.families)
        for (const Row& row : family)
          for (const std::string_view op : absl::StrSplit(row.ops, ' '))
            rows_.try_emplace({domain.name, op}, &row);
  }

  /// Null if no row names the op.
  [[nodiscard]] const Row* find(std::string_view domain, std::string_view op) const {
    const auto found = rows_.find(std::pair(domain, op));
    return found != rows_.end() ? found->second : nullptr;
  }

  /// Each as its domain and its name, in no order.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> ops() const {
    std::vector<std::pair<std::string, std::string>> all;
    all.reserve(rows_.size());
    for (const auto& [key, row] : rows_) all.emplace_back(key);
    return all;
  }

 private:
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, const Row*> rows_;
};

}  // namespace onnxsplit
