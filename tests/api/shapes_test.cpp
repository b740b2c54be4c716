#include "onnxsplit/shapes.h"
#include "onnxsplit/check.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(AnnotatedModel, LoadsWhereverItIsWritten) {
  const fs::path source = save_external(parse(Stack().layer("", 64).text()));
  for (const fs::path& output : {scratch("new/a..b.onnx"), folder_of(source) / "beside.onnx"}) {
    shapes(source, {.output = output});
    EXPECT_THAT(check(output).faults, IsEmpty());
    const Model written = load_model(output);
    EXPECT_EQ(written.proto->graph().value_info_size(), 3);
    EXPECT_EQ(read_payload(written.weights->payloads().at(1)),
              contents(folder_of(source) / "model.data").substr(2048));
  }
  EXPECT_THAT(snapshot(folder_of(source)), SizeIs(3));
  EXPECT_THAT(error_of([&] { shapes(source, {.output = source}); }), HasSubstr("never changed"));
}

TEST(AnnotatedModel, ReplacesNoFileThatWasNotNamed) {
  const fs::path folder = scratch();
  write_file(folder / "out.onnx.data", "mine");
  const fs::path source = save_external(parse(Stack().layer("", 64).text()));
  EXPECT_THAT(error_of([&] { shapes(source, {.output = folder / "out.onnx"}); }),
              HasSubstr("out.onnx.data is in the way"));
  EXPECT_THAT(snapshot(folder), ElementsAre(testing::Pair("out.onnx.data", "mine")));
}

TEST(AnnotatedModel, NamesTheDimensionsThatOtherShapesReferTo) {
  const fs::path output = scratch("out.onnx");
  shapes(save("g (float[?] x) => (float[?] y) { y = Concat <axis = 0> (x, x) }"), {.output = output});
  const onnx::GraphProto graph = read_proto(output).graph();
  EXPECT_EQ(graph.input(0).type().tensor_type().shape().dim(0).dim_param(), "dim0_of_x");
  EXPECT_EQ(graph.output(0).type().tensor_type().shape().dim(0).dim_param(), "2*dim0_of_x");
}

}  // namespace
}  // namespace onnxsplit::test
