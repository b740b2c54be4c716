#pragma once

#include "base/file.h"
#include "verify/array.h"

namespace onnxsplit {

/// Reads what numpy.savez and numpy.savez_compressed write.
Arrays read_npz(const fs::path& path);
void write_npz(const fs::path& path, const Arrays& arrays);

}  // namespace onnxsplit
