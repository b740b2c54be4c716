#pragma once

#include <map>
#include <set>
#include <string>

#include "base/file.h"

namespace onnxsplit {

using FileNames = std::set<std::string>;
/// For the name of a file, a model that reads it.
using ReadersByName = std::map<std::string, fs::path>;

/// Those of the files `names` in `folder` that `model` reads, under any spelling or through links.
FileNames files_read_by(const fs::path& model, const fs::path& folder, const FileNames& names);

/// Those of the files `names` in `folder` that another model reads: one that is not among them.
ReadersByName find_other_readers(const fs::path& folder, const FileNames& names);

/// Throws a FileError if the file `name` in `folder` has one of these readers.
void require_no_reader(const ReadersByName& readers, const fs::path& folder, const std::string& name);

}  // namespace onnxsplit
