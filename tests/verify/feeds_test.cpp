#include "onnxsplit/verify.h"
#include "support/splitting.h"
#include "verify/npz.h"

namespace onnxsplit::test {
namespace {

TEST(Feeds, AMissingKeyOrAWrongTypeOrShapeIsNamed) {
  const Split result = split_only(save(Stack().layers("/h", 2).text()), {.num_splits = 2});
  const auto error_for = [&](const std::string& key, int element, int64_t width) {
    const fs::path feed = scratch("feed.npz");
    write_npz(feed, {{key, {.element = element, .dims = {1, width}, .bytes = std::string(4 * width, '\0')}}});
    return error_of([&] { verify(result.source, result.folder, {.inputs = {feed}}); });
  };
  EXPECT_EQ(error_for("x", TensorProto::FLOAT, 8), "no error");
  EXPECT_THAT(error_for("arr_0", TensorProto::FLOAT, 8),
              HasSubstr("no key 'x', which is an input of the model; its keys are: 'arr_0'"));
  EXPECT_THAT(error_for("x", TensorProto::INT32, 8),
              HasSubstr("is int32[1, 8], but the model takes float[n, 8]"));
  EXPECT_THAT(error_for("x", TensorProto::FLOAT, 7), HasSubstr("is float[1, 7]"));
}

}  // namespace
}  // namespace onnxsplit::test
