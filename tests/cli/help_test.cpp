#include <absl/strings/str_split.h>

#include <regex>

#include "support/program.h"

namespace onnxsplit::test {
namespace {

TEST(Help, OpensWithExamples) {
  EXPECT_THAT(shell("onnxsplit --help", scratch()).out,
              AllOf(testing::StartsWith("Examples:"), HasSubstr("--num-splits N"), HasSubstr("verify")));
  EXPECT_THAT(shell("onnxsplit verify --help", scratch()).out,
              AllOf(HasSubstr("--save-inputs DIR"), Not(HasSubstr("--num-splits"))));
  EXPECT_THAT(shell("onnxsplit --version", scratch()).out,
              testing::ContainsRegex(R"(ONNX 1\.[0-9]+.*opsets up to [0-9]+)"));
}

TEST(Help, FitsOneScreenAndNamesOnlyWhatExists) {
  const std::string overview = shell("onnxsplit --help", scratch()).out;
  const std::vector<std::string> lines = absl::StrSplit(overview, '\n');
  EXPECT_LE(lines.size(), 24);
  EXPECT_THAT(lines, testing::Each(SizeIs(testing::Le(80))));

  const std::string all = shell("onnxsplit split --help; onnxsplit verify --help", scratch()).out;
  const std::regex flag("--[a-z-]+");
  for (auto match = std::sregex_iterator(overview.begin(), overview.end(), flag);
       match != std::sregex_iterator(); ++match)
    EXPECT_THAT(all, HasSubstr(match->str()));
}

TEST(Help, PutsTheCommonFlagsOfASplitFirstUnderTheirOwnHeadings) {
  const std::string help = shell("onnxsplit split --help", scratch()).out;
  size_t at = 0;
  for (const char* next :
       {"Where to cut (one of):", "--num-splits N", "What to write:", "--output DIR",
        "Checking the result:", "--verify ", "Storing weights:", "--weights", "Options:"}) {
    at = help.find(next, at);
    ASSERT_NE(at, std::string::npos) << next;
  }
}

TEST(Help, TheManualAndTheReferenceHaveEveryFlag) {
  const std::string help = shell(
                               "for name in split inspect shapes extract merge check verify prove; do "
                               "onnxsplit $name --help; done",
                               scratch())
                               .out;
  const std::string manual = shell(R"(onnxsplit --print-manual | tr -d '\\')", scratch()).out;
  const std::string reference = contents(repository("docs/commands.md")) +
                                contents(repository("docs/parts.md")) +
                                contents(repository("docs/verify.md"));
  const std::regex flag("--[a-z-]+");
  ASSERT_TRUE(std::regex_search(help, flag));
  for (auto match = std::sregex_iterator(help.begin(), help.end(), flag); match != std::sregex_iterator();
       ++match) {
    EXPECT_THAT(reference, HasSubstr(match->str()));
    EXPECT_THAT(manual + "--version --print-manual --print-completion", HasSubstr(match->str()));
  }
}

TEST(Help, BashCompletesCommandsFlagsAndChoices) {
  const auto complete = [](const std::string& words) {
    return shell("source <(onnxsplit --print-completion); COMP_WORDS=(onnxsplit " + words +
                     "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _onnxsplit; echo \"${COMPREPLY[@]}\"",
                 scratch())
        .out;
  };
  EXPECT_EQ(complete("ins"), "inspect\n");
  EXPECT_EQ(complete("m.onnx --sep"), "--separate-embeddings --separate-head\n");
  EXPECT_EQ(complete("m.onnx --weights e"), "external embed\n");
}

}  // namespace
}  // namespace onnxsplit::test
