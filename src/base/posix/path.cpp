#include "base/path.h"

namespace onnxsplit::fs {

path::path(Native native) : Native(std::move(native)) {}

path::path(std::string_view text) : Native(text) {}

std::string path::string() const { return native(); }

path::Native system_form(const path& file) { return file; }

path::Native runtime_form(const path& file) { return file; }

path canonical(const path& file, std::error_code& error) { return std::filesystem::canonical(file, error); }

file_type own_type(const path& file) { return std::filesystem::symlink_status(file).type(); }

bool has_reserved_name(const path&) { return false; }

}  // namespace onnxsplit::fs
