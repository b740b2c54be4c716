#include "write/named_files.h"

#include "support/models.h"

namespace onnxsplit::test {
namespace {

void point_into(TensorProto& tensor, const std::string& location) {
  onnx::StringStringEntryProto& entry = *tensor.add_external_data();
  entry.set_key("location");
  entry.set_value(location);
}

TEST(NamedFiles, AreFoundAtAnyDepthOfAModelThatCannotLoad) {
  onnx::ModelProto model = parse(R"(g (float[4] x) => (float[4] y) {
    y = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "context.bin"> (undefined) })");
  onnx::GraphProto& graph = *model.mutable_graph();
  point_into(*graph.add_initializer(), "main");
  point_into(*graph.add_sparse_initializer()->mutable_values(), "sparse");
  point_into(*graph.add_node()->add_attribute()->mutable_g()->add_initializer(), "branch");
  point_into(*model.add_functions()->add_node()->add_attribute()->mutable_t(), "function");
  point_into(*model.add_training_info()->mutable_algorithm()->add_initializer(), "training");
  model.mutable_unknown_fields()->AddGroup(99)->AddVarint(1, 5);
  *model.add_metadata_props() = graph.initializer(0).external_data(0);
  model.mutable_metadata_props(0)->set_value("no file");

  EXPECT_THAT(named_locations(save(model)),
              ElementsAre("branch", "context.bin", "function", "main", "sparse", "training"));
}

TEST(NamedFiles, OfAModelThatIsCutOffAreThoseBeforeTheCut) {
  onnx::ModelProto model;
  point_into(*model.mutable_graph()->add_initializer(), "first");
  model.mutable_graph()->add_initializer()->set_raw_data(std::string(9000, 'w'));
  point_into(*model.mutable_graph()->add_initializer(), "last");
  const fs::path path = save(model);
  EXPECT_THAT(named_locations(path), ElementsAre("first", "last"));
  fs::resize_file(path, 5000);
  EXPECT_THAT(named_locations(path), ElementsAre("first"));
}

TEST(NamedFiles, OfWhatIsNoModelAreNone) {
  const fs::path path = scratch("file");
  EXPECT_THAT(named_locations(path), IsEmpty());
  EXPECT_THAT(named_locations(folder_of(path)), IsEmpty());
  for (int byte = 0; byte < 256; ++byte) {
    write_file(path, std::string(30'000, static_cast<char>(byte)));
    EXPECT_THAT(named_locations(path), IsEmpty()) << byte;
  }
  fs::resize_file(path, 400'000'000'000);
  EXPECT_THAT(named_locations(path), IsEmpty());
}

}  // namespace
}  // namespace onnxsplit::test
