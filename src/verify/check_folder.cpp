#include "verify/check_folder.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "manifest/manifest.h"
#include "verify/check_model.h"

namespace onnxsplit {
namespace {

using Faults = std::vector<std::string>;

template <class Listed>
void compare_tensors(std::string_view kind, const std::vector<Tensor>& actual,
                     const std::vector<Listed>& listed, Faults& faults) {
  std::map<std::string, std::string> expected;
  for (const Tensor& tensor : listed) expected[tensor.name] = describe_type(tensor);
  for (const Tensor& tensor : actual) {
    const auto entry = expected.extract(tensor.name);
    if (entry.empty())
      faults.push_back(fmt::format("the manifest does not list its {} '{}'", kind, tensor.name));
    else if (entry.mapped() != describe_type(tensor))
      faults.push_back(fmt::format("its {} '{}' is {}, but the manifest says {}", kind, tensor.name,
                                   describe_type(tensor), entry.mapped()));
  }
  for (const auto& [name, type] : expected)
    faults.push_back(fmt::format("it lacks the {} '{}', which the manifest lists", kind, name));
}

void compare_with_manifest(const ModelOutline& outline, const ShardSummary& shard, const Settings& settings,
                           const fs::path& folder, Faults& faults) {
  compare_tensors("input", outline.inputs, shard.inputs, faults);
  compare_tensors("output", outline.outputs, shard.outputs, faults);
  if (outline.nodes != shard.nodes)
    faults.push_back(fmt::format("it has {} nodes, but the manifest says {}", outline.nodes, shard.nodes));
  std::set<fs::path> used;
  std::set<fs::path> listed = {folder / shard.file};
  uint64_t bytes = 0;
  for (const SourceFile& file : outline.files) {
    used.insert(file.path);
    bytes += file.size;
  }
  for (const std::string& name : shard.data_files) listed.insert(folder / name);
  if (used != listed)
    faults.push_back(
        fmt::format("its data files are not those in the manifest: {}", list_names(shard.data_files)));
  if (settings.weights != Weights::kReference && bytes != shard.file_bytes)
    faults.push_back(fmt::format("it takes {} bytes, but the manifest says {}", bytes, shard.file_bytes));
}

/// Each input comes from an earlier shard that declares it alike and lists this reader, and the reverse.
void check_links(const std::vector<ShardSummary>& shards, size_t index, Faults& faults) {
  for (const ShardInput& input : shards[index].inputs) {
    if (!input.from) continue;
    const auto gives_it = [&](const ShardOutput& output) {
      return output.name == input.name && std::ranges::count(output.to, index) == 1 &&
             (output.model_output || describe_type(output) == describe_type(input));
    };
    if (*input.from >= index || std::ranges::none_of(shards[*input.from].outputs, gives_it))
      faults.push_back(fmt::format("it takes '{}' as {} from shard {}, which does not give it so", input.name,
                                   describe_type(input), *input.from));
  }
  for (const ShardOutput& output : shards[index].outputs) {
    const auto takes_it = [&](const ShardInput& input) {
      return input.name == output.name && input.from == index;
    };
    for (const size_t reader : output.to)
      if (reader >= shards.size() || std::ranges::none_of(shards[reader].inputs, takes_it))
        faults.push_back(
            fmt::format("it gives '{}' to shard {}, which does not take it", output.name, reader));
  }
}

void check_variant(const fs::path& folder, const Variant& variant, CheckReport& report) {
  for (size_t index = 0; index < variant.shards.size(); ++index) {
    const ShardSummary& shard = variant.shards[index];
    CheckReport own;
    if (!fs::is_regular_file(folder / shard.file))
      own.faults.emplace_back("the file is missing");
    else if (const std::optional<ModelOutline> outline = check_model(folder / shard.file, own))
      compare_with_manifest(*outline, shard, variant.settings, folder, own.faults);
    check_links(variant.shards, index, own.faults);
    for (const std::string& fault : own.faults) report.faults.push_back(shard.file + ": " + fault);
    for (const std::string& warning : own.warnings)
      if (std::ranges::count(report.warnings, warning) == 0) report.warnings.push_back(warning);
  }
}

}  // namespace

void check_folder(const fs::path& folder, CheckReport& report) {
  Manifest manifest;
  try {
    manifest = read_manifest(folder);
  } catch (const Error& error) {
    report.faults.emplace_back(error.what());
    return;
  }
  for (const Variant& variant : variants_of(manifest)) check_variant(folder, variant, report);
  for (const std::string& name : manifest.extra_files)
    if (!fs::exists(folder / name)) report.faults.push_back(name + ": the file is missing");
}

}  // namespace onnxsplit
