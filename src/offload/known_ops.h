#pragma once

#include <map>

#include "model/model.h"

namespace onnxsplit {

/// ONNX's op types, those of ONNX Runtime that we have rules for, and the model's own.
class KnownOps {
 public:
  explicit KnownOps(const Model& model);

  /// The op type that a user means, in any letter case and with or without its domain. Empty if it is none.
  [[nodiscard]] std::string find(std::string_view typed) const;
  /// " (did you mean 'Conv'?)", or nothing.
  [[nodiscard]] std::string suggestion(std::string_view typed) const;

 private:
  [[nodiscard]] std::string key_of(std::string_view typed) const;

  std::map<std::string, std::string> types_;  // by each way to write one, in lower case
};

}  // namespace onnxsplit
