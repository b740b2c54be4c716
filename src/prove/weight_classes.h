#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "prove/weight_views.h"

namespace onnxsplit::proof {

/// Sorts weights into classes of the same type, dims and bytes. Names play no part.
class WeightClasses {
 public:
  explicit WeightClasses(const WeightViews& views) : views_(views), reader_(views) {}

  /// The first view of the class. This is a guess until `confirm` has returned true.
  ViewId leader_of(ViewId id);

  /// Compares every byte behind the guesses so far. False if one was wrong; they are all right afterwards.
  bool confirm();

  /// The offset of the first byte in which two views of one size differ.
  std::optional<uint64_t> first_difference(ViewId a, ViewId b);

  [[nodiscard]] uint64_t compared_bytes() const { return compared_bytes_; }

 private:
  const WeightViews& views_;
  ViewReader reader_;
  absl::flat_hash_map<ViewId, ViewId> leaders_;
  absl::flat_hash_map<std::string, ViewId> by_sample_;
  /// By the leader that a view differs from, the offset at which it first does, and its bytes there.
  std::map<std::tuple<ViewId, uint64_t, std::string>, ViewId> by_difference_;
  std::map<ViewId, std::vector<ViewId>> unconfirmed_;  // by leader
  uint64_t compared_bytes_ = 0;
};

}  // namespace onnxsplit::proof
