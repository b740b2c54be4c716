#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Sequences, KeepTheTypeOfEachItem) {
  const std::string inputs = "float[a, 2] x, float[b, 2] z";
  EXPECT_EQ(type_of_y(inputs,
                      "e = SequenceEmpty ()  s = SequenceInsert (e, x)  t = SequenceInsert (s, z, $0)  y = "
                      "SequenceAt (t, $-1)"),
            "float[a, 2]");
  EXPECT_EQ(type_of_y(inputs, "s = SequenceConstruct (x, z)  y = ConcatFromSequence <axis = 0> (s)"),
            "float[a + b, 2]");
  EXPECT_EQ(type_of_y("float[n, 7] x", "s = SplitToSequence <axis = 1> (x, $3)  y = SequenceAt (s, $2)"),
            "float[n, 1]");
}

TEST(Sequences, HaveNoRankWhereRuntimesDisagree) {
  EXPECT_EQ(type_of_y("float[3, 4] x", "s = SplitToSequence <keepdims = 0> (x, $1)  y = SequenceAt (s, $0)"),
            "float[...]");
}

TEST(Sequences, ItemsThatDifferShareNoSymbol) {
  EXPECT_EQ(type_of_y("float[a, 2] x, float[b, 2] z, int64 i",
                      "s = SequenceConstruct (x, z)  first = SequenceAt (s, i)  y = SequenceAt (s, i)"),
            "float[unknown_2, 2]");
}

}  // namespace
}  // namespace onnxsplit::test
