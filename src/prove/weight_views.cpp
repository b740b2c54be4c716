// One weight may be a range of a data file in one model, a field of varints in another, and three column
// blocks in a third. A view hides that: it gives any range of the weight as raw data, through small buffers.
#include "prove/weight_views.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "base/messages.h"
#include "model/held_bytes.h"

namespace onnxsplit::proof {
namespace {

constexpr uint64_t kBlockBytes = uint64_t{64} << 10;
constexpr size_t kMaxOpenFiles = 16;  // a model may have a data file for each tensor

/// A mark in each block, after the last varint that ends a byte of raw data, and one at the end.
std::vector<View::Mark> mark_varints(const Payload& payload) {
  const File file(payload.file->path);
  std::vector<View::Mark> marks(1);
  uint64_t bits = 0;
  for (uint64_t start = 0; start < payload.stored_bytes; start += kBlockBytes) {
    const std::string block =
        file.read(payload.offset + start, std::min(kBlockBytes, payload.stored_bytes - start));
    View::Mark mark = marks.back();
    for (size_t i = 0; i < block.size(); ++i) {
      if ((block[i] & 0x80) != 0) continue;
      bits += payload.varint_bits;
      if (bits % 8 == 0) mark = {.raw = bits / 8, .stored = start + i + 1};
    }
    marks.push_back(mark);
  }

  marks.push_back({.raw = (bits + 7) / 8, .stored = payload.stored_bytes});
  if (marks.back().raw != payload.bytes)
    fail<ModelError>(
        "the tensor at byte {} of {} does not hold as many values as its dims call for; export the model "
        "again",
        payload.offset, file.path().string());
  return marks;
}

uint64_t count_between(const std::vector<int64_t>& dims, size_t from, size_t to) {
  const auto some = std::span(dims).subspan(from, to - from);
  return std::accumulate(some.begin(), some.end(), uint64_t{1}, std::multiplies());
}

/// The bits between one position along an axis and the next.
uint64_t stride_bits(const View& view, size_t axis) {
  return element_bits(view.element) * count_between(view.dims, axis + 1, view.dims.size());
}

}  // namespace

ViewId WeightViews::add(View view, const std::string& place) {
  const std::string key = fmt::format("{} {} [{}] {}", static_cast<int>(view.kind), view.element,
                                      fmt::join(view.dims, ","), place);
  const auto [known, is_new] = ids_.try_emplace(key, views_.size());
  if (!is_new) return known->second;

  for (const ViewId part : view.parts) view.depth = std::max(view.depth, views_[part].depth + 1);
  if (view.payload.varint_bits != 0) view.marks = mark_varints(view.payload);
  views_.push_back(std::move(view));
  return known->second;
}

ViewId WeightViews::of(const TensorProto& tensor) {
  View view{.element = tensor.data_type(), .dims = {tensor.dims().begin(), tensor.dims().end()}};
  const Payload* payload = store_.payload_of(tensor);
  if (payload == nullptr) {
    const std::string bytes = held_bytes(tensor);
    view.held = bytes;
    view.bytes = bytes.size();
    // Values that we failed to read would else compare equal.
    if (view.element != TensorProto::STRING && view.bytes != tensor_bytes(tensor))
      fail<ModelError>("cannot read a tensor of {}; update onnxsplit", element_name(view.element));
    return add(std::move(view), bytes);
  }

  std::string& path = real_paths_[payload->file];
  if (path.empty()) path = fs::canonical(payload->file->path).string();
  view.kind = View::Kind::kStored;
  view.payload = *payload;
  view.bytes = payload->bytes;
  return add(std::move(view),
             fmt::format("{} {} {} {}", payload->offset, payload->stored_bytes, payload->varint_bits, path));
}

ViewId WeightViews::reshape(ViewId whole, std::vector<int64_t> dims) {
  const View& parent = views_[whole];
  return add({.kind = View::Kind::kSlice,
              .element = parent.element,
              .dims = std::move(dims),
              .bytes = parent.bytes,
              .parts = {whole}},
             std::to_string(whole));
}

ViewId WeightViews::slice(ViewId whole, size_t axis, int64_t start, int64_t count, bool keeps_axis) {
  const View& parent = views_[whole];
  if (axis >= parent.dims.size() || start < 0 || count < 1 || count > parent.dims[axis] - start) return kNone;

  const uint64_t stride = stride_bits(parent, axis);
  const auto fills_bytes = [&](int64_t positions) { return positions * stride % 8 == 0; };
  if (stride == 0 || parent.bytes == 0 ||
      !std::ranges::all_of(std::array{start, count, parent.dims[axis]}, fills_bytes))
    return kNone;

  View view{.kind = View::Kind::kSlice, .element = parent.element, .dims = parent.dims, .parts = {whole}};
  view.rows = count_between(parent.dims, 0, axis);
  view.row_start = start * stride / 8;
  view.bytes = view.rows * (count * stride / 8);
  view.dims[axis] = count;
  if (!keeps_axis) view.dims.erase(view.dims.begin() + static_cast<ptrdiff_t>(axis));
  return add(std::move(view), fmt::format("{} {} {}", whole, axis, start));
}

ViewId WeightViews::join(const std::vector<ViewId>& parts, size_t axis) {
  const View& first = views_[parts.front()];
  if (axis >= first.dims.size()) return kNone;

  View view{.kind = View::Kind::kJoined, .element = first.element, .dims = first.dims, .parts = parts};
  view.rows = count_between(first.dims, 0, axis);
  int64_t length = 0;
  for (const ViewId& id : parts) {
    const View& part = views_[id];
    if (part.element != view.element || part.dims.size() != view.dims.size()) return kNone;
    view.dims[axis] = part.dims[axis];
    const uint64_t row_bits = part.dims[axis] * stride_bits(part, axis);
    const bool is_tail = view.rows == 1 && &id == &parts.back();
    if (part.dims != view.dims || part.bytes == 0 || row_bits == 0 || (row_bits % 8 != 0 && !is_tail))
      return kNone;
    length += part.dims[axis];
    view.bytes += part.bytes;
  }
  view.dims[axis] = length;
  return add(std::move(view), fmt::format("{} {}", axis, fmt::join(parts, ",")));
}

void ViewReader::read(ViewId id, uint64_t offset, std::span<char> bytes) {
  const View& view = views_[id];
  if (bytes.empty()) return;
  switch (view.kind) {
    case View::Kind::kHeld:
      view.held.copy(bytes.data(), bytes.size(), offset);
      return;
    case View::Kind::kStored:
      if (view.payload.varint_bits != 0) return read_varints(view, offset, bytes);
      return open(view.payload.file).read(view.payload.offset + offset, bytes);
    case View::Kind::kSlice:
      return read_slice(view, offset, bytes);
    case View::Kind::kJoined:
      return read_joined(view, offset, bytes);
  }
}

std::string ViewReader::read(ViewId id, uint64_t offset, uint64_t length) {
  std::string bytes(std::min(length, views_[id].bytes - offset), '\0');
  read(id, offset, bytes);
  return bytes;
}

void ViewReader::read_varints(const View& view, uint64_t offset, std::span<char> bytes) {
  const View::Mark from = *(std::ranges::upper_bound(view.marks, offset, {}, &View::Mark::raw) - 1);
  const View::Mark to = *std::ranges::lower_bound(view.marks, offset + bytes.size(), {}, &View::Mark::raw);
  Payload stretch = view.payload;
  stretch.offset += from.stored;
  stretch.stored_bytes = to.stored - from.stored;
  stretch.bytes = to.raw - from.raw;

  std::string raw;
  stream_payload(open(stretch.file), stretch, [&](std::string_view piece) { raw += piece; });
  raw.copy(bytes.data(), bytes.size(), offset - from.raw);
}

void ViewReader::read_slice(const View& view, uint64_t offset, std::span<char> bytes) {
  const ViewId whole = view.parts.front();
  const uint64_t row = view.bytes / view.rows;
  const uint64_t whole_row = views_[whole].bytes / view.rows;

  // Short rows are read a block at a time, rather than with a system call for each.
  std::string block;
  uint64_t block_start = 0;
  while (!bytes.empty()) {
    const uint64_t length = std::min<uint64_t>(bytes.size(), row - offset % row);
    const uint64_t start = offset / row * whole_row + view.row_start + offset % row;
    if (whole_row >= kBlockBytes) {
      read(whole, start, bytes.first(length));
    } else {
      if (start + length > block_start + block.size()) block = read(whole, block_start = start, kBlockBytes);
      block.copy(bytes.data(), length, start - block_start);
    }
    offset += length;
    bytes = bytes.subspan(length);
  }
}

void ViewReader::read_joined(const View& view, uint64_t offset, std::span<char> bytes) {
  const uint64_t row = view.bytes / view.rows;
  uint64_t column = 0;  // where the part starts in a row
  for (const ViewId part : view.parts) {
    // What a part adds to any range of the whole is one range of the part.
    const uint64_t width = views_[part].bytes / view.rows;
    const auto in_part = [&](uint64_t at) {
      return at / row * width + std::clamp(at % row, column, column + width) - column;
    };
    const auto in_bytes = [&](uint64_t at) { return at / width * row + column + at % width - offset; };
    const uint64_t start = in_part(offset);
    const uint64_t end = in_part(offset + bytes.size());

    if (start < end && start / width == (end - 1) / width) {
      read(part, start, bytes.subspan(in_bytes(start), end - start));
    } else {
      const std::string rows = read(part, start, end - start);
      for (uint64_t at = start; at < end;)
        at += rows.copy(&bytes[in_bytes(at)], width - at % width, at - start);
    }
    column += width;
  }
}

const File& ViewReader::open(const SourceFile* file) {
  if (files_.size() == kMaxOpenFiles && !files_.contains(file)) files_.clear();
  return files_.try_emplace(file, file->path).first->second;
}

}  // namespace onnxsplit::proof
