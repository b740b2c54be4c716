#pragma once

#include <filesystem>

#include "onnxsplit/common.h"

namespace onnxsplit {

enum class Verdict : std::uint8_t { kProven, kDifferent, kUndecided };

/// A node or a weight that is not as in the source. A field is empty if it does not apply.
struct ModelDifference {
  std::string layer;  ///< of the source, or "embeddings" or "head"
  std::string file;
  std::string node;
  std::string weight;
  std::string fault;
};

struct ProveReport {
  bool ok = false;  ///< whether the verdict is kProven
  Verdict verdict = Verdict::kUndecided;
  std::string fault;  ///< the first difference, or why there is no verdict; empty if `ok`

  // Where the fault lies. Each is empty if it does not apply.
  std::string file;
  std::string node;  ///< its name, or that of its first output if it has none
  std::string weight;

  /// The proof holds only for inputs that meet these, such as "batch=1". They come from the manifest.
  /// With variants there is an entry for each, such as "decode:batch=1,tokens=1".
  std::vector<std::string> conditions;

  std::size_t outputs = 0;
  std::uint64_t compared_bytes = 0;  ///< of weights

  std::vector<ModelDifference> differences;  ///< in running order; only for the verdict kDifferent
};

/// Shows that `other`, a folder of shards or an .onnx file, computes what `model` does on every input.
/// `model` may be such a folder too. It runs nothing, and holds no weight in memory.
ONNXSPLIT_API ProveReport prove(const std::filesystem::path& model, const std::filesystem::path& other,
                                const Observer& observer = {});

ONNXSPLIT_API std::string to_json(const ProveReport& report);

}  // namespace onnxsplit
