#include <array>

#include "support/proving.h"

namespace onnxsplit::test {
namespace {

TEST(StoredValues, MakeEachFormOfConstantEqualToAnInitializer) {
  const std::vector<std::array<std::string, 3>> forms = {
      {"value = float[2] {1, 2}", "float[2] c = {1, 2}", "float[1, 2] c = {1, 2}"},
      {"value_float = 0.0", "float c = {0}", "float c = {-0.0}"},
      {"value_floats = [1.0, 2.0]", "float[2] c = {1, 2}", "double[2] c = {1, 2}"},
      {"value_int = 3", "int64 c = {3}", "int64[1] c = {3}"},
      {"value_ints = [3, 4]", "int64[2] c = {3, 4}", "int64[2] c = {4, 3}"},
      {R"(value_string = "a")", R"(string c = {"a"})", R"(string c = {"b"})"},
      {R"(value_strings = ["a", "bc"])", R"(string[2] c = {"a", "bc"})", R"(string[2] c = {"ab", "c"})"}};
  const auto stored = [](const std::string& weight) {
    return fmt::format("g (float x) => (y) <{}> {{ y = custom.Op (x, c) }}", weight);
  };
  for (const auto& [attribute, same, other] : forms) {
    const std::string source =
        fmt::format("g (float x) => (y) {{ c = Constant <{}> () y = custom.Op (x, c) }}", attribute);
    EXPECT_THAT(verdict(source, stored(same)), is_proven()) << attribute;
    EXPECT_THAT(verdict(source, stored(other)), differs("weight 'c'")) << attribute;
  }
}

TEST(StoredValues, HoldTheBytesOfACompiledContext) {
  const auto compiled = [](const std::string& name, const std::string& code) {
    const fs::path model = save(fmt::format(R"(g (float[2] x) => (float[2] y) {{
      [npu] y = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "{}"> (x) }})",
                                            name));
    if (!code.empty()) write_file(model.parent_path() / name, code);
    return model;
  };
  const fs::path source = compiled("a.bin", "code");
  EXPECT_THAT(verdict_of(prove(source, compiled("b.bin", "code"))), is_proven());
  EXPECT_THAT(verdict_of(prove(source, compiled("a.bin", "coda"))), differs("EPContext node 'npu'"));
  EXPECT_THAT(error_of([&] { prove(source, compiled("a.bin", "")); }), HasSubstr("a.bin"));
}

}  // namespace
}  // namespace onnxsplit::test
