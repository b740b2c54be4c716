// Makes a program's system calls fail, as the variable FAULT says. "kill" is followed by the number of the
// call, among all that change the disk, at which the program dies.
#include <dlfcn.h>
#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kInterrupt = 2;
constexpr int kKill = 9;
constexpr int kStop = 19;

std::string_view fault() {
  const char* text = std::getenv("FAULT");  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? "" : text;
}

template <class Result = int, class... Args>
Result call_real(const char* name, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(::dlsym(RTLD_NEXT, name))(args...);
}

void count_change() {
  static std::atomic<long> changes = 0;
  if (fault().starts_with("kill") && ++changes == std::strtol(fault().data() + 4, nullptr, 10))
    call_real("raise", kKill);
}

int refuse(int code) {
  errno = code;
  return -1;
}

}  // namespace

extern "C" {

int rename(const char* from, const char* to) {
  count_change();
  if (fault().starts_with("held:") && from == fault().substr(5)) return refuse(EBUSY);
  return call_real("rename", from, to);
}

int remove(const char* path) {
  count_change();
  return call_real("remove", path);
}

int flock(int file, int operation) {
  return fault().starts_with("no-locks") ? refuse(ENOLCK) : call_real("flock", file, operation);
}

int fallocate(int file, int mode, off_t offset, off_t length) {
  count_change();
  if (fault() == "full-at-once") return refuse(ENOSPC);
  if (fault() == "unsupported" || fault() == "full-later") return refuse(EOPNOTSUPP);
  return call_real("fallocate", file, mode, offset, length);
}

ssize_t pwrite(int fd, const void* buf, size_t n, off_t offset) {
  count_change();
  if (fault() == "no-locks-stop") call_real("raise", kStop);
  if (fault() == "interrupt") call_real("raise", kInterrupt);
  if (fault() == "full-later" && offset > 0) return refuse(ENOSPC);
  return call_real<ssize_t>("pwrite", fd, buf, fault() == "short" ? std::min<size_t>(n, 999) : n, offset);
}

ssize_t copy_file_range(int infd, off_t* pinoff, int outfd, off_t* poutoff, size_t length, unsigned flags) {
  count_change();

  if (fault() == "unsupported") return refuse(EXDEV);
  if (fault() == "full-later") return refuse(ENOSPC);
  if (fault() == "copies-nothing") return 0;
  return call_real<ssize_t>("copy_file_range", infd, pinoff, outfd, poutoff,
                            fault() == "short" ? std::min<size_t>(length, 999) : length, flags);
}
}
