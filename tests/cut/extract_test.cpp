#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(ExtractPart, AnAnnotationKeepsTheWeightsThatItNames) {
  onnx::ModelProto proto = parse(
      "g (float[4] x) => (float[4] y) <float scale = {0.5}> { a = Relu (x)  b = Abs (a)  y = Neg (b) }");
  onnx::TensorAnnotation& annotation = *proto.mutable_graph()->add_quantization_annotation();
  annotation.set_tensor_name("a");
  auto& parameter = *annotation.add_quant_parameter_tensor_names();
  parameter.set_key("SCALE_TENSOR");
  parameter.set_value("scale");

  const Split result = split_and_prove(save(proto), {.cut_at = {"a", "b"}});
  for (const size_t shard : {0, 1}) {
    ASSERT_EQ(result.proto(shard).graph().initializer_size(), 1);
    EXPECT_EQ(result.proto(shard).graph().quantization_annotation_size(), 1);
  }
  EXPECT_EQ(result.proto(2).graph().initializer_size(), 0);
}

TEST(ExtractPart, KeepsAFunctionThatOnlyADefaultAttributeCalls) {
  onnx::ModelProto proto = parse(R"(<ir_version: 10, opset_import: ["" : 21, "f" : 1]>
    g (bool c) => (float y) { y = f.Outer (c) }
    <domain: "f", opset_import: ["" : 21]> Inner () => (o) { o = Constant <value_float = 1.0> () }
    <domain: "f", opset_import: ["" : 21, "f" : 1]> Outer (c) => (o) { o = If (c) <then_branch: graph = @body, else_branch: graph = @body> })");
  onnx::AttributeProto& body = *proto.mutable_functions(1)->add_attribute_proto();
  body.set_name("body");
  body.set_type(onnx::AttributeProto::GRAPH);
  *body.mutable_g() = parse("b () => (float t) { t = f.Inner () }").graph();
  EXPECT_EQ(split_and_prove(save(proto), {.num_splits = 1}).proto(0).functions_size(), 2);

  body.mutable_g()->mutable_node(0)->set_op_type("Outer");
  EXPECT_THAT(split_error(save(proto), {.num_splits = 1}), HasSubstr("recursive"));
}

}  // namespace
}  // namespace onnxsplit::test
