#pragma once

#include <map>
#include <tuple>

#include "model/model.h"

namespace onnxsplit {

/// Gives large tensors with equal bytes one mark, so that protos which hold them serialize alike.
class PayloadPool {
 public:
  explicit PayloadPool(const WeightStore& weights) : weights_(weights) {}

  /// Points each tensor of `model` at an equal payload of an earlier model, if there is one.
  void add(Model& model);

 private:
  struct Known {
    const Payload* payload;
    std::string mark;
  };

  const WeightStore& weights_;
  std::multimap<std::string, Known> known_;  // by type, dims and a few bytes
};

/// Joins the functions of several models. Equal ones are kept once, and others of the same name are renamed.
class FunctionPool {
 public:
  explicit FunctionPool(onnx::ModelProto& merged) : merged_(merged) {}

  /// Adds the functions of `model`, and changes its calls to the names that they got.
  void add(Model& model);

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  const std::string& add_function(Model& model, uint32_t index, std::vector<std::string>& names);

  onnx::ModelProto& merged_;
  std::map<Key, std::string> bodies_;
};

}  // namespace onnxsplit
