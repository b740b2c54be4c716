#include "layers/name_tree.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>

namespace onnxsplit {
namespace {

constexpr size_t kMaxPathDepth = 32;

/// The block whose children have numbers alone for their paths, as those of a bare Sequential do.
constexpr std::string_view kRootBlock = "(root)";

using FamiliesByStem = std::map<std::string_view, Family>;

/// A call of a function holds several matrices; any other node counts once, even with scales.
uint32_t matrices_of(const Model& model, const Flow& flow, const Step& step) {
  if (model.graph.nodes[step.node].callee == kNone) return step.reads_matrix ? 1 : 0;
  return std::ranges::count_if(step.weights, [&](WeightId id) { return flow.weights[id].is_matrix(); });
}

/// "layer_3" -> "layer"
std::string_view stem_of(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return name.substr(0, name.find_last_not_of("_-") + 1);
}

void sort_members(Family& family) { std::ranges::stable_sort(family.members, {}, &Module::position); }

/// Whether two modules end in different matrices, as two calls of one module do not.
bool have_own_matrices(const Flow& flow, const Module* a, const Module* b) {
  if (a->matrices == 0 || b->matrices == 0) return false;
  const Ids& others = flow.steps[b->last_matrix].weights;
  return std::ranges::any_of(flow.steps[a->last_matrix].weights, [&](WeightId id) {
    return flow.weights[id].is_matrix() && !std::ranges::binary_search(others, id);
  });
}

/// Keras names the instances of a class `block`, `block_1`, `block_2`. When TensorFlow traces them, it may
/// number each once more: `block_1`, `block_1_2`, `block_2_1`.
void join_keras_instances(const Flow& flow, const Module& module, FamiliesByStem& by_stem) {
  FamiliesByStem by_class;
  for (const Module* child : module.children) {
    const std::string_view name = child->name.substr(0, child->name.find_last_not_of("0123456789_") + 1);
    const bool is_instance = child->name == name || child->name[name.size()] == '_';
    if (!name.empty() && is_instance && !child->children.empty()) by_class[name].members.push_back(child);
  }

  for (auto& [name, family] : by_class) {
    const std::vector<const Module*>& members = family.members;
    std::set<std::string_view> stems;
    for (const Module* member : members) stems.insert(stem_of(member->name));
    // Anything between is numbered by stage and block: `block_1_0`, `block_1_1`, `block_2_0`.
    const bool is_one_list = stems.size() == 1 || stems.size() == members.size();
    if (members.size() < 2 || !is_one_list || !have_own_matrices(flow, members[0], members[1])) continue;
    // The list that the suffixes gave may hold more, such as `block7`.
    const auto suffixed = by_stem.find(name);
    if (suffixed != by_stem.end() && suffixed->second.members.size() >= members.size()) continue;

    for (const std::string_view stem : stems) by_stem.erase(stem);
    by_stem[name] = std::move(family);
  }
}

}  // namespace

NameTree::NameTree(const Model& model, const Flow& flow, Evidence evidence, Edition edition)
    : flow_(flow), edition_(edition), paths_(flow.steps.size()), modules_(1) {
  absl::flat_hash_map<std::pair<const Module*, std::string_view>, Module*> children;
  std::vector<Module*> previous;  // neighbours share most of their path
  for (StepId id = 0; id < flow.steps.size(); ++id) {
    const std::string_view path = paths_[id] = path_of(model, flow, flow.steps[id], evidence);
    const uint32_t matrices = matrices_of(model, flow, flow.steps[id]);

    Module* parent = &modules_.front();
    size_t depth = 0;
    for (const std::string_view name : absl::StrSplit(path, '.', absl::SkipEmpty())) {
      if (depth == kMaxPathDepth) break;
      if (depth == previous.size() || previous[depth]->name != name || previous[depth]->children.empty()) {
        // Most modules are the op that ends a path, and nothing looks those up again.
        Module* unlisted = nullptr;
        const bool is_op = name.end() == path.end() && !is_number(name);
        Module*& child = is_op ? unlisted : children[{parent, name}];
        if (child == nullptr) {
          child =
              &modules_.emplace_back(Module{.path = path.substr(0, name.end() - path.begin()), .name = name});
          parent->children.push_back(child);
        }
        previous.resize(depth);
        previous.push_back(child);
      }

      parent = previous[depth++];
      parent->steps.push_back(id);
      parent->matrices += matrices;
      if (matrices > 0) parent->last_matrix = id;
    }
  }
}

std::optional<Family> NameTree::find_family(std::string_view name) const {
  const std::string wanted = dotted(name);
  std::optional<Family> submodules;
  for (const Module& module : modules_) {
    if (!wanted.starts_with(module.path)) continue;
    for (Family& family : families_of(module, Numbering::kSuffixed))
      if (family.name == (wanted.empty() ? kRootBlock : wanted)) return std::move(family);
    if (module.path != wanted) continue;

    Family family{.name = wanted.empty() ? std::string(kRootBlock) : wanted};
    std::ranges::copy_if(module.children, std::back_inserter(family.members),
                         [](const Module* child) { return !child->children.empty(); });
    sort_members(family);
    const auto holds_list = [](const Module* child) {
      return std::ranges::any_of(child->children, is_number, &Module::name);
    };
    if (family.members.size() > 1 && std::ranges::none_of(family.members, holds_list))
      submodules = std::move(family);
  }
  return submodules;
}

std::vector<std::string> NameTree::block_names() const {
  std::vector<std::string> names;
  for (const Module& module : modules_)
    for (const Family& family : families_of(module, Numbering::kSuffixed))
      if (family.members.size() > 1) names.push_back(family.name);
  std::ranges::stable_sort(names, {}, [](const std::string& name) { return std::ranges::count(name, '.'); });
  return names;
}

std::vector<Family> NameTree::families_of(const Module& module, Numbering numbering) const {
  FamiliesByStem by_stem;
  for (const Module* child : module.children) {
    const bool suffixed = numbering == Numbering::kSuffixed && !child->children.empty() &&
                          is_number(child->name.substr(child->name.size() - 1));
    if (is_number(child->name) || suffixed) by_stem[stem_of(child->name)].members.push_back(child);
  }

  // In TorchScript, `attention`, `attention_1`, `attention_2` count the calls of one module.
  for (const Module* child : module.children) by_stem.erase(child->name);
  if (numbering == Numbering::kSuffixed && edition_ == Edition::kCurrent)
    join_keras_instances(flow_, module, by_stem);

  std::vector<Family> families;
  for (auto& [stem, family] : by_stem) {
    family.name = dotted(std::string(module.path) + "." + std::string(stem));
    if (family.name.empty()) family.name = kRootBlock;
    family.is_suffixed = !stem.empty();
    sort_members(family);
    families.push_back(std::move(family));
  }
  return families;
}

}  // namespace onnxsplit
