#include "rewrite/divide.h"

#include "onnxsplit/check.h"
#include "onnxsplit/extract.h"
#include "onnxsplit/prove.h"
#include "support/running.h"
#include "verify/runtime.h"

namespace onnxsplit::test {
namespace {

fs::path divided_copy(const fs::path& source, uint64_t limit) {
  const fs::path path = scratch("divided.onnx");
  extract(source, path, {.settings = {.max_tensor_size = limit}});
  for_each_tensor(read_proto(path),
                  [&](const TensorProto& tensor) { EXPECT_LE(tensor_bytes(tensor), limit); });
  EXPECT_THAT(check(path).faults, IsEmpty());
  const ProveReport proof = prove(source, path);
  EXPECT_TRUE(proof.ok) << proof.fault;
  return path;
}

/// `graph` has ROWS where its input's rows are counted. Kernels treat one row apart.
void expect_exact_in_pieces(const std::string& graph, uint64_t limit, int opset = 21) {
  SCOPED_TRACE(graph);
  for (const std::string rows : {"1", "5"}) {
    std::string text = graph;
    text.replace(text.find("ROWS"), 4, rows);
    const fs::path source = save(text, opset);
    expect_same_results(divided_copy(source, limit), run_source(source));
  }
}

std::string division_error(const std::string& text, uint64_t limit) {
  return error_of([&] { divided_copy(save(text), limit); });
}

TEST(Divide, KeepsFloatProductsExact) {
  const std::string head = "g (float[ROWS, 300] x, ";
  expect_exact_in_pieces(head + "float[300, 203] w) => (float[?, 203] y) { y = MatMul (x, w) }", 30'000);
  expect_exact_in_pieces(head + "float[300, 203] w) => (float[?, 203] y) { y = MatMul (x, w) }", 30'000, 9);
  expect_exact_in_pieces(
      head + "float[2051, 300] w) => (float[?, 2051] y) { t = Transpose (w)  y = MatMul (x, t) }", 1'300'000);
  expect_exact_in_pieces(head + R"(float[203, 300] w, float[203] w1) => (float[?, 203] y) {
    y = Gemm <transB = 1, alpha = 0.3> (x, w, w1) })",
                         30'000);
  expect_exact_in_pieces(
      "g (float[300, ROWS] x, float[203, 300] w) => (float[203, ?] y) { y = MatMul (w, x) }", 30'000);
}

TEST(Divide, RoundsFloat16NoEarlierThanTheWhole) {
  const std::string head = R"(g (float[ROWS, 64] x, float[64, 203] w) => (float[?, 203] y) {
    h = Cast <to = 10> (x)  a = Sigmoid (h)  v = Cast <to = 10> (w)  p = MatMul (a, v) )";
  expect_exact_in_pieces(head + "y = Cast <to = 1> (p) }", 9000);
  expect_exact_in_pieces(head + "q = Tanh (p)  y = Cast <to = 1> (q) }", 9000);
}

TEST(Divide, TakesScalesZeroPointsAndBiasesAlong) {
  expect_exact_in_pieces(
      R"(g (float[ROWS, 64] x, int8[64, 203] w, float[203] w1, int8[203] w2) => (float[?, 203] y) {
    d = DequantizeLinear (w, w1, w2)  y = MatMul (x, d) })",
      700);
  expect_exact_in_pieces(R"(g (float[ROWS, 64] x, int4[64, 200] w, float[64, 13] w1) => (float[?, 200] y) {
    d = DequantizeLinear <block_size = 16> (w, w1)  y = MatMul (x, d) })",
                         1600);
  expect_exact_in_pieces(R"(g (float[ROWS, 64] x, int8[64, 203] w, int8[203] w1) => (int32[?, 203] y) {
    q, s, z = DynamicQuantizeLinear (x)  y = MatMulInteger (q, w, z, w1) })",
                         2000);
  expect_exact_in_pieces(
      R"(g (float[ROWS, 96] x, uint8[203, 3, 16] w, float[609] w1, uint8[406] w2, float[203] w3)
    => (float[?, 203] y) {
    y = com.microsoft.MatMulNBits <K = 96, N = 203, bits = 4, block_size = 32> (x, w, w1, w2, "", w3) })",
      1500);
  expect_exact_in_pieces(
      R"(g (float[ROWS, 20, 7, 7] x, float[37, 20, 3, 3] w, float[37] w1) => (float[?, 37, 5, 5] y) {
    y = Conv (x, w, w1) })",
      7000);
}

Arrays ids_from(int64_t first, int64_t count) {
  Array ids{.element = TensorProto::INT64, .dims = {count}};
  for (int64_t id = first; id < first + count; ++id) ids.push_back(static_cast<double>(id));
  return {{"ids", ids}};
}

