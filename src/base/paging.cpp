#include "base/paging.h"

#ifdef __linux__

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace onnxsplit {

std::vector<Mapping> find_mappings(const fs::path& file) {
  std::error_code missing;
  const std::string ending = " " + fs::canonical(file, missing).string();
  if (missing) return {};

  std::vector<Mapping> mappings;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!line.ends_with(ending)) continue;
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end)
      mappings.emplace_back(begin, end - begin);
  }
  return mappings;
}

void release_pages(const std::vector<Mapping>& mappings) {
  for (const auto& [address, size] : mappings)
    madvise(reinterpret_cast<void*>(address), size, MADV_DONTNEED);  // NOLINT(performance-no-int-to-ptr)
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void prefetch(const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;  // its reader will say why
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_WILLNEED);
  close(descriptor);
}

}  // namespace onnxsplit

#else

namespace onnxsplit {

std::vector<Mapping> find_mappings(const fs::path&) { return {}; }

void release_pages(const std::vector<Mapping>&) {}

void release_free_memory() {}

void prefetch(const fs::path&) {}

}  // namespace onnxsplit

#endif
