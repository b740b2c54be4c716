#include "prove/numbers.h"

namespace onnxsplit::proof {

const Type* Numbers::type(std::string_view name) const {
  const ValueId id = side.flat.model.graph.find(name);
  return id == kNone ? nullptr : &facts.types[id];
}

const Type& Numbers::local_type(std::string_view name) const {
  static const Type unknown;
  if (const Type* outer = type(name)) return *outer;
  const auto inner = facts.inner_types.find(name);
  return inner == facts.inner_types.end() ? unknown : inner->second;
}

bool Numbering::implies(ScopeId ours, ScopeId theirs) const {
  const auto is_our_guard = [&](Number guard) {
    for (ScopeId scope = ours; scope != kMainScope; scope = other.scopes[scope].parent)
      if (other.scopes[scope].guard == guard) return true;
    return false;
  };
  for (ScopeId scope = theirs; scope != kMainScope; scope = source.scopes[scope].parent)
    if (!is_our_guard(source.scopes[scope].guard)) return false;
  return true;
}

}  // namespace onnxsplit::proof
