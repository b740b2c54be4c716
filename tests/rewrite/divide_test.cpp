#include "rewrite/divide.h"

#include "onnxsplit/check.h"
#include "onnxsplit/extract.h"
#include "onnxsplit/prove.h"
#include "support/running.h"
#include "support/splitting.h"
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

  // Such an id is an error, but for a quantized table in newer runtimes.
  for (const int64_t beyond : {-102, 101}) {
    const auto row_from = [&](const fs::path& model) -> std::optional<std::string> {
      try {
        return to_arrays(run_model(model, to_runtime(ids_from(beyond, 1))).at("y")).front().bytes;
      } catch (const std::exception&) {
        return std::nullopt;
      }
    };
    EXPECT_EQ(row_from(divided), row_from(source)) << beyond;
  }
}

TEST(Divide, LooksUpEachIdAsTheWholeTableDoes) {
  for (const int opset : {9, 10, 11, 21}) {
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

TEST(Divide, WarnsIfAQuantizedTableLeavesNoRoomForItsRowNumbers) {
  const auto warnings_for = [](const std::string& ids, uint64_t limit) {
    const fs::path source =
        save(fmt::format(R"(g ({}[n] ids, uint8[200, 32] w, float[200, 2] w1) => (float[n, 64] y) {{
      y = com.microsoft.GatherBlockQuantized <block_size = 32> (w, ids, w1) }})",
                         ids));
    Arrays values = ids_from(-200, 400);
    if (ids == "int64")
      expect_same_results(divided_copy(source, limit), run_source_at(source, {{"n", 400}}, values));
    return split_and_prove(source, {.num_splits = 1, .settings = {.max_tensor_size = limit}}).warnings;
  };
  EXPECT_THAT(warnings_for("int64", 1600), IsEmpty());
  EXPECT_THAT(warnings_for("int64", 1599), ElementsAre(HasSubstr("the pieces of 'w' are chosen in int64")));
  EXPECT_THAT(warnings_for("int32", 1599), IsEmpty());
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

TEST(Divide, FindsRowsWhoseNumbersHaveSeveralDigits) {
  const fs::path source =
      save("g (int64[n] ids, float[5000, 2] w) => (float[n, 2] y) { y = Gather (w, ids) }");
  load_runtime();
  Arrays values = ids_from(-5000, 10'000);
  values["y"] = to_arrays(run_model(source, to_runtime(values)).at("y")).front();
  expect_same_results(divided_copy(source, 9000), values);
}

TEST(Divide, IsProvenWhereInferenceKnowsTheIntegersOfThePieces) {
  for (const int rows : {17, 300}) {
    for (const std::string table :
         {"Identity (w)", "Transpose <perm = [0, 2, 1]> (w)", "Cast <to = 7> (w)"}) {
      for (const std::string ids : {"ids", "fixed", "next"}) {
        const fs::path source = save(fmt::format(R"(g (int64[2] ids, int32[{}, 4, 4] w) => (int64[2, 4, 4] y)
          <int64[2] fixed = {{-3, 1}}, int64[2] next = {{5, 6}}> {{
          t = {}  e = Gather (t, {})  y = Cast <to = 7> (e) }})",
                                                 rows, table, ids));
        SCOPED_TRACE(fmt::format("{} rows of {} at {}", rows, table, ids));
        expect_same_results(divided_copy(source, rows * 16), run_source(source));
      }
    }
  }
}

TEST(Divide, LetsOnlyTheRowsAndOneResultCrossBetweenPieces) {
  const std::string table = R"(g (int64[b, s] ids, uint8[3000, 32] w) => (float[b, s, 32] y)
    <float scale = {{0.5}}, uint8 zero = {{3}}> {{ t = DequantizeLinear (w, scale, zero)  e = Gather (t, ids)  {} }})";
  const std::map<std::string, std::string> results = {
      {"y = Relu (e)", "float"},
      {"q = QuantizeLinear (e, scale, zero)  y = DequantizeLinear (q, scale, zero)", "uint8"}};
  for (const auto& [last_nodes, element] : results) {
    const fs::path source = save(fmt::format(fmt::runtime(table), last_nodes));
    for (const uint64_t limit : {20'000, 27'000, 35'000}) {
      const Split split = split_and_prove(source, {.max_size = limit});
      for (size_t shard = 1; shard < split.manifest.shards.size(); ++shard)
        EXPECT_THAT(split.crossing(shard),
                    ElementsAre("int32[b, s] e_rows", testing::StartsWith(element + "[b, s, 32]")));
    }
  }
}

