// Which files are ours to replace when we write one model. The user named the model's own file. Any other is
// ours only if the model that has that name now reads it.
#include "write/publish_model.h"

#include <algorithm>

#include "base/messages.h"
#include "write/data_files.h"
#include "write/workspace.h"

namespace onnxsplit {
namespace {

/// The data files of the model that is about to be replaced, as far as they have the names that we give.
FileNames earlier_data_files(const fs::path& folder, const std::string& model) {
  FileNames names = {data_file_name(model, false, 0)};
  for (size_t index = 0; is_present(folder / data_file_name(model, true, index)); ++index)
    names.insert(data_file_name(model, true, index));
  return files_read_by(folder / model, folder, names);
}

/// Whether the file is there already, as it is when another part of the same model came first.
bool is_in_place(const OutputFile& side_file, const fs::path& folder) {
  const fs::path path = folder / side_file.name;
  if (fs::own_type(path) != fs::file_type::regular) return false;
  const SourceFile present = describe_source(path);
  return present.size == side_file.contents.size() &&
         have_same_bytes(*side_file.contents.pieces().front().payload,
                         {.file = &present, .stored_bytes = present.size, .bytes = present.size});
}

void require_ours(const std::vector<OutputFile>& files, const fs::path& folder) {
  const std::string& model = files.front().name;
  FileNames names;
  for (const OutputFile& file : files) names.insert(file.name);
  const FileNames read = files_read_by(folder / model, folder, names);

  for (const std::string& name : names) {
    const fs::path path = folder / name;
    const bool is_ours = name == model || read.contains(name);
    if (!is_present(path) || (is_ours && fs::is_regular_file(path))) continue;

    require_no_reader(find_other_readers(folder, names), folder, name);  // the better error
    fail<FileError>("{} is in the way, and is left alone; move it, or choose another name with {}",
                    path.string(), option("output"));
  }
}

}  // namespace

void publish_model(const WeightStore& sources, ModelFiles model, const fs::path& folder,
                   const Observer& observer) {
  if (observer.progress) observer.progress(0, 0);
  // Others may be writing other models into this folder. What a killed run left is gone after this.
  const Workspace workspace(sources, folder, Workspace::IfBusy::kWait, observer);

  std::vector<OutputFile>& files = model.files;
  for (OutputFile& file : model.side_files)
    if (!is_in_place(file, folder)) files.push_back(std::move(file));
  for (const OutputFile& file : files) require_not_source(sources, folder / file.name);
  require_ours(files, folder);

  const FileNames earlier = earlier_data_files(folder, files.front().name);
  std::ranges::reverse(files);  // the model is the seal: an old one never lies beside new data
  workspace.replace(earlier, files);
}

}  // namespace onnxsplit
