#include "verify/npy.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

std::string npy_of(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, WritesWhatNumpyWrites) {
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(to_npy({.element = TensorProto::INT16, .dims = {2}, .bytes = "abcd"}),
            npy_of(header + std::string(117 - header.size(), ' ') + "\n", "abcd"));
}

TEST(Npy, ReadsEitherOrderOfAxesAndOfBytes) {
  EXPECT_EQ(parse_npy(npy_of("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", "adbecf")).bytes,
            "abcdef");
  EXPECT_EQ(parse_npy(npy_of("{'descr': '>i2', 'fortran_order': False, 'shape': (), }", "ba")).bytes, "ab");
}

TEST(Npy, RefusesPicklesAndDamage) {
  const auto error_for = [](const std::string& descr, const std::string& shape) {
    return error_of([&] {
      parse_npy(npy_of(fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", descr, shape),
                       "abcd"));
    });
  };
  EXPECT_THAT(error_for("|O", "(1,)"), HasSubstr("pickled"));
  EXPECT_THAT(error_for("<U3", "(1,)"), HasSubstr("dtype 'U3'"));
  for (const char* shape : {"(2,)", "(-1,)", "(4611686018427387904, 4)", "x"})
    EXPECT_THAT(error_for("<f4", shape), HasSubstr("damaged")) << shape;
}

}  // namespace
}  // namespace onnxsplit::test
