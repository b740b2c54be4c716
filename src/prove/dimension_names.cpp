// A runtime takes two axes of one name for one size, and reuses buffers on that basis. So within a file, all
// axes of a name must be shown equal.
//
// Each witness spells the size of an axis in its own way, and two axes are equal if they share a spelling.
// An axis of the main graph also shows that its spellings equal each other. One in a subgraph does not, since
// they may be equal only when that runs.
#include "prove/dimension_names.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/messages.h"

namespace onnxsplit::proof {
namespace {

struct NamedAxis {
  const Declaration* declaration = nullptr;
  size_t index = 0;
  size_t rank = 0;
  bool is_in_main_graph = false;
  std::vector<std::string> spellings;
};

using NamedAxes = std::vector<NamedAxis>;

void add_spellings(NamedAxis& axis, Witness witness, Witnesses& witnesses) {
  for (const Type& type : witnesses.types_of(axis.declaration->value, witness)) {
    if (!type.shape || type.shape->size() != axis.rank || !(*type.shape)[axis.index].is_known()) continue;
    const Dim& size = (*type.shape)[axis.index];
    if (witness != Witness::kProven || size.constant())
      axis.spellings.push_back("as declared " + size.text());
    else if (axis.is_in_main_graph)
      axis.spellings.push_back("as proven " + size.text());
  }
}

/// An axis that is not shown to equal the first, or null. Those of the main graph come first.
const NamedAxis* find_stray(const NamedAxes& axes) {
  absl::flat_hash_set<std::string> known(axes.front().spellings.begin(), axes.front().spellings.end());
  std::vector<const NamedAxis*> left;
  for (size_t i = 1; i < axes.size(); ++i) left.push_back(&axes[i]);

  const auto joins = [&](const NamedAxis* axis) {
    const std::vector<std::string>& own = axis->spellings;
    if (std::ranges::none_of(own, [&](const std::string& text) { return known.contains(text); }))
      return false;
    if (axis->is_in_main_graph) known.insert(own.begin(), own.end());
    if (!axes.front().is_in_main_graph)
      absl::erase_if(known, [&](const std::string& text) { return std::ranges::count(own, text) == 0; });
    return true;
  };
  while (!left.empty())
    if (std::erase_if(left, joins) == 0) return left.front();
  return nullptr;
}

void require_one_size(const std::string& name, NamedAxes axes, Witnesses& witnesses) {
  std::ranges::stable_partition(axes, &NamedAxis::is_in_main_graph);
  const NamedAxis* stray = nullptr;
  for (const Witness witness : {Witness::kProven, Witness::kDeclared, Witness::kInferred}) {
    for (NamedAxis& axis : axes) add_spellings(axis, witness, witnesses);
    stray = find_stray(axes);
    if (stray == nullptr) return;
  }

  const Origin& place = stray->declaration->origin;
  throw Fault(
      Verdict::kUndecided, place,
      fmt::format("{} gives the name '{}' to axis {} of '{}' and to axis {} of '{}', and nothing shows "
                  "that they are always equal",
                  file_name(*place.file), name, axes.front().index, axes.front().declaration->origin.name,
                  stray->index, place.name));
}

}  // namespace

void require_true_names(const Numbers& other, Witnesses& witnesses) {
  // A function's own names are those that the rest of its file does not have.
  std::set<std::pair<const Model*, std::string>> outside;
  for (const Declaration& declaration : other.side.flat.declarations)
    if (declaration.origin.call == 0)
      for (const auto& dim : declaration.origin.declared->type().tensor_type().shape().dim())
        outside.emplace(declaration.origin.file, dim.dim_param());

  std::map<std::tuple<const Model*, uint32_t, std::string>, NamedAxes> by_name;
  for (const Declaration& declaration : other.side.flat.declarations) {
    const auto value = other.values.find(declaration.value);
    if (value == other.values.end()) continue;

    const Shape sizes = claims_of(*declaration.origin.declared).shape.value_or(Shape());
    for (size_t index = 0; index < sizes.size(); ++index) {
      if (sizes[index].polynomial() == nullptr) continue;
      const Origin& origin = declaration.origin;
      const std::string name = sizes[index].text();
      by_name[{origin.file, outside.contains({origin.file, name}) ? 0 : origin.call, name}].push_back(
          {.declaration = &declaration,
           .index = index,
           .rank = sizes.size(),
           .is_in_main_graph = value->second.scope == kMainScope});
    }
  }

  for (auto& [key, axes] : by_name)
    if (axes.size() > 1) require_one_size(std::get<std::string>(key), std::move(axes), witnesses);
}

}  // namespace onnxsplit::proof
