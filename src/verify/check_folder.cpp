#include "verify/check_folder.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "manifest/manifest.h"
#include "verify/check_model.h"

namespace onnxsplit {
namespace {

using Faults = std::vector<std::string>;

enum class Edge : uint8_t { kInput, kOutput };

/// For a shard that was edited, whose tool may have named the sizes anew. An input must take all that it
/// took.
bool still_fits(const Tensor& actual, const Tensor& listed, Edge edge) {
  const auto fits = [&](const Dimension& now, const Dimension& before) {
    return now == before || !std::holds_alternative<int64_t>(now) ||
           (edge == Edge::kOutput && !std::holds_alternative<int64_t>(before));
  };
  return actual.type == listed.type &&
         (!actual.shape || !listed.shape || std::ranges::equal(*actual.shape, *listed.shape, fits));
}

template <class Listed>
void compare_tensors(Edge edge, const std::vector<Tensor>& actual, const std::vector<Listed>& listed,
                     bool is_edited, Faults& faults) {
  const std::string_view kind = edge == Edge::kInput ? "input" : "output";
  std::map<std::string, Tensor> expected;
  for (const Tensor& tensor : listed) expected[tensor.name] = tensor;
  for (const Tensor& tensor : actual) {
    const auto entry = expected.extract(tensor.name);
    if (entry.empty())
      faults.push_back(fmt::format("the manifest does not list its {} '{}'", kind, tensor.name));
    else if (is_edited ? !still_fits(tensor, entry.mapped(), edge)
                       : describe_type(entry.mapped()) != describe_type(tensor))
      faults.push_back(fmt::format("its {} '{}' is {}, but the manifest says {}", kind, tensor.name,
                                   describe_type(tensor), describe_type(entry.mapped())));
  }
  for (const auto& [name, tensor] : expected)
    faults.push_back(fmt::format("it lacks the {} '{}', which the manifest lists", kind, name));
}

/// Some runners fetch the files that the manifest lists, and no others.
bool has_listed_files(const ModelOutline& outline, const ShardSummary& shard, const fs::path& folder) {
  std::set<fs::path> listed = {folder / shard.file};
  for (const std::string& name : shard.data_files) listed.insert(folder / name);
  return std::ranges::all_of(listed, [](const fs::path& path) { return fs::exists(path); }) &&
         std::ranges::all_of(outline.files,
                             [&](const SourceFile& file) { return listed.contains(file.path); });
}

/// Returns whether the shard was edited since the split, as by a quantizer.
bool compare_with_manifest(const ModelOutline& outline, const ShardSummary& shard, const Manifest& manifest,
                           const fs::path& folder, CheckReport& report) {
  Faults& faults = report.faults;
  uint64_t bytes = 0;
  for (const SourceFile& file : outline.files) bytes += file.size;
  const bool counts_bytes = manifest.settings.weights != Weights::kReference;
  const bool is_edited = outline.nodes != shard.nodes || (counts_bytes && bytes != shard.file_bytes);

  compare_tensors(Edge::kInput, outline.inputs, shard.inputs, is_edited, faults);
  compare_tensors(Edge::kOutput, outline.outputs, shard.outputs, is_edited, faults);
  if (!has_listed_files(outline, shard, folder)) {
    if (is_edited)
      report.warnings.emplace_back(
          "an edited shard has other data files than the manifest lists; put those in its data_files before "
          "you run it in JavaScript or on Ray");
    else
      faults.push_back(
          fmt::format("its data files are not those in the manifest: {}", list_names(shard.data_files)));
  }
  if (counts_bytes && shard.on_device != false && bytes > manifest.limits.max_size.value_or(UINT64_MAX))
    faults.push_back(
        fmt::format("it takes {} bytes, but the manifest's limit is {}", bytes, *manifest.limits.max_size));
  return is_edited;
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

void check_variant(const fs::path& folder, const Manifest& manifest, const Variant& variant,
                   CheckReport& report) {
  std::vector<std::string> edited;
  for (size_t index = 0; index < variant.shards.size(); ++index) {
    const ShardSummary& shard = variant.shards[index];
    CheckReport own;
    if (!fs::is_regular_file(folder / shard.file))
      own.faults.emplace_back("the file is missing");
    else if (const std::optional<ModelOutline> outline = check_model(folder / shard.file, own);
             outline && compare_with_manifest(*outline, shard, manifest, folder, own))
      edited.push_back(shard.file);
    check_links(variant.shards, index, own.faults);
    for (const std::string& fault : own.faults) report.faults.push_back(shard.file + ": " + fault);
    for (const std::string& warning : own.warnings)
      if (std::ranges::count(report.warnings, warning) == 0) report.warnings.push_back(warning);
  }
  if (!edited.empty())
    report.warnings.push_back(fmt::format(
        "{} changed since the split, so the manifest's sizes and costs are stale; {} compares the results",
        list_names(edited, 3), command("verify")));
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
  for (const Variant& variant : variants_of(manifest)) check_variant(folder, manifest, variant, report);
  for (const std::string& name : manifest.extra_files)
    if (!fs::exists(folder / name)) report.faults.push_back(name + ": the file is missing");
}

}  // namespace onnxsplit
