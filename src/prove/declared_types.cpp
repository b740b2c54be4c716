#include "prove/declared_types.h"

#include <algorithm>
#include <string>

#include "base/messages.h"

namespace onnxsplit::proof {
namespace {

std::string kind_of(const Type& type) {
  const Type bare{.element = type.element, .container = type.container, .other = type.other};
  return describe_tensor("", to_proto(bare, {})).type;
}

bool kinds_differ(const Type& a, const Type& b) {
  return !kind_of(a).empty() && !kind_of(b).empty() && kind_of(a) != kind_of(b);
}

/// Strikes out the claims that a witness confirms, and returns whether none is left.
bool strike_confirmed(Type& claims, const Type& witness) {
  if (!kind_of(claims).empty() && kind_of(claims) != kind_of(witness)) return false;
  if (!claims.shape) return true;
  if (!witness.shape || witness.shape->size() != claims.shape->size()) return false;

  for (size_t axis = 0; axis < claims.shape->size(); ++axis)
    if ((*claims.shape)[axis] == (*witness.shape)[axis]) (*claims.shape)[axis] = Dim();
  return std::ranges::none_of(*claims.shape, [](const Dim& size) { return size.constant().has_value(); });
}

/// Whether what is known of a value is enough to say that a claim is false on some input.
bool refutes(const Type& known, const Type& claims) {
  if (kinds_differ(known, claims)) return true;
  if (!known.shape || !claims.shape) return false;
  return !std::ranges::equal(*claims.shape, *known.shape, [](const Dim& claimed, const Dim& size) {
    return !claimed.constant() || !size.is_known() || claimed == size || size.newest_symbol() > 0;
  });
}

bool is_confirmed(const Declaration& declaration, Witnesses& witnesses) {
  Type claims = claims_of(*declaration.origin.declared);
  for (const Witness witness : {Witness::kProven, Witness::kDeclared, Witness::kInferred}) {
    // A runtime checks an input, so it is no excuse there that the source makes the same false claim.
    if (witness == Witness::kDeclared && declaration.role == Declaration::Role::kInput) continue;
    for (const Type& type : witnesses.types_of(declaration.value, witness))
      if (strike_confirmed(claims, type)) return true;
  }
  return false;
}

[[noreturn]] void fail_on_type(const Declaration& declaration, const Numbers& other, Witnesses& witnesses) {
  const Origin& place = declaration.origin;
  const std::string claim =
      fmt::format("{} declares the {} '{}' as {}", file_name(*place.file), declaration.role_name(),
                  place.name, describe_type(describe_tensor("", place.declared->type())));

  const Type claims = claims_of(*place.declared);
  const std::vector<Type> inferred = witnesses.types_of(declaration.value, Witness::kInferred);
  const Type& proven = other.local_type(declaration.value);
  const bool is_checked = declaration.role == Declaration::Role::kInput && claims.shape && proven.shape;
  const auto has_other_kind = [&](const Type& type) { return kinds_differ(type, claims); };

  const auto contrary = std::ranges::find_if(inferred, has_other_kind);
  if (contrary == inferred.end() && !is_checked && !refutes(proven, claims))
    throw Fault(Verdict::kUndecided, place, claim + ", and nothing shows that it always is");

  const auto described = std::ranges::find_if(inferred, &Type::is_declarable);
  const auto telling = contrary != inferred.end() ? contrary : described;
  const Type& actual = telling != inferred.end() ? *telling : proven;
  throw Fault(Verdict::kDifferent, place,
              fmt::format("{}, but it is {}", claim,
                          describe_type(describe_tensor("", to_proto(actual, &Dim::text)))));
}

}  // namespace

void require_true_types(const Numbers& other, Witnesses& witnesses) {
  for (const Declaration& declaration : other.side.flat.declarations)
    if (other.values.contains(declaration.value) && !is_confirmed(declaration, witnesses))
      fail_on_type(declaration, other, witnesses);
}

}  // namespace onnxsplit::proof
