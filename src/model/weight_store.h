#pragma once

#include <deque>
#include <map>

#include "model/payload.h"

namespace onnxsplit {

/// The large tensors of one or more models, which stay on disk.
///
/// Such a tensor is marked as external, at the location "#<index of its payload>". The mark survives copies
/// of the proto, so a tensor moves freely between the models that share a store, and ONNX's checker takes
/// it for data that is held elsewhere. Files and payloads never move once they are added.
class WeightStore {
 public:
  /// A path that was added before gives the same file, so that a model that is loaded twice has equal
  /// payloads.
  const SourceFile& add_file(const fs::path& path, bool is_model);
  [[nodiscard]] const std::deque<SourceFile>& files() const { return files_; }
  /// Whether `path` is one of the files, under any name.
  [[nodiscard]] bool holds(const fs::path& path) const;

  /// Makes `payload` the values of `tensor`.
  void attach(TensorProto& tensor, const Payload& payload);
  /// Null for a tensor that holds its values itself.
  [[nodiscard]] const Payload* payload_of(const TensorProto& tensor) const;
  [[nodiscard]] const std::deque<Payload>& payloads() const { return payloads_; }

  /// Throws a FileError if a file is no longer as it was when it was added.
  void require_unchanged() const;

 private:
  std::deque<SourceFile> files_;
  std::map<std::pair<fs::path, bool>, const SourceFile*> by_path_;
  std::deque<Payload> payloads_;
};

void mark_payload(TensorProto& tensor, size_t index);

}  // namespace onnxsplit
