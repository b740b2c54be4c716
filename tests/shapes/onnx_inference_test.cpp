#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(OnnxInference, CarriesExpressionsThrough) {
  EXPECT_EQ(type_of_y("float[a, 3, h, 5] x", "t = Concat <axis = 0> (x, x)  y = GlobalAveragePool (t)"),
            "float[2*a, 3, 1, 1]");
}

TEST(OnnxInference, IsNotShownAMalformedNode) {
  EXPECT_EQ(type_of_y("float[2] x", "y = LSTM ()"), "?[...]");
  EXPECT_EQ(type_of_y("float[2] x", R"(y = GatherND ("", x))"), "?[...]");
}

}  // namespace
}  // namespace onnxsplit::test
