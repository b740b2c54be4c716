#include "plan/plan_text.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(PlanText, EveryFormGivesTheSamePlan) {
  for (const char* text :
       {"a.0=0;a.1=1", " a.0 = 0 ; a.1 = 1 ;\n", "\357\273\277a.0=0\r\na.1=1\r\n", R"({"a.0": 0, "a.1": 1})",
        R"({"a.0": 0.0, "a.1": "1"})", "\357\273\277{\r\n\"split_assignments\": {\"a.0\": 0, \"a.1\": 1}}",
        R"({"split_assignments": "a.0=0;a.1=1"})"}) {
    const fs::path file = scratch("plan=1.txt");
    write_file(file, text);
    EXPECT_EQ(read_plan(text).names, (ShardIndexes{{"a.0", 0}, {"a.1", 1}})) << text;
    EXPECT_EQ(read_plan(file.string()).names, read_plan(text).names);
  }
}

TEST(PlanText, ErrorsNameTheCause) {
  const std::map<std::string, std::string> cases = {
      {"a=0;b", "entry 'b'"},
      {"a=-1", "entry 'a=-1'"},
      {"a=0,b=1", "a ';' between entries"},
      {R"({"a": 1.5})", "'a' the shard 1.5"},
      {R"({"a": 0, "a": 1})", "'a' twice"},
      {R"({"a": 0,})", "line 1, column 9"},
      {R"({"format_version": 2, "split_assignments": {}})", "format_version 2"},
      {R"({"format_version": "1", "split_assignments": {}})", "without quotes"},
      {"// by hand\r\n{\"a\": 0}", "'// by hand' before its JSON"},
      {std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
      {"{\"a\":" + std::string(100'000, '['), "deeper than the limit"},
      {"absent.json", "cannot open absent.json"},
      {"", "empty"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(error_of([&] { read_plan(text); }), HasSubstr(cause));
}

}  // namespace
}  // namespace onnxsplit::test
