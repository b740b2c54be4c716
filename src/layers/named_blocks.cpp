// Which numbered modules are the layers? Models number many things:
//
//   encoder.stages.1.blocks.0.mlp.2     a stage, a layer, and an inner list
//   decoder.layers.3.experts.7          a layer, and an expert
//   classifier.0                        part of a head
//
// We take the outermost families whose members run one after another, which rules out experts and inner
// lists. A family whose members mostly consist of alike, substantial modules is one of stages, and gives way
// to those. The family with the most members is the main block; others join it if they run before or after
// it and resemble it or weigh enough.
#include "layers/named_blocks.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/messages.h"
#include "layers/dependence.h"
#include "layers/ratio.h"

namespace onnxsplit {
namespace {

using Members = std::vector<const Module*>;

/// Of the smaller module's parts. A ResNet's first block has a `downsample` that the others lack.
constexpr Ratio kSharedPartsOfAlike = {3, 4};
/// Of a stage's matrices. A Swin or ConvNeXt stage also holds a downsampling layer.
constexpr Ratio kBlocksInStage = {3, 5};
/// Of the main block's matrices and bytes. A shallow decoder passes beside a deep encoder; a head does not.
constexpr Ratio kMatricesOfSecondBlock = {1, 8};
constexpr Ratio kBytesOfSecondBlock = {1, 20};

/// Families that stand or fall together: one block, or one from each stage.
struct Candidate {
  std::vector<Family> families;
  Members members;

  void add(Family family) {
    members.insert(members.end(), family.members.begin(), family.members.end());
    families.push_back(std::move(family));
  }
  [[nodiscard]] const std::string& name() const { return families.front().name; }
};

size_t sum_over(const Members& members, const auto& measure) {
  return std::transform_reduce(members.begin(), members.end(), size_t{0}, std::plus(), measure);
}
size_t matrix_count(const Members& members) {
  return sum_over(members, [](const Module* m) { return m->matrices; });
}
size_t step_count(const Members& members) {
  return sum_over(members, [](const Module* m) { return m->steps.size(); });
}

/// Most members hold two matrices or more, as a layer does and a lone Linear or Conv does not.
bool is_substantial(const Members& members) {
  const size_t heavy = sum_over(members, [](const Module* m) { return m->matrices > 1 ? 1 : 0; });
  // Every other one may be a weightless step, as the flips in a normalizing flow are.
  return 2 * heavy + (heavy > 1 ? 1 : 0) > members.size();
}

/// Whether two modules are made of much the same parts.
bool alike(const Module* a, const Module* b) {
  const auto parts = [](const Module* module) {
    std::set<std::string_view> names;
    for (const Module* child : module->children)
      if (module->matrices == 0 || child->matrices > 0) names.insert(child->name);
    return names;
  };
  const auto left = parts(a);
  const auto right = parts(b);
  const size_t shared =
      std::ranges::count_if(left, [&](std::string_view name) { return right.contains(name); });

  const bool equally_heavy = (a->matrices > 1) == (b->matrices > 1);
  return equally_heavy && shared > 0 &&
         kSharedPartsOfAlike.is_reached(shared, std::min(left.size(), right.size()));
}

bool all_alike(const Members& members) {
  return std::ranges::adjacent_find(members, std::not_fn(alike)) == members.end();
}

bool has_named_part(const Module* module) {
  return std::ranges::any_of(
      module->children, [](const Module* child) { return !is_number(child->name) || has_named_part(child); });
}

/// Exporters number their helper constants, as in `helper.constant.17`. A layer's parameter has a name behind
/// the number, even where it is only a bias.
bool is_counter(const Members& members) {
  const size_t with_matrix = sum_over(members, [](const Module* m) { return m->matrices > 0 ? 1 : 0; });
  return !kHalf.is_reached(with_matrix, members.size()) && std::ranges::none_of(members, has_named_part);
}

std::string without_digits(std::string name) {
  std::erase_if(name, absl::ascii_isdigit);
  return name;
}

/// GenAI's builder numbers the final norm as one more layer.
bool drop_final_norm(Family& family) {
  const auto weighs = [](const Module* member) { return member->matrices > 0; };
  Members& members = family.members;
  if (members.size() < 3 || weighs(members.back()) ||
      !std::all_of(members.begin(), members.end() - 1, weighs))
    return false;
  members.pop_back();
  return true;
}

/// Real layers outrank a longer list of single ops, such as a speech model's feature extractor.
bool outranks(const Members& shorter, const Members& longer) {
  const bool are_other_layers =
      shorter.size() > 1 && is_substantial(shorter) && !alike(shorter.back(), longer.back());
  return are_other_layers && matrix_count(shorter) > matrix_count(longer) &&
         step_count(shorter) > step_count(longer);
}

std::vector<Layer> layers_of(std::vector<Family> families) {
  std::ranges::stable_sort(families, {},
                           [](const Family& family) { return family.members.back()->position(); });
  std::vector<Layer> layers;
  for (const Family& family : families)
    for (const Module* member : family.members)
      layers.push_back(
          {std::string(member->path), family.name, {member->steps.begin(), member->steps.end()}});
  return layers;
}

class BlockFinder {
 public:
  BlockFinder(const NameTree& tree, Numbering numbering, std::vector<std::string>& notes)
      : tree_(tree),
        numbering_(numbering),
        notes_(notes),
        claimed_(tree.flow().steps.size()),
        skips_counters_(tree.edition() == Edition::kCurrent &&
                        std::ranges::any_of(tree.flow().steps, &Step::reads_matrix)) {}

