// A shard holds only the slice of a stacked weight that it reads. So a node that takes a constant part out of
// a weight is numbered as the weight with those bytes.
#include "prove/slices.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace onnxsplit::proof {
namespace {

/// Counts a negative position from the end.
int64_t from_start(int64_t position, size_t size) {
  return position < 0 ? position + static_cast<int64_t>(size) : position;
}

ViewId gathered(const NumberTable& table, const Step& step, ViewId whole) {
  const Integers& dims = table.views()[whole].dims;
  const size_t axis = from_start(step.integer("axis", 0), dims.size());
  const std::optional<Integers> indices = integers_in(table, step.input(1));
  if (axis >= dims.size() || !indices || indices->empty()) return kNone;

  const size_t index_rank = table.views()[table.view_of(step.input(1))].dims.size();
  const int64_t start = from_start(indices->front(), dims[axis]);
  if (index_rank > 1 || start < 0 || start >= dims[axis]) return kNone;
  for (int64_t i = 0; i < std::ssize(*indices); ++i)
    if (from_start((*indices)[i], dims[axis]) != start + i) return kNone;
  return table.views().slice(whole, axis, start, std::ssize(*indices), index_rank == 1);
}

ViewId sliced(const NumberTable& table, const Step& step, ViewId whole) {
  const auto starts = step.list("starts", 1);
  const auto ends = step.list("ends", 2);
  auto axes = step.list("axes", 3);
  const auto steps = step.list("steps", 4);
  if (!starts || !ends || !axes || !steps || starts->empty()) return kNone;
  if (axes->empty()) {
    axes->resize(starts->size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  if (ends->size() != starts->size() || axes->size() != starts->size()) return kNone;
  if (!steps->empty() && *steps != Integers(starts->size(), 1)) return kNone;

  const Integers& dims = table.views()[whole].dims;
  std::set<size_t> seen;
  ViewId part = whole;
  for (size_t i = 0; i < starts->size() && part != kNone; ++i) {
    const size_t axis = from_start((*axes)[i], dims.size());
    if (axis >= dims.size() || !seen.insert(axis).second) return kNone;
    const auto clamped = [&](int64_t position) {
      return std::clamp<int64_t>(from_start(position, dims[axis]), 0, dims[axis]);
    };
    const int64_t start = clamped((*starts)[i]);
    const int64_t count = clamped((*ends)[i]) - start;
    if (count != dims[axis]) part = table.views().slice(part, axis, start, count);
  }
  return part;
}

ViewId split_off(const NumberTable& table, const Step& step, ViewId whole, size_t output) {
  const Integers& dims = table.views()[whole].dims;
  const size_t axis = from_start(step.integer("axis", 0), dims.size());
  std::optional<Integers> sizes = step.list("split", 1);
  const int64_t count = std::ssize(step.operation().outputs);
  if (axis >= dims.size() || !sizes || step.integer("num_outputs", count) != count) return kNone;

  if (sizes->empty()) {
    sizes->assign(count, (dims[axis] + count - 1) / count);
    if (step.operation().attributes.contains("num_outputs"))
      sizes->back() += dims[axis] - count * sizes->back();
  }
  const auto fits = [&](int64_t size) { return size >= 0 && size <= dims[axis]; };
  if (std::ssize(*sizes) != count || !std::ranges::all_of(*sizes, fits)) return kNone;
  if (std::reduce(sizes->begin(), sizes->end()) != dims[axis]) return kNone;

  const int64_t start = std::reduce(sizes->begin(), sizes->begin() + static_cast<ptrdiff_t>(output));
  return table.views().slice(whole, axis, start, (*sizes)[output]);
}

}  // namespace

Number sliced_weight(NumberTable& table, const Step& step, size_t output) {
  const ViewId whole = table.view_of(step.input(0));
  if (whole == kNone || table.views()[whole].depth >= kMaxWeightDepth) return kNone;

  ViewId part = kNone;
  if (step.is("Gather")) part = gathered(table, step, whole);
  if (step.is("Slice")) part = sliced(table, step, whole);
  if (step.is("Split")) part = split_off(table, step, whole, output);
  return part == kNone ? kNone : table.weight(part);
}

}  // namespace onnxsplit::proof
