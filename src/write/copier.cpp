// Every offset is settled, so threads can write in any order and the bytes come out the same. Payloads
// go from file to file, and are cloned where the file system can.
#include "write/copier.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/messages.h"
#include "base/parallel.h"

namespace onnxsplit {
namespace {

constexpr uint64_t kBatchBytes = uint64_t{32} << 20;
constexpr uint64_t kBlockBytes = 4096;
constexpr uint64_t kBufferBytes = uint64_t{512} << 10;  // fits a core's cache

/// Held bytes, or else a payload or a part of one.
struct Write {
  uint64_t offset = 0;
  std::string_view bytes;
  Payload payload;
};

struct Batch {
  size_t file = 0;
  size_t turn = 0;  ///< its place among the batches of its file
  uint64_t bytes = 0;
  std::vector<Write> writes;
};

class Batcher {
 public:
  explicit Batcher(size_t file) : batches_{{.file = file}} {}

  std::vector<Batch> cut(const FileLayout& image) {
    for (const FileLayout::Piece& piece : image.pieces()) {
      if (!piece.bytes.empty()) add({.offset = offset_, .bytes = piece.bytes}, piece.bytes.size());
      offset_ += piece.gap;
      if (piece.payload) add_payload(*piece.payload);
    }
    return std::move(batches_);
  }

 private:
  void add_payload(const Payload& payload) {
    if (!payload.is_plain()) return add({.offset = offset_, .payload = payload}, payload.bytes);
    for (uint64_t done = 0; done < payload.bytes; done += kBatchBytes) {
      const uint64_t bytes = std::min(kBatchBytes, payload.bytes - done);
      add({.offset = offset_,
           .payload = {.file = payload.file,
                       .offset = payload.offset + done,
                       .stored_bytes = bytes,
                       .bytes = bytes}},
          bytes);
    }
  }

  void add(const Write& write, uint64_t bytes) {
    if (batches_.back().bytes >= kBatchBytes)
      batches_.push_back({.file = batches_.back().file, .turn = batches_.size()});
    batches_.back().writes.push_back(write);
    batches_.back().bytes += bytes;
    offset_ += bytes;
  }

  std::vector<Batch> batches_;
  uint64_t offset_ = 0;
};

void copy_payload(const File& from, const Payload& payload, const File& to, uint64_t offset) {
  if (!payload.is_plain())
    return stream_payload(from, payload, [&](std::string_view piece) {
      to.write(std::exchange(offset, offset + piece.size()), piece);
    });
  // Only blocks that line up can be cloned, and on others the kernel's copy is half as fast as ours.
  const bool lines_up = payload.offset % kBlockBytes == offset % kBlockBytes;
  // What stopped the kernel either does not stop us, or fails here with the name of the file at fault.
  thread_local std::string buffer(kBufferBytes, '\0');
  for (uint64_t done = lines_up ? to.copy_from(from, payload.offset, offset, payload.bytes) : 0;
       done < payload.bytes;) {
    const size_t count = std::min(payload.bytes - done, kBufferBytes - ((offset + done) % kBufferBytes));
    from.read(payload.offset + done, std::span(buffer).first(count));
    to.write(offset + done, {buffer.data(), count});
    done += count;
  }
}

/// Holds two files open at the most, however many data files the model has.
void write_batch(const Batch& batch, const fs::path& path) {
  File target(path, File::Mode::kUpdate);
  std::optional<File> source;
  const SourceFile* opened = nullptr;
  for (const Write& write : batch.writes) {
    target.write(write.offset, write.bytes);
    if (write.payload.bytes == 0) continue;
    if (std::exchange(opened, write.payload.file) != write.payload.file) source.emplace(opened->path);
    if (source) copy_payload(*source, write.payload, target, write.offset);
  }
  target.close();
}

}  // namespace

void write_files(const std::vector<OutputFile>& files, const fs::path& folder, const Observer& observer) {
  std::vector<Batch> batches;
  uint64_t total = 0;
  for (size_t index = 0; index < files.size(); ++index) {
    const fs::path path = folder / files[index].name;
    fs::create_directories(path.parent_path());
    if (fs::exists(path))
      fail<FileError>(
          "this disk takes {} for another file of the result, as it ignores the case of letters; "
          "use names that differ in more than that",
          files[index].name);
    // Reserving finds a full disk before any copying, and makes the writes faster.
    File(path, File::Mode::kCreate).reserve(files[index].contents.size());
    std::ranges::move(Batcher(index).cut(files[index].contents), std::back_inserter(batches));
  }
  for (const Batch& batch : batches) total += batch.bytes;
  // Writes to one file wait for each other, so neighbouring batches go to different files.
  std::ranges::stable_sort(batches, {}, &Batch::turn);

  std::atomic<uint64_t> done = 0;
  const std::thread::id caller = std::this_thread::get_id();
  for_each_in_parallel(batches.size(), [&](size_t index) {
    write_batch(batches[index], folder / files[batches[index].file].name);
    done += batches[index].bytes;
    if (observer.progress && std::this_thread::get_id() == caller) observer.progress(done, total);
  });
  if (observer.progress) observer.progress(total, total);
}

}  // namespace onnxsplit
