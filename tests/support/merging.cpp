#include "support/merging.h"

#include "onnxsplit/check.h"
#include "support/running.h"

namespace onnxsplit::test {

void Merged::expect_like(const std::string& equivalent, const DimSizes& sizes, int opset) const {
  expect_same_results(path, run_source_at(save(equivalent, opset), sizes));
}

Merged merge_valid(const std::vector<fs::path>& sources, const MergeOptions& options) {
  Merged result;
  const WrittenModel model =
      merge({sources.begin(), sources.end()}, result.path, options,
            {.warning = [&](const std::string& text) { result.warnings.push_back(text); }});
  for (const Tensor& input : model.inputs) result.inputs.push_back(describe_type(input) + " " + input.name);
  for (const Tensor& output : model.outputs)
    result.outputs.push_back(describe_type(output) + " " + output.name);
  EXPECT_THAT(check(result.path).faults, IsEmpty());
  return result;
}

std::string merge_error(const std::vector<fs::path>& sources, const MergeOptions& options) {
  const fs::path output = scratch("folder/merged.onnx");
  const std::string message = error_of([&] { merge({sources.begin(), sources.end()}, output, options); });
  EXPECT_FALSE(fs::exists(folder_of(output))) << "something was left behind";
  return message;
}

}  // namespace onnxsplit::test
