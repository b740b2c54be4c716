#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(File, ErrorsNameThePath) {
  EXPECT_THAT(error_of([] { contents(scratch("absent")); }),
              AllOf(HasSubstr("absent"), HasSubstr("No such file")));
}

TEST(File, StopsReadingAtTheLimit) {
  EXPECT_THAT(error_of([] { read_file("/dev/zero", 1000); }), HasSubstr("past the limit of 1.0 kB"));
}

TEST(File, ASiblingWithALongerNameIsNotInside) {
  EXPECT_TRUE(lies_under("/a/b/c", "/a/b"));
  EXPECT_FALSE(lies_under("/a/bc", "/a/b"));
}

}  // namespace
}  // namespace onnxsplit::test
