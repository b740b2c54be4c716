#include "manifest/json.h"
#include "support/proving.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kTwoOfEach = R"(g (float[n] x, float[1] k = {2}) => (float[n] y, float[n] z) {
  t = Add (x, k)  y = Mul (t, k)  z = Neg (t) })";

TEST(Interfaces, KeepTheOrderOfInputsAndOutputs) {
  EXPECT_THAT(verdict(kTwoOfEach, edited(kTwoOfEach, "float[n] y, float[n] z", "float[n] z, float[n] y")),
              differs("it has 'z' where the source has 'y'"));
  EXPECT_THAT(verdict(kTwoOfEach, edited(kTwoOfEach, "float[n] y,", "float[n] y, float[n] y,")),
              differs("other outputs"));
  EXPECT_THAT(
      verdict(kTwoOfEach, edited(kTwoOfEach, "float[n] x, float[1] k = {2}", "float[1] k = {2}, float[n] x")),
      differs("other inputs"));
}

TEST(Interfaces, NeedAManifestThatJoinsTheShardsAsTheirNamesDo) {
  const Split split = split_only(save(kTwoOfEach), {.cut_at = {"t"}});
  const fs::path path = split.folder / "manifest.json";
  const Json written = Json::parse(contents(path));
  const auto after = [&](const std::string& operation, const std::string& place, const Json& value = {}) {
    Json change = {{"op", operation}, {"path", place}, {operation == "move" ? "from" : "value", value}};
    write_file(path, written.patch(Json::array({change})).dump());
    return verdict_of(prove(split.source, split.folder));
  };

  ASSERT_EQ(written["shards"][1]["inputs"][1]["name"], "t");
  EXPECT_THAT(after("replace", "/source", "renamed.onnx"), is_proven());
  EXPECT_THAT(after("remove", "/shards/1/inputs/0"), differs("it does not list the input 'k'"));
  EXPECT_THAT(after("remove", "/shards/1/outputs/1"), differs("it does not list the output 'z'"));
  EXPECT_THAT(after("add", "/shards/1/inputs/-", written["shards"][0]["inputs"][0]),
              differs("the file has no input 'x'"));
  EXPECT_THAT(after("replace", "/shards/1/inputs/1/from", nullptr),
              differs("'t' does not come from the model's inputs"));
  EXPECT_THAT(after("replace", "/shards/1/inputs/0/from", 0), differs("'k' does not come from shard 0"));
  EXPECT_THAT(after("replace", "/shards/1/inputs/1/type", "double"), differs("is float, not double"));
  EXPECT_THAT(after("replace", "/shards/0/outputs/0/to", Json::array()),
              differs("'t' goes to the shards [1]"));
  EXPECT_THAT(after("replace", "/shards/1/outputs/0/model_output", false),
              differs("'y' is an output of the model"));
  EXPECT_THAT(after("replace", "/outputs", Json::array()), differs("the manifest lists other outputs"));
  EXPECT_THAT(after("remove", "/inputs/0"), differs("does not list the input 'x'"));
  EXPECT_THAT(after("replace", "/outputs/0/type", "int64"), differs("the output 'y' is float, not int64"));
  EXPECT_THAT(after("move", "/outputs/0", "/outputs/1"), differs("the manifest lists other outputs"));
  EXPECT_THAT(after("remove", "/outputs/1"), differs("the manifest lists other outputs"));
}

}  // namespace
}  // namespace onnxsplit::test
