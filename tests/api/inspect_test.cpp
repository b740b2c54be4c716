#include "onnxsplit/inspect.h"

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Inspect, ShowsTheNamesThatDimTakes) {
  onnx::ModelProto model = parse("g (float[?, 3, n, 1] x) => (float[?, 3, n, ?] y) { y = Relu (x) }");
  auto& shape =
      *model.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape();
  shape.mutable_dim(3)->set_dim_value(-1);
  const fs::path path = save(model);

  EXPECT_EQ(describe_type(inspect(path).inputs.at(0)), "float[dim0_of_x, 3, n, dim3_of_x]");
  const Split result =
      split_and_prove(path, {.num_splits = 1, .settings = {.dims = {{"dim0_of_x", 2}, {"dim3_of_x", 4}}}});
  EXPECT_EQ(describe_type(result.manifest.inputs.at(0)), "float[2, 3, n, 4]");
}

}  // namespace
}  // namespace onnxsplit::test
