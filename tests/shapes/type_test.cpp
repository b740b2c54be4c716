#include "shapes/type.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Type, ContainersSurviveTheWayThroughAProto) {
  const Model model =
      load("g (optional(seq(float[n, 2])) a, map(int64, float) b, int8 c, bool[] d) => (c) {}");
  for (const onnx::ValueInfoProto& input : model.proto->graph().input()) {
    const Type type = from_proto(input.type(), [](const std::string& name) { return Dim::symbol(name); });
    EXPECT_EQ(to_proto(type, &Dim::text).SerializeAsString(), input.type().SerializeAsString())
        << input.name();
    EXPECT_EQ(type.is_declarable(), input.name() != "d");
  }
}

}  // namespace
}  // namespace onnxsplit::test