  std::vector<Layer> find() {
    std::vector<Candidate> candidates;
    for (Family& family : outermost_families(tree_.root()))
      candidates.push_back(expand_stages(std::move(family)));
    std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& c) {
      return std::pair(c.members.size(), step_count(c.members));
    });
    if (candidates.empty() || candidates.front().members.size() < 2) return {};

    for (Candidate& other : candidates)
      if (outranks(other.members, candidates[0].members)) std::swap(candidates[0], other);

    std::vector<const Candidate*> chosen;
    std::vector<Family> families;
    for (const Candidate& candidate : candidates) {
      if (const char* objection = chosen.empty() ? nullptr : objection_to(candidate, chosen)) {
        if (candidate.members.size() > 1) note(candidate.name(), objection);
        continue;
      }
      chosen.push_back(&candidate);
      families.insert(families.end(), candidate.families.begin(), candidate.families.end());
      for (const Module* member : candidate.members)
        for (const StepId step : member->steps) claimed_[step] = true;
    }
    return layers_of(std::move(families));
  }

 private:
  /// Each layer has the same inner lists, and one note does for them all.
  void note(std::string_view name, std::string_view why) {
    constexpr size_t kMaxNotes = 40;
    const std::string text = fmt::format("'{}': {}", name, why);
    const auto repeats = [&](const std::string& noted) {
      return without_digits(noted) == without_digits(text);
    };
    if (notes_.size() < kMaxNotes && std::ranges::none_of(notes_, repeats)) notes_.push_back(text);
  }

  [[nodiscard]] bool follows(const Module* later, const Module* earlier) const {
    return depends_on(tree_.flow(), later->steps, earlier->steps);
  }

  [[nodiscard]] bool runs_in_series(const Members& members) const {
    constexpr size_t kMaxPairsTried = 16;
    const size_t pairs = std::min(members.size() - 1, kMaxPairsTried);
    size_t linked = 0;
    for (size_t i = 0; i < pairs; ++i) linked += follows(members[i + 1], members[i]) ? 1 : 0;
    return 2 * linked > pairs;
  }

  /// A family of one is listed, for it may be a short stage, and is also looked into.
  std::vector<Family> outermost_families(const Module& module) {
    std::vector<Family> found;
    std::set<const Module*> taken;
    for (Family& family : tree_.families_of(module, numbering_)) {
      if (family.is_suffixed && !is_substantial(family.members)) continue;
      if (skips_counters_ && is_counter(family.members)) {
        if (family.members.size() > 1) note(family.name, "its numbers count nodes or constants, not layers");
        continue;
      }
      if (family.members.size() > 1 && !runs_in_series(family.members)) {
        note(family.name, "its children run side by side, not one after another");
        continue;
      }

      const Module* last = family.members.back();
      if (family.members.size() > 1) taken.insert(family.members.begin(), family.members.end());
      if (drop_final_norm(family)) note(last->path, "it has no weight matrix, unlike each layer before it");
      found.push_back(std::move(family));
    }

    for (const Module* child : module.children)
      if (!child->children.empty() && !taken.contains(child))
        std::ranges::move(outermost_families(*child), std::back_inserter(found));
    return found;
  }

