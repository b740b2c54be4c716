#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "onnxsplit/error.h"

namespace onnxsplit {

/// A size, or an expression over the symbols of the model's inputs.
using Dimension = std::variant<std::int64_t, std::string>;

/// Sizes for symbolic dimensions, by name.
using DimSizes = std::map<std::string, std::int64_t>;

/// Nodes by op type, such as "Conv" or "com.microsoft.QLinearAdd".
using OpCounts = std::map<std::string, std::size_t>;

struct Tensor {
  std::string name;
  std::string type;                             ///< "float", "seq(int64)"...; empty if unknown
  std::optional<std::vector<Dimension>> shape;  ///< absent if even the rank is unknown
};

/// A module whose numbered children are layers, such as "model.layers".
struct Block {
  std::string name;
  std::size_t count = 0;
};

/// How the library speaks; it never prints. Each callback may be left empty.
struct Observer {
  std::function<void(const std::string&)> warning;
  std::function<void(const std::string&)> detail;
  /// Bytes written so far, first called before anything is. Throw from it to cancel and clean up.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;
  /// What the user needs for the next step, although nothing is wrong.
  std::function<void(const std::string&)> note;
};

/// "float[batch_size, 4]"
ONNXSPLIT_API std::string describe_type(const Tensor& tensor);

/// "98 Conv, 26 Clip": the most frequent first.
ONNXSPLIT_API std::string describe_ops(const OpCounts& ops);

/// "1.5 GB"
ONNXSPLIT_API std::string describe_size(std::uint64_t bytes);

/// Bytes, from "2GB", "1.5 gib" or "1000". Nothing if the text is no size.
ONNXSPLIT_API std::optional<std::uint64_t> parse_size(std::string_view text);

struct Versions {
  std::string onnxsplit;
  std::string onnx;
  int highest_opset = 0;
};

ONNXSPLIT_API Versions versions();

}  // namespace onnxsplit
