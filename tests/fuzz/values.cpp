// Any text as the rate of a link, as a provider, and as the value of a fixed input.
#include <onnx/defs/parser.h>

#include "onnxsplit/split.h"
#include "rewrite/fixed_value.h"
#include "verify/provider.h"

namespace onnxsplit {
namespace {

Model model_with_small_inputs() {
  Model model = empty_like(load_model("tests/formats/v1/model.onnx"));
  std::ignore = onnx::OnnxParser::Parse(
      *model.proto->mutable_graph(),
      "g (bool a, int64[n, 2] b, float[3] c, uint8[?, ?, ?] d) => (bool y) { y = Not (a) }");
  index_model(model);
  return model;
}

void try_parser(const auto& parse) {
  try {
    parse();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace
}  // namespace onnxsplit

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  static const Model kModel = model_with_small_inputs();
  const std::string text(data, data + size);
  try_parser([&] { parse_link(text); });
  try_parser([&] { parse_provider(text); });
  for (const char* input : {"a", "b", "c", "d"}) try_parser([&] { fixed_value(kModel, input, text); });
  return 0;
}
