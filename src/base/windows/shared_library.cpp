#include "base/shared_library.h"

#include <cstdlib>

#include "base/messages.h"
#include "base/path.h"
#include "base/windows/wide.h"

namespace onnxsplit {

std::string library_name(const std::string& name) { return name + ".dll"; }

void* load_symbol(const std::string& library, const char* symbol) {
  // A library that has a folder finds those that it needs there. No bare name is sought in the current
  // folder.
  const fs::path path(library);
  const HMODULE handle =
      path.has_parent_path()
          ? LoadLibraryExW(fs::runtime_form(path).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH)
          : LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (handle == nullptr)
    fail<FileError>("{}, or a library that it needs, gives error {}", library, GetLastError());

  if (const FARPROC address = GetProcAddress(handle, symbol)) return reinterpret_cast<void*>(address);
  FreeLibrary(handle);
  fail<FileError>("{} has no symbol {}", library, symbol);
}

std::optional<std::string> environment_variable(const char* name) {
  const wchar_t* value = _wgetenv(to_wide(name).c_str());
  if (value == nullptr || *value == L'\0') return std::nullopt;
  return to_utf8(value);
}

void default_environment_variable(const char* name, const char* value) {
  if (!environment_variable(name)) _putenv_s(name, value);
}

}  // namespace onnxsplit
