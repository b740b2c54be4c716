#include "prove/conditions.h"

#include "shapes/type.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Conditions, FillInSizesAndLeaveOutFixedInputs) {
  const Model model = load(R"(g (float[n, "n + m", "m + k", ?] x, bool flag) => (y) { y = Relu (x) })");
  const proof::Conditions conditions = proof::conditions_for(
      model,
      {.fixed_inputs = {{"flag", "true"}, {"gone", "1"}}, .dims = {{"n", 2}, {"m", 3}, {"dim3_of_x", 4}}});

  ASSERT_THAT(conditions.inputs, SizeIs(1));
  EXPECT_EQ(describe_type(describe_tensor("x", conditions.inputs[0].type())), "float[2, 5, k + 3, 4]");
  EXPECT_THAT(conditions.stated, ElementsAre("flag=true", "dim3_of_x=4", "m=3", "n=2"));
}

}  // namespace
}  // namespace onnxsplit::test
