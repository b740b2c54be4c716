// The limit for the benchmark: copies a file into four, with a thread for each and nothing else to do.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <iostream>
#include <vector>

namespace {

namespace fs = std::filesystem;

constexpr off_t kParts = 4;

bool copy_range(const fs::path& from, off_t offset, off_t length, const fs::path& to) {
  const int source = ::open(from.c_str(), O_RDONLY);
  const int target = ::open(to.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (::posix_fallocate(target, 0, length) != 0) return false;
  for (const off_t end = offset + length; offset < end;)
    if (::copy_file_range(source, &offset, target, nullptr, end - offset, 0) <= 0) return false;
  return ::close(source) == 0 && ::close(target) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: range_copy FILE FOLDER\n";
    return 2;
  }
  const fs::path source = argv[1];
  const auto size = static_cast<off_t>(fs::file_size(source));
  const off_t part_size = ((size / kParts) | 0xffff) + 1;
  std::vector<std::future<bool>> copies;
  for (off_t offset = 0; offset < size; offset += part_size)
    copies.push_back(std::async(std::launch::async, copy_range, source, offset,
                                std::min(part_size, size - offset),
                                fs::path(argv[2]) / std::to_string(offset)));
  return std::ranges::all_of(copies, &std::future<bool>::get) ? 0 : 1;
}
