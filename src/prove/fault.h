#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"
#include "onnxsplit/prove.h"

namespace onnxsplit::proof {

/// Where a value stands in the files on disk.
struct Origin {
  const Model* file = nullptr;
  std::string_view name;
  const onnx::NodeProto* node = nullptr;  ///< the node that makes it, if one does
  const onnx::ValueInfoProto* declared = nullptr;
  const onnx::FunctionProto* function = nullptr;  ///< the one whose body it is in
  uint32_t call = 0;                              ///< of that function, counted from 1 in each file
  int opset = 0;                                  ///< the version that is in force for `node`
  int file_opset = 0;  ///< the file's, if that defines the op in another way than the function's does
  bool is_weight = false;
};

/// "split_1.onnx"
std::string file_name(const Model& model);

/// "Relu node 'act' of split_1.onnx", or "weight 'w' of model.onnx"
std::string describe(const Origin& origin);

/// Ends a proof.
struct Fault : std::exception {
  Fault(Verdict its_verdict, const Origin& its_place, std::string its_text);

  Verdict verdict;
  std::string text;
  std::string file;
  std::string node;
  std::string weight;
  std::vector<std::string> source_names;  ///< the source's tensor at that place, and that of its reader
  std::vector<Fault> later;               ///< the other differences, in running order
};

}  // namespace onnxsplit::proof