  /// The block that each member mostly consists of, for those that have one.
  std::vector<Family> inner_blocks(const Family& outer) {
    std::vector<Family> blocks;
    for (const Module* member : outer.members) {
      const auto weight = [&](const Members& part) {
        return member->matrices > 0 ? matrix_count(part) : step_count(part);
      };
      std::vector<Family> inner = outermost_families(*member);
      const auto heaviest =
          std::ranges::max_element(inner, {}, [&](const Family& family) { return weight(family.members); });
      if (heaviest != inner.end() && kHalf.is_reached(weight(heaviest->members), weight({member})))
        blocks.push_back(std::move(*heaviest));
    }
    return blocks;
  }

  Candidate expand_stages(Family outer) {
    std::vector<Family> blocks = outer.members.size() > 1 ? inner_blocks(outer) : std::vector<Family>();
    const auto substantial = [](const Family& block) { return is_substantial(block.members); };
    if (std::ranges::any_of(blocks, substantial)) std::erase_if(blocks, std::not_fn(substantial));

    Candidate candidate;
    if (!are_stages(outer, blocks)) {
      candidate.add(std::move(outer));
      return candidate;
    }

    note(outer.name, "its children are stages, and the layers are inside them");
    for (Family& block : blocks)
      for (Family& family : expand_stages(std::move(block)).families) candidate.add(std::move(family));
    return candidate;
  }

  static bool are_stages(const Family& outer, const std::vector<Family>& blocks) {
    Members inner;
    std::set<size_t> depths;
    for (const Family& block : blocks) {
      if (!all_alike(block.members)) return false;
      inner.insert(inner.end(), block.members.begin(), block.members.end());
      depths.insert(block.members.size());
    }

    const bool holds_lists = inner.size() > blocks.size();
    if (!holds_lists || !kBlocksInStage.is_reached(matrix_count(inner), matrix_count(outer.members)))
      return false;
    if (!is_substantial(inner)) return depths.size() > 1 && blocks.size() == outer.members.size();

    // Many members that each hold the same few modules are layers with an inner list.
    constexpr size_t kMaxEvenStages = 5;
    return depths.size() > 1 || blocks.size() <= std::max(kMaxEvenStages, *depths.begin());
  }

  /// Null if the candidate may join those that are chosen, of which the first is the main block.
  [[nodiscard]] const char* objection_to(const Candidate& candidate,
                                         const std::vector<const Candidate*>& chosen) const {
    const Candidate& main = *chosen.front();
    const Members& members = candidate.members;
    const bool resembles = std::ranges::any_of(chosen, [&](const Candidate* other) {
      return without_digits(other->name()) == without_digits(candidate.name()) ||
             alike(other->members.back(), members.back());
    });
    const bool weighs_enough =
        members.size() > 1 && is_substantial(members) &&
        kMatricesOfSecondBlock.is_reached(matrix_count(members), matrix_count(main.members)) &&
        kBytesOfSecondBlock.is_reached(bytes(members), bytes(main.members));
    if (!resembles && !weighs_enough) return "its children are too small to be layers";

    const bool overlaps = std::ranges::any_of(members, [&](const Module* member) {
      return std::ranges::any_of(member->steps, [&](StepId step) { return claimed_[step]; });
    });
    if (overlaps) return "it overlaps a block that was chosen";

    const bool interleaves = std::ranges::any_of(chosen, [&](const Candidate* other) {
      return members.front()->steps.front() < other->members.back()->steps.back() &&
             other->members.front()->steps.front() < members.back()->steps.back() &&
             follows(members.back(), other->members.front()) &&
             follows(other->members.back(), members.front());
    });
    return interleaves ? "its children run between the layers" : nullptr;
  }

  [[nodiscard]] uint64_t bytes(const Members& members) const {
    std::vector<WeightId> weights;
    for (const Module* member : members)
      for (const StepId step : member->steps)
        std::ranges::copy(tree_.flow().steps[step].weights, std::back_inserter(weights));
    return distinct_bytes(tree_.flow(), std::move(weights));
  }

  const NameTree& tree_;
  Numbering numbering_;
  std::vector<std::string>& notes_;
  std::vector<bool> claimed_;
  bool skips_counters_;
};

}  // namespace

std::vector<Layer> find_named_layers(const NameTree& tree, Numbering numbering,
                                     std::vector<std::string>& notes) {
  return BlockFinder(tree, numbering, notes).find();
}

std::vector<Layer> children_of_blocks(const NameTree& tree, const std::vector<std::string>& blocks) {
  std::vector<Family> families;
  for (const std::string& name : blocks) {
    std::optional<Family> family = tree.find_family(name);
    if (!family || std::ranges::count(families, family->name, &Family::name) > 0) continue;
    drop_final_norm(*family);
    families.push_back(std::move(*family));
  }
  return layers_of(std::move(families));
}

}  // namespace onnxsplit
