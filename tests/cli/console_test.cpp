#include "manifest/json.h"
#include "support/program.h"

namespace onnxsplit::test {
namespace {

TEST(Console, NamesFromAModelStayText) {
  onnx::ModelProto proto = parse(Stack().layers("/h", 2).text());
  for (onnx::NodeProto& node : *proto.mutable_graph()->mutable_node())
    node.set_name("/../\x1b[2J\n\"\xc2\x9b\xff\xc3\xa9" + node.name());
  const fs::path folder = folder_of(save(proto));
  for (const char* line : {"model.onnx -n 2 -v", "inspect model.onnx", "model.onnx -n 2 --block x"}) {
    const Outcome outcome = shell(fmt::format("onnxsplit {}", line), folder);
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(HasSubstr("\\x1b[2J\\x0a\"\\xc2\\x9b\\xff\xc3\xa9"), Not(HasSubstr("\x1b"))))
        << line;
  }
  EXPECT_THAT(Json::parse(shell("onnxsplit model.onnx -n 2 --json", folder).out)["shards"], SizeIs(2));
  EXPECT_THAT(snapshot(folder), SizeIs(2));
}

}  // namespace
}  // namespace onnxsplit::test
