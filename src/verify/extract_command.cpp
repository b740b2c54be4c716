#include "verify/extract_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/messages.h"

namespace onnxsplit {
namespace {

std::string as_word(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](char letter) {
    return absl::ascii_isalnum(letter) || std::string_view("_./-:").find(letter) != std::string_view::npos;
  });
  return is_plain ? text : "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

}  // namespace

std::string extract_command(const Trial& trial, const ModelAnalysis& copy, const PartEdges& edges) {
  std::string files;
  for (const ShardSummary& shard : trial.shards)
    files += " " + as_word((trial.folder / shard.file).lexically_normal().string());
  std::string line =
      trial.shards.size() == 1
          ? "onnxsplit extract" + files
          : fmt::format("onnxsplit merge{} -o merged.onnx && onnxsplit extract merged.onnx", files);

  const Graph& graph = copy.model.graph;
  for (const ValueId id : edges.from) line += " --from " + as_word(graph.name(id));
  for (const ValueId id : edges.to) line += " --to " + as_word(graph.name(id));
  for (const auto& [name, size] : copy.dims) line += " --dim " + as_word(name) + "=" + std::to_string(size);
  return line + " -o worst_layer.onnx";
}

}  // namespace onnxsplit
