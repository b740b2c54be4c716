#include "verify/npz.h"

#include <absl/strings/strip.h>
#include <zip.h>

#include <deque>
#include <memory>

#include "base/messages.h"
#include "verify/npy.h"

namespace onnxsplit {
namespace {

constexpr uint64_t kMaxUnpackedBytes = uint64_t{16} << 30;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(const fs::path& path, int flags) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail<FileError>("cannot open {}: {}; give a file from numpy.savez", path.string(), reason);
}

std::string unpack(zip_t* archive, const zip_stat_t& entry) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, entry.index, 0),
                                                                zip_fclose);
  if (!file) fail<FileError>("{}; save it again with numpy.savez", zip_strerror(archive));
  std::string bytes;
  std::string piece(size_t{1} << 16, '\0');
  // Reading to the end is what checks the CRC.
  while (const zip_int64_t count = zip_fread(file.get(), piece.data(), piece.size())) {
    if (count < 0 || bytes.size() + count > entry.size)
      fail<FileError>("it is damaged; save it again with numpy.savez");
    bytes.append(piece, 0, count);
  }
  return bytes;
}

}  // namespace

Arrays read_npz(const fs::path& path) {
  const Archive archive = open_archive(path, ZIP_RDONLY);
  Arrays arrays;
  uint64_t room = kMaxUnpackedBytes;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0 || entry.size > room)
      fail<FileError>("{} is damaged, or unpacks to more than the limit of {}; use smaller inputs",
                      path.string(), describe_size(kMaxUnpackedBytes));
    room -= entry.size;
    const std::string name(absl::StripSuffix(entry.name, ".npy"));
    try {
      arrays[name] = parse_npy(unpack(archive.get(), entry));
    } catch (const FileError& error) {
      fail<FileError>("cannot read '{}' in {}: {}", name, path.string(), error.what());
    }
  }
  return arrays;
}

void write_npz(const fs::path& path, const Arrays& arrays) {
  Archive archive = open_archive(path, ZIP_CREATE | ZIP_TRUNCATE);
  const auto fail_writing = [&] {
    fail<FileError>("cannot write {}: {}; write elsewhere", path.string(), zip_strerror(archive.get()));
  };
  std::deque<std::string> contents;  // libzip reads them only when it closes the archive
  for (const auto& [name, array] : arrays) {
    const std::string& bytes = contents.emplace_back(to_npy(array));
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) fail_writing();
  }
  if (zip_close(archive.get()) != 0) fail_writing();
  std::ignore = archive.release();  // closing has freed it
}

}  // namespace onnxsplit
