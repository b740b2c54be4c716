// Greedy decoding through anything that has Ort::Session's Run.
#pragma once

#include <onnxsplit/pipeline.h>

#include <numeric>

namespace consumer {

using Tokens = std::vector<int64_t>;

template <class Element>
Ort::Value tensor_of(const std::vector<Element>& elements, const std::vector<int64_t>& shape) {
  Ort::Value value =
      Ort::Value::CreateTensor<Element>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::ranges::copy(elements, value.GetTensorMutableData<Element>());
  return value;
}

/// The inputs of a decoder with Optimum's names, for the tokens from `past` on. The cache is empty.
inline Ort::Value input_for(const onnxsplit::Tensor& input, const Tokens& tokens, size_t past) {
  if (input.name.starts_with("past"))
    return tensor_of<float>(
        {}, {1, std::get<int64_t>(input.shape->at(1)), 0, std::get<int64_t>(input.shape->at(3))});

  Tokens row(tokens.begin() + static_cast<int64_t>(past), tokens.end());
  if (input.name == "position_ids") std::iota(row.begin(), row.end(), past);
  if (input.name == "attention_mask") row.assign(tokens.size(), 1);
  return tensor_of(row, {1, std::ssize(row)});
}

/// The logits must be the model's first output, and the cache must come and go in one order.
Tokens generate(auto& session, const onnxsplit::Manifest& manifest, Tokens tokens, size_t count) {
  std::vector<const char*> inputs;
  std::vector<const char*> outputs;
  inputs.reserve(manifest.inputs.size());
  outputs.reserve(manifest.outputs.size());
  for (const onnxsplit::Tensor& input : manifest.inputs) inputs.push_back(input.name.c_str());
  for (const onnxsplit::Tensor& output : manifest.outputs) outputs.push_back(output.name.c_str());

  std::vector<Ort::Value> results;
  for (size_t past = 0; count > 0; --count) {
    std::vector<Ort::Value> values;
    size_t next_kept = 1;
    values.reserve(inputs.size());
    for (const onnxsplit::Tensor& input : manifest.inputs)
      values.push_back(past > 0 && input.name.starts_with("past") ? std::move(results.at(next_kept++))
                                                                  : input_for(input, tokens, past));
    results = session.Run(Ort::RunOptions(), inputs.data(), values.data(), values.size(), outputs.data(),
                          outputs.size());

    const auto info = results.front().GetTensorTypeAndShapeInfo();
    const auto last = std::span(results.front().GetTensorData<float>(), info.GetElementCount())
                          .last(info.GetShape().back());
    past = tokens.size();
    tokens.push_back(std::ranges::max_element(last) - last.begin());
  }
  return tokens;
}

}  // namespace consumer