/// The op that reads the result of each node of this op, in running order.
Strings readers_after(const fs::path& path, const std::string& op) {
  const Model model = load_model(path);
  Strings readers;
  for (const Node& node : model.graph.nodes)
    for (const ValueId read : node.reads)
      if (const NodeId maker = model.graph.values[read].producer;
          maker != kNone && model.graph.nodes[maker].op == op)
        readers.push_back(node.op);
  return readers;
}

TEST(Divide, QuantizesEachPieceOfAQdqGroup) {
  const auto divided = [](const std::string& nodes, const std::string& scale = "2.0") {
    const fs::path source =
        save(fmt::format(R"(g (uint8[5, 64] x, int8[64, 200] w, float[200] w1) => (uint8[5, 200] y)
      <float s = {{0.02}}, uint8 z = {{9}}, float top = {{300}}> {{
      a = DequantizeLinear (x, s, z)  v = DequantizeLinear (w, s)  {}
      late = Constant <value = float {{{}}}> ()  y = QuantizeLinear (p, late, z) }})",
                         nodes, scale));
    fs::path path = divided_copy(source, 7000);
    expect_same_results(path, run_source(source));
    return path;
  };
  const auto twice = [](const std::string& op) { return ElementsAre(op, op); };

  EXPECT_THAT(readers_after(divided("p = MatMul (a, v)"), "MatMul"), twice("QuantizeLinear"));
  EXPECT_THAT(readers_after(divided("m = Gemm (a, v, w1)  p = Relu (m)"), "Relu"), twice("QuantizeLinear"));
  EXPECT_THAT(readers_after(divided(R"(m = MatMul (a, v)  b = Add (w1, m)  p = Clip (b, "", top))"), "Clip"),
              twice("QuantizeLinear"));

  // These are no quantized ops, or would not give their integers back.
  EXPECT_THAT(readers_after(divided("m = MatMul (a, v)  p = Add (m, m)"), "MatMul"), twice("Concat"));
  EXPECT_THAT(readers_after(divided("p = MatMul (a, v)", "1e38"), "MatMul"), twice("Concat"));
}

TEST(Divide, JoinsTheChannelsOfAQuantizedConvolutionWhereverTheyAre) {
  for (const std::string op : {"QLinearConv", "com.microsoft.QLinearConv <channels_last = 1>"}) {
    expect_exact_in_pieces(
        fmt::format(R"(g (uint8[ROWS, 6, 6, 6] x, uint8[40, 6, 3, 3] w) => (uint8[?, ?, ?, ?] y)
      <float s = {{0.02}}, float t = {{3}}, uint8 z = {{100}}> {{ y = {} (x, s, z, w, s, z, t, z) }})",
                    op),
        1100);
  }
}

TEST(Divide, LeavesANodeWholeUnlessItKnowsItsDomainAndAttributes) {
  const auto error_for = [](const std::string& node) {
    Model model = load(fmt::format(
        "g (float[n, 32] x, uint8[128, 1, 16] w, float[128] w1, float[32, 9] w2) => (y) {{ y = {} }}", node));
    return error_of([&] { divide_weights(model, {.max_tensor_size = 1100}, {}); });
  };
  const auto packed = [&](const std::string& more) {
    return error_for(
        fmt::format("com.microsoft.MatMulNBits <K = 32, N = 128, block_size = 32, {}> (x, w, w1)", more));
  };
  EXPECT_EQ(packed("weight_prepacked = 0"), "no error");
  EXPECT_THAT(packed("weight_prepacked = 1"), HasSubstr("its attribute 'weight_prepacked' may change"));
  EXPECT_THAT(packed("of_a_later_release = 0"), HasSubstr("'of_a_later_release'"));
  EXPECT_EQ(error_for("MatMul (x, w2)"), "no error");
  for (const std::string node :
       {"com.microsoft.MatMul (x, w2)", "MatMul (x, w2, w1)", "MatMul:other (x, w2)"})
    EXPECT_THAT(error_for(node), HasSubstr("needs it whole")) << node;
}

}  // namespace
}  // namespace onnxsplit::test
