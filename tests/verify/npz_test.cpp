#include "verify/npz.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(Npz, ReadsWhatItWrites) {
  const Arrays arrays = {{"/layers.0/out:0", {.element = TensorProto::UINT8, .dims = {1, 2}, .bytes = "ab"}},
                         {"empty", {.element = TensorProto::FLOAT, .dims = {0}}}};
  const fs::path path = scratch("feed.npz");
  write_npz(path, arrays);
  EXPECT_EQ(read_npz(path), arrays);
}

TEST(Npz, ReadsWhatNumpyCompressed) {
  // numpy.savez_compressed(path, x=numpy.arange(6, dtype="float16").reshape(2, 3).T)
  const Array x = read_npz(repository("tests/models/compressed.npz")).at("x");
  EXPECT_EQ(x.describe(), "float16[3, 2]");
  EXPECT_EQ(x.at(1), 3);
}

TEST(Npz, NamesAFileThatIsNoArchive) {
  EXPECT_THAT(error_of([] { read_npz(sample_model()); }), HasSubstr("give a file from numpy.savez"));
}

}  // namespace
}  // namespace onnxsplit::test
