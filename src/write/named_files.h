#pragma once

#include <set>
#include <string>

#include "base/file.h"

namespace onnxsplit {

/// The locations of the data files and side files that a model names. Any file may be given, and none is an
/// error: a damaged model gives those that come before the damage.
std::set<std::string> named_locations(const fs::path& path);

}  // namespace onnxsplit
