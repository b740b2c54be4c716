#include "verify/runtime.h"
#include "support/models.h"
#include "support/running.h"

namespace onnxsplit::test {
namespace {

TEST(Runtime, GivesStringsAndNamesAMissingInput) {
  load_runtime();
  const RuntimeValues words =
      run_model(save(R"(g () => (string[2] y) { y = Constant <value_strings = ["a", "bc"]> () })"), {});
  EXPECT_THAT(to_arrays(words.at("y")).front().strings, ElementsAre("a", "bc"));
  EXPECT_THAT(error_of([] { run_model(sample_model(), {}); }), HasSubstr("it takes 'input_ids'"));
}

}  // namespace
}  // namespace onnxsplit::test
