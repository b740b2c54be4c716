#include "base/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/messages.h"

// NOLINTBEGIN(concurrency-mt-unsafe): these run once, before the library that they load has threads
namespace onnxsplit {

std::string library_name(const std::string& name) {
#ifdef __APPLE__
  return "@rpath/lib" + name + ".1.dylib";  // a bare name is sought in the current folder too
#else
  return "lib" + name + ".so.1";
#endif
}

void* load_symbol(const std::string& library, const char* symbol) {
  void* handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail<FileError>("{}", ::dlerror());

  void* address = ::dlsym(handle, symbol);
  if (address != nullptr) return address;
  ::dlclose(handle);
  fail<FileError>("{} has no symbol {}", library, symbol);
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void default_environment_variable(const char* name, const char* value) { ::setenv(name, value, 0); }

}  // namespace onnxsplit
// NOLINTEND(concurrency-mt-unsafe)
