#include "onnxsplit/extract.h"
#include "support/proving.h"
#include "support/running.h"

namespace onnxsplit::test {
namespace {

/// Adds 1 to each integer constant of a divided model in turn. A few such changes do no harm, as one to the
/// base of the digits. The others must not be proven.
void expect_each_constant_to_count(const std::string& text, int opset) {
  const fs::path source = save(text, opset);
  const fs::path path = scratch("divided.onnx");
  extract(source, path, {.settings = {.max_tensor_size = 30'000}});
  EXPECT_THAT(verdict_of(prove(source, path)), is_proven());

  Array ids{.element = TensorProto::INT64, .dims = {6000}};
  for (int id = -3000; id < 3000; ++id) ids.push_back(id);
  const Arrays values = run_source_at(source, {{"n", 6000}}, {{"ids", ids}});

  const onnx::ModelProto divided = read_proto(path);
  int denied = 0;
  for (int index = 0; index < divided.graph().initializer_size(); ++index) {
    onnx::ModelProto mutant = divided;
    TensorProto& constant = *mutant.mutable_graph()->mutable_initializer(index);
    if (!constant.name().starts_with("piece_constant") || constant.raw_data().empty()) continue;
    SCOPED_TRACE(constant.name());

    std::string& bytes = *constant.mutable_raw_data();
    ++bytes[bytes.size() - std::max(element_bits(constant.data_type()) / 8, 1)];
    const fs::path changed = save(mutant);
    if (prove(source, changed).ok)
      expect_same_results(changed, values);
    else
      ++denied;
  }
  EXPECT_GE(denied, 6);
}

TEST(IdLists, MustGiveEachRowItsNumber) {
  const std::string table = "g (int64[n] ids, float[3000, 7] w) => (float[n, 7] y) { y = Gather (w, ids) }";
  for (const int opset : {10, 21}) expect_each_constant_to_count(table, opset);
  expect_each_constant_to_count(R"(g (int64[n] ids, int4[3000, 56] w, float[3000, 2] w1) => (float[n, 56] y) {
    y = com.microsoft.GatherBlockQuantized <block_size = 32> (w, ids, w1) })",
                                21);
}

TEST(IdLists, MayRefuseAnIdOnlyIfTheWholeTableDoes) {
  const auto model = [](const std::string& weights, const std::string& nodes) {
    return fmt::format(
        R"(g (int64[n] ids) => (float[n, 2] y) <{}, float[1, 1] s = {{3}}, float[2, 1] both = {{3, 3}},
      int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64[1] last = {{-1}}, int64[2] list = {{0, 1}}> {{ {} }})",
        weights, nodes);
  };
  const std::string op = "com.microsoft.GatherBlockQuantized <block_size = 16>";
  const std::string whole = model("uint8[2, 1] table = {17, 34}", "y = " + op + " (table, ids, both)");
  const auto divided = [&](const std::string& rows) {
    return model(
        "uint8[1, 1] a = {17}, uint8[1, 1] b = {34}",
        fmt::format(R"({0}  is_a = Less (row, one)  past = Sub (row, one)  in_a = Where (is_a, past, zero)
                   in_b = Where (is_a, zero, past)  p = {1} (a, in_a, s)  q = {1} (b, in_b, s)
                   mask = Unsqueeze (is_a, last)  y = Where (mask, p, q))",
                    rows, op));
  };
  EXPECT_THAT(
      verdict(whole,
              divided("low = Less (ids, zero)  wrapped = Add (ids, two)  row = Where (low, wrapped, ids)")),
      is_proven());
  EXPECT_THAT(verdict(whole, divided("row = Gather (list, ids)")), differs(""));
  EXPECT_THAT(verdict(whole, divided("row = Mod (ids, two)")), differs(""));
}

}  // namespace
}  // namespace onnxsplit::test
