#include "shapes/contents.h"

#include <algorithm>
#include <numeric>

namespace onnxsplit {
namespace {

int64_t count_from(const std::vector<int64_t>& dims, size_t axis) {
  return std::accumulate(dims.begin() + static_cast<ptrdiff_t>(axis), dims.end(), int64_t{1},
                         std::multiplies());
}

/// Fills a tensor of `dims`. `stride(axis, position)` is what that position adds to the offset in `source`.
SmallTensor rearrange(const SmallTensor& source, std::vector<int64_t> dims, const auto& stride) {
  const int64_t count = count_from(dims, 0);
  SmallTensor result{.dims = std::move(dims)};
  result.elements.reserve(count);
  for (int64_t index = 0; index < count; ++index) {
    int64_t offset = 0;
    int64_t rest = index;
    for (size_t axis = result.dims.size(); axis-- > 0; rest /= result.dims[axis])
      offset += stride(axis, rest % result.dims[axis]);
    result.elements.push_back(source.elements.at(offset));
  }
  return result;
}

}  // namespace

std::optional<SmallTensor> SmallTensor::of(const Type& type) {
  const int64_t count = type.static_count().value_or(-1);
  if (!type.shape || count < 0 || count > kMaxTrackedElements) return std::nullopt;
  SmallTensor small{.elements = type.contents ? *type.contents : Elements(count)};
  for (const Dim& dim : *type.shape) small.dims.push_back(dim.known_least());
  // An empty tensor may still have long sides, whose product would overflow.
  if (count == 0 && (small.dims.size() > 4 || std::ranges::max(small.dims) > kMaxTrackedElements))
    return std::nullopt;
  return small;
}

SmallTensor SmallTensor::take(size_t axis, const std::vector<int64_t>& positions) const {
  std::vector<int64_t> taken = dims;
  taken[axis] = static_cast<int64_t>(positions.size());
  return rearrange(*this, std::move(taken), [&](size_t along, int64_t position) {
    return (along == axis ? positions[position] : position) * count_from(dims, along + 1);
  });
}

SmallTensor SmallTensor::repeat_to(const std::vector<int64_t>& target) const {
  const size_t added = target.size() - dims.size();
  return rearrange(*this, target, [&](size_t axis, int64_t position) {
    return axis < added ? 0 : position % dims[axis - added] * count_from(dims, axis - added + 1);
  });
}

SmallTensor SmallTensor::transpose(const std::vector<int64_t>& order) const {
  std::vector<int64_t> moved(order.size());
  std::ranges::transform(order, moved.begin(), [&](int64_t axis) { return dims[axis]; });
  return rearrange(*this, std::move(moved), [&](size_t axis, int64_t position) {
    return position * count_from(dims, order[axis] + 1);
  });
}

Elements concatenate(const std::vector<SmallTensor>& parts, size_t axis) {
  std::vector<int64_t> outer = parts.front().dims;
  outer.resize(axis);
  Elements joined;
  for (int64_t row = 0; row < count_from(outer, 0); ++row) {
    for (const SmallTensor& part : parts) {
      const int64_t length = count_from(part.dims, axis);
      for (int64_t i = 0; i < length; ++i) joined.push_back(part.elements.at((row * length) + i));
    }
  }
  return joined;
}

}  // namespace onnxsplit
