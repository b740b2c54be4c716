#include "shapes/dim/dim_parser.h"
#include "shapes/symbols.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(DimParser, ReadsWhatExportersWrite) {
  EXPECT_EQ(parse_dim("past + seq * 2").text(), "past + 2*seq");
  EXPECT_EQ(parse_dim("Min(64, n)").text(), "min(64, n)");
  EXPECT_EQ(parse_dim("floor(h/2)").text(), "h//2");
  EXPECT_EQ(parse_dim("floor(0.5*h - 1/2) + 1").text(), "(h + 1)//2");
  EXPECT_EQ(parse_dim("(((h - 1)//4)) + 1").text(), "(h + 3)//4");
  EXPECT_EQ(parse_dim("8 - 2 - 1 + 2**3").text(), "13");
}

TEST(DimParser, OtherTextIsOneSymbol) {
  for (const char* text : {"p2o.DynamicDimension.0", "batch size", "3d", "f(n)", "n +"})
    EXPECT_THAT(symbols_in(parse_dim(text)), ElementsAre(text));
}

TEST(DimParser, SomeTextMeansUnknown) {
  for (const std::string& text :
       Strings{"", "?", "None", "-1", "n//0", "99999999999999999999",
               std::string(100, '(') + "n" + std::string(100, ')'), std::string(1'000'000, '-') + "n"})
    EXPECT_FALSE(parse_dim(text).is_known()) << text.substr(0, 30);
}

}  // namespace
}  // namespace onnxsplit::test
