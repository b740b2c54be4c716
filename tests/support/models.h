#pragma once

#include <gmock/gmock.h>

#include "base/messages.h"
#include "model/model.h"
#include "onnxsplit/split.h"
#include "support/system.h"

namespace onnxsplit::test {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using Strings = std::vector<std::string>;

/// A new path in a folder that is removed when the tests end.
fs::path scratch(const std::string& name = "");
/// A file of this repository.
fs::path repository(const std::string& path);
fs::path sample_model();

/// Reads ONNX's text syntax, with a header for `opset` if it has none. An input whose name is `w` and
/// digits, or ends in "weight", becomes an initializer of seeded noise.
onnx::ModelProto parse(const std::string& text, int opset = 21);
fs::path save(const onnx::ModelProto& model, const fs::path& path = scratch("model.onnx"));
fs::path save(const std::string& text, int opset = 21);
/// With each initializer in one data file beside it, or in a file of its own.
fs::path save_external(onnx::ModelProto model, bool file_for_each = false);
Model load(const std::string& text, int opset = 21);
onnx::ModelProto read_proto(const fs::path& path);

std::string contents(const fs::path& file);
/// Each file in a folder, with its contents.
std::map<std::string, std::string> snapshot(const fs::path& folder);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Writes the text of a model in which each node reads the one before.
class Stack {
 public:
  /// `name` may be empty.
  Stack& op(const std::string& name, const std::string& op_type, const std::string& more_inputs = "");
  Stack& linear(const std::string& name, int width, const std::string& weight = "");
  /// A residual MLP, with two matrices.
  Stack& layer(const std::string& path, int inner = 16);
  Stack& layers(const std::string& block, int count, int inner = 16);

  /// The name of the latest result, and a way to go on from an earlier one.
  [[nodiscard]] const std::string& top() const { return top_; }
  Stack& from(const std::string& tensor);

  [[nodiscard]] std::string text() const;

 private:
  std::string inputs_ = "float[n, 8] x";
  std::string nodes_;
  std::string top_ = "x";
  std::map<std::string, int> widths_ = {{"x", 8}};
  int count_ = 0;
};

}  // namespace onnxsplit::test
