#include "base/shared_library.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(SharedLibrary, NamesWhatIsMissing) {
  constexpr const char* kMath = kIsWindows ? "ucrtbase.dll" : "libm.so.6";
  EXPECT_THAT(error_of([] { load_symbol("absent.so", "cos"); }), HasSubstr("absent.so"));
  EXPECT_THAT(error_of([] { load_symbol(kMath, "absent"); }), HasSubstr("no symbol absent"));
  EXPECT_EQ(reinterpret_cast<double (*)(double)>(load_symbol(kMath, "cos"))(0), 1);
}

TEST(SharedLibrary, ADefaultLeavesAVariableThatIsSet) {
  EXPECT_EQ(environment_variable("ONNXSPLIT_TEST_VARIABLE"), std::nullopt);
  default_environment_variable("ONNXSPLIT_TEST_VARIABLE", "first");
  default_environment_variable("ONNXSPLIT_TEST_VARIABLE", "second");
  EXPECT_EQ(environment_variable("ONNXSPLIT_TEST_VARIABLE"), "first");
}

}  // namespace
}  // namespace onnxsplit::test
