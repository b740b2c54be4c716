#include "shapes/contents.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::string text_of(const Elements& elements) {
  std::string text;
  for (const Element& element : elements) text += element.value.text();
  return text;
}

TEST(Contents, MoveAsTheirTensorsDo) {
  Type type{.element = TensorProto::INT64, .shape = Shape{2, 3}};
  type.set_integers({1, 2, 3, 4, 5, Dim()});
  const SmallTensor small = SmallTensor::of(type).value();
  EXPECT_EQ(text_of(small.take(1, {2, 0}).elements), "31?4");
  EXPECT_EQ(text_of(small.transpose({1, 0}).elements), "14253?");
  EXPECT_EQ(text_of(small.take(1, {0}).repeat_to({2, 2, 2}).elements), "11441144");
  EXPECT_EQ(text_of(concatenate({small, small.take(1, {0})}, 1)), "123145?4");
}

}  // namespace
}  // namespace onnxsplit::test
