#pragma once

#include <deque>

#include "layers/layers.h"
#include "layers/paths.h"

namespace onnxsplit {

/// A module, with all that runs inside it.
struct Module {
  std::string_view path;
  std::string_view name;  ///< the last part of the path
  std::vector<const Module*> children;
  std::vector<StepId> steps;  ///< in topological order
  uint32_t matrices = 0;
  StepId last_matrix = kNone;

  /// Where it stands in running order. Its matrices say so best: other nodes are often hoisted or sunk.
  [[nodiscard]] StepId position() const { return last_matrix != kNone ? last_matrix : steps.back(); }
};

/// The numbered children of one module, in running order.
struct Family {
  std::string name;
  std::vector<const Module*> members;
  bool is_suffixed = false;
};

/// Which children count as numbered: `layers.3` alone, or also `layer_3`, `layer3` and Keras's first `layer`.
enum class Numbering : uint8_t { kPlain, kSuffixed };

/// The modules that one kind of evidence names.
class NameTree {
 public:
  NameTree(const Model& model, const Flow& flow, Evidence evidence, Edition edition = Edition::kCurrent);
  NameTree(const NameTree&) = delete;
  NameTree& operator=(const NameTree&) = delete;

  [[nodiscard]] const Flow& flow() const { return flow_; }
  [[nodiscard]] Edition edition() const { return edition_; }
  [[nodiscard]] const Module& root() const { return modules_.front(); }

  [[nodiscard]] std::vector<Family> families_of(const Module& module, Numbering numbering) const;
  /// The family that a user names. A module with no numbered children gives its submodules.
  [[nodiscard]] std::optional<Family> find_family(std::string_view name) const;
  /// The names of all families of two or more, outermost first.
  [[nodiscard]] std::vector<std::string> block_names() const;

 private:
  const Flow& flow_;
  Edition edition_;
  std::vector<std::string> paths_;  // by step; modules point into them
  std::deque<Module> modules_;
};

}  // namespace onnxsplit
