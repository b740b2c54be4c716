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
  EXPECT_THAT(error_for("<M8[s]", "(1,)"), HasSubstr("dtype 'M8[s]'"));
  EXPECT_THAT(error_for("<U1", "(1,)"), HasSubstr("not Unicode"));
  EXPECT_THAT(error_for("<U0", "(4611686018427387904,)"), HasSubstr("damaged"));
  for (const char* shape : {"(2,)", "(-1,)", "(4611686018427387904, 4)", "x"})
    EXPECT_THAT(error_for("<f4", shape), HasSubstr("damaged")) << shape;
}

TEST(Npy, ReadsAndWritesStrings) {
  const auto strings_in = [](const std::string& descr, const std::string& data) {
    return parse_npy(npy_of("{'descr': '" + descr + "', 'fortran_order': False, 'shape': (2,), }", data))
        .strings;
  };
  EXPECT_THAT(strings_in("|S2", std::string("abc\0", 4)), ElementsAre("ab", "c"));
  EXPECT_THAT(strings_in(">U1", std::string("\0\0\x20\xac\0\0\0\0", 8)), ElementsAre("€", ""));

  for (const auto& [word, descr] :
       std::map<std::string, std::string>{{"é€😀", "<U3"}, {"\xc0\x80\xff", "<S3"}}) {
    const Array array{.element = TensorProto::STRING, .dims = {2}, .strings = {"a", word}};
    EXPECT_THAT(to_npy(array), HasSubstr(descr));
    EXPECT_EQ(parse_npy(to_npy(array)), array);
  }
}

}  // namespace
}  // namespace onnxsplit::test