void expect_every_row_found(const onnx::ModelProto& table_of_101) {
  const fs::path source = save(table_of_101);
  const fs::path divided = divided_copy(source, 1200);
  load_runtime();
  Arrays values = ids_from(-101, 202);
  values["y"] = to_arrays(run_model(source, to_runtime(values)).at("y")).front();
  expect_same_results(divided, values);

  for (const int64_t beyond : {-102, 101})
    EXPECT_ANY_THROW(run_model(divided, to_runtime(ids_from(beyond, 1)))) << beyond;
}

TEST(Divide, LooksUpEachIdAsTheWholeTableDoes) {
  for (const int opset : {11, 21}) {
    onnx::ModelProto model =
        parse("g (int64[n] ids, float[101, 8] w) => (float[n, 8] y) { y = Gather (w, ids) }", opset);
    std::string& table = *model.mutable_graph()->mutable_initializer(0)->mutable_raw_data();
    const std::string minus_zero("\0\0\0\x80", 4);
    for (size_t at = 0; at < table.size(); at += 3 * minus_zero.size())
      table.replace(at, minus_zero.size(), minus_zero);
    expect_every_row_found(model);
  }
  expect_every_row_found(
      parse("g (int64[n] ids, int8[40, 101] w) => (int8[40, n] y) { y = Gather <axis = 1> (w, ids) }"));
  expect_every_row_found(
      parse(R"(g (int64[n] ids, int4[101, 96] w, float[101, 3] w1, int4[101, 3] w2) => (float[n, 96] y) {
    y = com.microsoft.GatherBlockQuantized <block_size = 32> (w, ids, w1, w2) })"));
}

TEST(Divide, LooksUpConstantIdsToo) {
  for (const std::string ids : {"int64 at = {60}", "int64[1] at = {-1}", "int32[3] at = {1, 100, 7}",
                                "int64[3] at = {40, 41, 42}", "int64[1, 4] at = {32, 33, 34, 35}"}) {
    expect_exact_in_pieces(fmt::format(R"(g (float[ROWS, 8] x, float[101, 8] w) => (float[?, 101] y, float z)
      <{}> {{ y = Gemm <transB = 1> (x, w)  e = Gather (w, at)  z = ReduceSum <keepdims = 0> (e) }})",
                                       ids),
                           1200);
  }
  expect_exact_in_pieces(R"(g (float[ROWS, 1, 96] x, int4[101, 96] w, float[101, 3] w1) => (float[?, 2, 96] y)
    <int64[2] at = {99, 3}> {
    e = com.microsoft.GatherBlockQuantized <block_size = 32> (w, at, w1)  y = Add (x, e) })",
                         1200);
}

TEST(Divide, KeepsTiedWeightsTied) {
  Model model = load(R"(g (int64[n] ids, float[203, 8] w) => (float[n, 203] y, float[n, 203] z) {
    e = Gather (w, ids)  t = Transpose (w)  y = MatMul (e, t)  z = Gemm <transB = 1> (e, w) })");
  EXPECT_THAT(divide_weights(model, {.max_tensor_size = 2500}, {}).origins, SizeIs(3));
}

TEST(Divide, RefusesPiecesSoNarrowThatTheyWouldBeSummedInAnotherOrder) {
  const std::string tied = R"(g (float[n, 300] x, float[203, 300] w) => (float[n, 203] y) {
    t = Transpose (w)  y = MatMul (x, t) })";
  EXPECT_THAT(division_error(tied, 30'000),
              testing::EndsWith(fmt::format("--max-tensor-size {}", 68 * 300 * 4)));
}

TEST(Divide, NamesWhatCannotBeDividedAndTheSmallestLimit) {
  EXPECT_THAT(division_error(R"(g (float[n, 500] x, float[500] w1, float[500, 300] w2) => (float[n, 300] y) {
    [gate] a = Mul (x, w1)  y = MatMul (a, w2) })",
                             100),
              AllOf(HasSubstr("'w2'"), HasSubstr("MatMul"), testing::EndsWith("--max-tensor-size 4000")));
  EXPECT_THAT(
      division_error(R"(g (float[n, 9, 500] x, float[500, 9] w) => (float[n, 9, 500] y) {
    t = Transpose (w)  [gate] y = Mul (x, t) })",
                     100),
      AllOf(HasSubstr("Mul node 'gate' needs it whole"), testing::EndsWith("--max-tensor-size 18000")));
  EXPECT_THAT(division_error(R"(g (float[1, 8, 5, 5] x, float[64, 4, 3, 3] w) => (float[1, 64, 3, 3] y) {
    y = Conv <group = 2> (x, w) })",
                             4000),
              HasSubstr("needs it whole"));
}

}  // namespace
}  // namespace onnxsplit::test
