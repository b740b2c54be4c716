#pragma once

#include "model/model.h"

namespace onnxsplit {

/// Where a changed copy of a model has one of the source's tensors. Without quantizing, both are the same.
struct Twin {
  ValueId computed = kNone;  ///< as its node gives it
  Ids read;                  ///< as later nodes read it: behind a QDQ pair, which may have several ends
};

class TwinFinder {
 public:
  TwinFinder(const Graph& source, const Graph& copy);

  [[nodiscard]] std::optional<Twin> find(ValueId in_source) const;

 private:
  [[nodiscard]] ValueId namesake(ValueId in_source) const;
  [[nodiscard]] Twin through_quantizing(ValueId id) const;
  [[nodiscard]] bool is_read_by(const Ids& values, std::string_view op) const;

  const Graph& source_;
  const Graph& copy_;
  std::vector<Ids> readers_;                             // by the copy's value
  absl::flat_hash_map<std::string_view, NodeId> nodes_;  // the copy's by name; kNone if several have it
};

}  // namespace onnxsplit
