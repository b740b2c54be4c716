// Any text as assignments, held against a small model.
#include "plan/assignments.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsplit;
  static const Model kModel = load_model("tests/formats/v1/model.onnx");
  static const ModelAnalysis kSurvey = analyze_model(kModel, {}, {});
  try {
    apply_assignments(kSurvey, parse_plan({reinterpret_cast<const char*>(data), size}), {});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
