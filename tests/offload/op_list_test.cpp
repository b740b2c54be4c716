#include "offload/op_list.h"

#include "base/file.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

struct Reading {
  Strings entries;
  Strings warnings;
};

Reading read_list(const std::string& text, Listed listed = Listed::kSupported) {
  const Model model =
      load(R"(g (float[2] x) => (float[2] y) { ["odd name (1)#2"] h = custom.Warp (x)  y = Relu (h) })");
  Reading reading;
  reading.entries = read_op_list(
      model, {text}, listed, {.warning = [&](const std::string& told) { reading.warnings.push_back(told); }});
  return reading;
}

TEST(OpList, IsReadAsPeoplePasteIt) {
  for (const char* text :
       {"Conv,Relu", "relu CONV conv", "Conv\r\nRelu\r\n", " 'Conv' ; \"Relu\", ", R"(["Conv", "Relu"])",
        "('Conv', 'Relu')", "# ops, as of Softmax's day\nConv  # but not Erf, or Sin\nRelu // likewise",
        "- Conv\n* **Relu**", "1. Conv\n2. `Relu`", "ai.onnx:Conv, onnx::Relu",
        "Conv (2D only, like Pad), Relu", "Conv\tRelu", "Conv|Relu", "Conv/Relu", "Conv-11, Relu\u00B9",
        "\uFEFF\u201CConv\u201D,\u00A0Relu",
        "|---|---|\n| Conv | Yes | not before Pad |\n| Relu | \u2713 | |", "Conv\t11\tY\nRelu\t14\tY"}) {
    const Reading reading = read_list(text);
    EXPECT_THAT(reading.entries, ElementsAre("Conv", "Relu")) << text;
    EXPECT_THAT(reading.warnings, IsEmpty()) << text;
  }
}

TEST(OpList, KnowsTheOpsOfOtherDomains) {
  EXPECT_THAT(
      read_list("qlinearadd, com.microsoft:Gelu, gelu, WARP, Attention").entries,
      ElementsAre("Attention", "Gelu", "com.microsoft.Gelu", "com.microsoft.QLinearAdd", "custom.Warp"));
}

TEST(OpList, WarnsOfAnUnknownNameWithTheNearest) {
  EXPECT_THAT(read_list("Relu6").entries, ElementsAre("Relu6"));
  EXPECT_THAT(
      read_list("Conv, maxpol").warnings,
      ElementsAre(HasSubstr("'maxpol' in --supported-ops is no known op type (did you mean 'MaxPool'?)")));
}

TEST(OpList, LeavesOutWhatItSaysNoTo) {
  for (const char* row :
       {"| Erf | No |", "| Erf | **No** |", "| No | Erf |", "No,Erf", "\u274C Erf", "Unsupported: Erf",
        "| Erf | no (CPU fallback) | as Sin |", "| Erf | Not Supported. |", "| Erf | \u274C |",
        "| [Erf](https://example.org/Erf.html#top) | N |", "Erf (not supported)", "Erf,No", "Erf     No",
        R"({"Erf": false})", "Erf: not supported"}) {
    const Reading reading = read_list(std::string("Conv (no dilation), yes\n") + row);
    EXPECT_THAT(reading.entries, ElementsAre("Conv")) << row;
    EXPECT_THAT(reading.warnings, ElementsAre(HasSubstr("says no to 'Erf', so"))) << row;
  }
  EXPECT_THAT(error_of([] { read_list("| Conv | Yes |", Listed::kUnsupported); }),
              HasSubstr("may mean either side"));
}

TEST(OpList, TakesTheNamesOfNodesAsTheyAre) {
  EXPECT_THAT(read_list("erf, odd name (1)#2, /head/box", Listed::kUnsupported).entries,
              ElementsAre("/head/box", "Erf", "odd name (1)#2"));
}

TEST(OpList, ComesFromAFileOrSaysWhyNot) {
  const fs::path file = scratch("ops");
  write_file(file, "Conv\nRelu\n");
  EXPECT_THAT(read_list(file.string()).entries, ElementsAre("Conv", "Relu"));

  write_file(file, std::string("\xFF\xFE"
                               "C\0o\0",
                               6));
  EXPECT_THAT(error_of([&] { read_list(file.string()); }), HasSubstr("save it as UTF-8"));
  EXPECT_THAT(error_of([] { read_list("no_such_list.txt"); }), HasSubstr("no_such_list.txt"));
  EXPECT_THAT(error_of([] { read_list("./npu/ops"); }), HasSubstr("./npu/ops"));
  EXPECT_THAT(error_of([] { read_list("# nothing"); }), HasSubstr("--supported-ops lists nothing"));
}

}  // namespace
}  // namespace onnxsplit::test
