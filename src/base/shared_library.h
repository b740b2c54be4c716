#pragma once

#include <optional>
#include <string>

namespace onnxsplit {

/// The system's name for a library of major version 1, such as libonnxruntime.so.1.
std::string library_name(const std::string& name);

/// Loads a shared library for the rest of the process, and gives the address of one of its symbols.
/// Throws a FileError that holds the loader's reason.
void* load_symbol(const std::string& library, const char* symbol);

/// Nothing for a variable that is not set, or is empty.
std::optional<std::string> environment_variable(const char* name);

/// Sets a variable that a library will read, unless the user has set it. Call it before loading that library.
void default_environment_variable(const char* name, const char* value);

}  // namespace onnxsplit
