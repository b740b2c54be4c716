#pragma once

#include <cstdint>
#include <utility>

#include "base/path.h"

// A runtime maps a shard's data files. So its session can stay open while the memory for its weights is given
// back.
namespace onnxsplit {

/// An address and a size.
using Mapping = std::pair<std::uintptr_t, std::size_t>;

/// Where this process has mapped a file. Empty on a system that does not say.
std::vector<Mapping> find_mappings(const fs::path& file);

/// They are read again when they are next used. Each must still be mapped, and must never have been written
/// to.
void release_pages(const std::vector<Mapping>& mappings);

/// Gives the system back what the process has freed, which the allocator would keep.
void release_free_memory();

/// Asks the system to read a file into its cache, and does not wait for that.
void prefetch(const fs::path& file);

}  // namespace onnxsplit
