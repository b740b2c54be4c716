#include "verify/npz.h"

#include <absl/strings/strip.h>
#include <unzip.h>
#include <zip.h>

#include <exception>
#include <memory>

#include "base/messages.h"
#include "verify/npy.h"

namespace onnxsplit {
namespace {

constexpr uint64_t kMaxUnpackedBytes = uint64_t{16} << 30;
constexpr size_t kZipPieceBytes = size_t{1} << 16;
constexpr unsigned kNamesInUtf8 = 1U << 11;

/// A file as minizip wants it, whose own way to open one knows no Unicode on Windows.
class ZipStream {
 public:
  ZipStream(const fs::path& path, File::Mode mode) : file_(path, mode), size_(fs::file_size(path)) {}

  zlib_filefunc64_def functions() {
    zlib_filefunc64_def all{};
    all.opaque = this;
    all.zopen64_file = [](void* self, const void*, int) { return self; };
    all.zread_file = [](void* self, void*, void* bytes, auto count) {
      return static_cast<decltype(count)>(of(self).read({static_cast<char*>(bytes), count}));
    };
    all.zwrite_file = [](void* self, void*, const void* bytes, auto count) {
      return static_cast<decltype(count)>(of(self).write({static_cast<const char*>(bytes), count}));
    };
    all.ztell64_file = [](void* self, void*) -> ZPOS64_T { return of(self).position_; };
    all.zseek64_file = [](void* self, void*, ZPOS64_T offset, int origin) {
      if (origin != ZLIB_FILEFUNC_SEEK_CUR)
        of(self).position_ = origin == ZLIB_FILEFUNC_SEEK_END ? of(self).size_ : 0;
      of(self).position_ += offset;
      return 0L;
    };
    all.zclose_file = all.zerror_file = [](void*, void*) { return 0; };
    return all;
  }

  /// No exception may pass through minizip, so it waits for this.
  void throw_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static ZipStream& of(void* self) { return *static_cast<ZipStream*>(self); }

  size_t advance(size_t count, const auto& work) try {
    work();
    position_ += count;
    return count;
  } catch (const FileError&) {
    failure_ = std::current_exception();
    return 0;
  }

  size_t read(std::span<char> bytes) {
    bytes = bytes.first(std::min<uint64_t>(bytes.size(), size_ - std::min(position_, size_)));
    return advance(bytes.size(), [&] { file_.read(position_, bytes); });
  }

  size_t write(std::string_view bytes) {
    size_ = std::max(size_, position_ + bytes.size());
    return advance(bytes.size(), [&] { file_.write(position_, bytes); });
  }

  File file_;
  uint64_t size_;
  uint64_t position_ = 0;
  std::exception_ptr failure_;
};

std::string unpack(unzFile archive, uint64_t size) {
  std::string bytes;
  std::string piece(kZipPieceBytes, '\0');
  int count = unzOpenCurrentFile(archive) == UNZ_OK ? 1 : -1;
  while (count > 0 && bytes.size() <= size) {
    count = unzReadCurrentFile(archive, piece.data(), kZipPieceBytes);
    bytes.append(piece, 0, std::max(count, 0));
  }
  // Closing it is what checks the CRC.
  if (count < 0 || bytes.size() != size || unzCloseCurrentFile(archive) != UNZ_OK)
    fail<FileError>("it is damaged; save it again with numpy.savez");
  return bytes;
}

bool pack(zipFile archive, const std::string& name, std::string_view bytes) {
  const zip_fileinfo no_date{};
  const int is_large = bytes.size() >= UINT32_MAX ? 1 : 0;
  bool is_fine = zipOpenNewFileInZip4_64(archive, name.c_str(), &no_date, nullptr, 0, nullptr, 0, nullptr, 0,
                                         0, 0, 0, 0, 0, nullptr, 0, 0, kNamesInUtf8, is_large) == ZIP_OK;
  for (size_t done = 0; is_fine && done < bytes.size(); done += kZipPieceBytes)
    is_fine =
        zipWriteInFileInZip(archive, &bytes[done], std::min(bytes.size() - done, kZipPieceBytes)) == ZIP_OK;
  return is_fine && zipCloseFileInZip(archive) == ZIP_OK;
}

}  // namespace

Arrays read_npz(const fs::path& path) {
  ZipStream stream(path, File::Mode::kRead);
  zlib_filefunc64_def functions = stream.functions();
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen2_64("", &functions), unzClose);
  stream.throw_failure();
  unz_global_info64 contents{};
  if (!archive || unzGetGlobalInfo64(archive.get(), &contents) != UNZ_OK)
    fail<FileError>("cannot open {}: Not a zip archive; give a file from numpy.savez", path.string());

  Arrays arrays;
  uint64_t room = kMaxUnpackedBytes;
  std::string file_name(UINT16_MAX, '\0');
  for (uint64_t index = 0; index < contents.number_entry; ++index) {
    unz_file_info64 entry{};
    if ((index == 0 ? unzGoToFirstFile : unzGoToNextFile)(archive.get()) != UNZ_OK ||
        unzGetCurrentFileInfo64(archive.get(), &entry, file_name.data(), UINT16_MAX, nullptr, 0, nullptr,
                                0) != UNZ_OK ||
        entry.uncompressed_size > room)
      fail<FileError>("{} is damaged, or unpacks to more than the limit of {}; use smaller inputs",
                      path.string(), describe_size(kMaxUnpackedBytes));
    room -= entry.uncompressed_size;

    const std::string name(absl::StripSuffix(file_name.substr(0, entry.size_filename), ".npy"));
    try {
      arrays[name] = parse_npy(unpack(archive.get(), entry.uncompressed_size));
    } catch (const FileError& error) {
      fail<FileError>("cannot read '{}' in {}: {}", name, path.string(), error.what());
    }
  }
  return arrays;
}

void write_npz(const fs::path& path, const Arrays& arrays) {
  fs::remove(path);  // a link is replaced, and not what it leads to
  ZipStream stream(path, File::Mode::kCreate);
  zlib_filefunc64_def functions = stream.functions();
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);

  bool is_fine = archive != nullptr;
  for (const auto& [name, array] : arrays) is_fine = is_fine && pack(archive, name + ".npy", to_npy(array));
  is_fine = zipClose(archive, nullptr) == ZIP_OK && is_fine;
  stream.throw_failure();
  if (!is_fine) fail<FileError>("cannot write {}; give its tensors shorter names", path.string());
}

}  // namespace onnxsplit
