#include "base/text.h"

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Text, AnyBytesSurviveJson) {
  for (const std::string bytes : {"plain", "\xe5\xb1\x82", "a\xd6\xd0", "\357\277\275d6", "\xff\xef\xbf"}) {
    EXPECT_TRUE(is_utf8(to_json_text(bytes)));
    EXPECT_EQ(from_json_text(to_json_text(bytes)), bytes);
  }
  EXPECT_EQ(to_json_text("\xe5\xb1\x82"), "\xe5\xb1\x82");
}

TEST(Text, NamesThatAreNotUtf8StayApart) {
  const Split result = split_and_prove(
      save("g (float[n] \"x\xd6\") => (float[n] y) { [\"/\xd6\xd0.0/Relu\"] \"a\xd6\xd0\" = Relu (\"x\xd6\")"
           "[\"/\xd6\xd0.1/Neg\"] \"a\xce\xc4\" = Neg (\"a\xd6\xd0\") [\"/\xd6\xd0.2/Add\"] y = Add "
           "(\"a\xd6\xd0\", \"a\xce\xc4\") }"),
      {.num_splits = 3});
  EXPECT_THAT(result.crossing(2), ElementsAre(R"(float[n] a\xd6\xd0)", R"(float[n] a\xce\xc4)"));
  EXPECT_EQ(result.proto(0).graph().input(0).name(), "x\xd6");
}

}  // namespace
}  // namespace onnxsplit::test
