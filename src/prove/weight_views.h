#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/graph.h"
#include "model/weight_store.h"

namespace onnxsplit::proof {

using ViewId = uint32_t;

/// The values of a weight as raw data, wherever they lie.
struct View {
  enum class Kind : uint8_t {
    kHeld,    ///< in `held`
    kStored,  ///< in `payload`
    kSlice,   ///< a stretch of each row of `parts[0]`, from `row_start`
    kJoined,  ///< each row is a row of each of `parts`, one after another
  };
  /// A place at which decoding varints can start.
  struct Mark {
    uint64_t raw = 0;
    uint64_t stored = 0;
  };

  Kind kind = Kind::kHeld;
  int element = 0;
  std::vector<int64_t> dims;
  uint64_t bytes = 0;

  std::string held;
  Payload payload;
  std::vector<Mark> marks;

  std::vector<ViewId> parts;
  uint64_t rows = 1;  ///< the product of the dims before the axis that is sliced or joined
  uint64_t row_start = 0;
  int depth = 0;  ///< of views within views
};

/// Asking twice for the same bytes in the same place gives the same view.
class WeightViews {
 public:
  explicit WeightViews(const WeightStore& store) : store_(store) {}

  [[nodiscard]] const View& operator[](ViewId id) const { return views_[id]; }

  ViewId of(const TensorProto& tensor);
  /// `dims` must have as many elements as the weight, and at least one.
  ViewId reshape(ViewId whole, std::vector<int64_t> dims);

  // These give kNone where the dims do not fit, or where a part would start inside a byte.
  ViewId slice(ViewId whole, size_t axis, int64_t start, int64_t count, bool keeps_axis = true);
  ViewId join(const std::vector<ViewId>& parts, size_t axis);

 private:
  ViewId add(View view, const std::string& place);

  const WeightStore& store_;
  std::deque<View> views_;
  absl::flat_hash_map<std::string, ViewId> ids_;
  absl::flat_hash_map<const SourceFile*, std::string> real_paths_;
};

/// Reads views. Each thread needs its own.
class ViewReader {
 public:
  explicit ViewReader(const WeightViews& views) : views_(views) {}

  void read(ViewId id, uint64_t offset, std::span<char> bytes);
  /// As much of `length` bytes as the view has.
  std::string read(ViewId id, uint64_t offset, uint64_t length);

 private:
  void read_varints(const View& view, uint64_t offset, std::span<char> bytes);
  void read_slice(const View& view, uint64_t offset, std::span<char> bytes);
  void read_joined(const View& view, uint64_t offset, std::span<char> bytes);
  const File& open(const SourceFile* file);

  const WeightViews& views_;
  std::map<const SourceFile*, File> files_;
};

}  // namespace onnxsplit::proof
