#include "verify/array.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Array, HoldsNumbersInTheirOwnFormat) {
  for (const auto& [element, bytes] :
       std::map<int, std::string>{{TensorProto::FLOAT16, "\x80\x3e"}, {TensorProto::BFLOAT16, "\xd0\x3f"}}) {
    Array array{.element = element, .dims = {1}};
    array.push_back(1.625);
    EXPECT_EQ(array.bytes, bytes);
    EXPECT_EQ(array.at(0), 1.625);
  }
}

}  // namespace
}  // namespace onnxsplit::test
