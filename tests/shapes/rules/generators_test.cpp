#include "onnxsplit/shapes.h"
#include "support/inferring.h"

namespace onnxsplit::test {
namespace {

TEST(Generators, ConstantInEveryForm) {
  const std::map<std::string, std::string> forms = {
      {"value = int32[2] {1, 2}", "int32[2]"},       {"value_int = 1", "int64[]"},
      {"value_ints = [1, 2]", "int64[2]"},           {"value_float = 1.0", "float[]"},
      {"value_floats = [1.0]", "float[1]"},          {R"(value_string = "a")", "string[]"},
      {R"(value_strings = ["a", "b"])", "string[2]"}};
  for (const auto& [attribute, type] : forms)
    EXPECT_EQ(type_of_y("", "y = Constant <" + attribute + "> ()"), type);
  EXPECT_EQ(type_of_y("", "c = Constant <value_ints = [3, 4]> ()  y = ConstantOfShape (c)"), "float[3, 4]");
}

TEST(Generators, ASparseConstantHasContents) {
  onnx::ModelProto proto =
      parse("g () => (y) { c = Constant <sparse_value = 0> ()  y = ConstantOfShape (c) }");
  onnx::SparseTensorProto& sparse =
      *proto.mutable_graph()->mutable_node(0)->mutable_attribute(0)->mutable_sparse_tensor();
  sparse.add_dims(3);
  *sparse.mutable_values() = integer_tensor(TensorProto::INT64, {2}, {5, 7});
  *sparse.mutable_indices() = integer_tensor(TensorProto::INT64, {2}, {0, 2});
  EXPECT_EQ(describe_type(shapes(save(proto)).tensors.back()), "float[5, 0, 7]");
}

TEST(Generators, RangeCountsItsSteps) {
  EXPECT_EQ(
      type_of_y("float[p] a, float[s] b", "p = Size (a)  s = Size (b)  t = Add (p, s)  y = Range (p, t, $1)"),
      "int64[s]");
  expect_runtime_agrees("float[n] x", "n = Size (x)  y = Range (n, $2, $-3)", {{"n", 10}});
}

}  // namespace
}  // namespace onnxsplit::test
