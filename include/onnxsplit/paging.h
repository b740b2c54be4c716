#pragma once

#include <filesystem>
#include <utility>

#include "onnxsplit/common.h"

// A runtime maps a shard's data files. So its session can stay open while the memory for its weights is given
// back.
namespace onnxsplit {

/// An address and a size.
using Mapping = std::pair<std::uintptr_t, std::size_t>;

/// Where this process has mapped a file. Empty on a system that does not say.
ONNXSPLIT_API std::vector<Mapping> find_mappings(const std::filesystem::path& file);

/// They are read again when they are next used. Each must still be mapped, and must never have been written
/// to.
ONNXSPLIT_API void release_pages(const std::vector<Mapping>& mappings);

/// Asks the system to read a file into its cache, and does not wait for that.
ONNXSPLIT_API void prefetch(const std::filesystem::path& file);

}  // namespace onnxsplit
