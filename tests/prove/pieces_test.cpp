#include <algorithm>

#include "support/proving.h"

namespace onnxsplit::test {
namespace {

/// The pieces `<name>_a` and `<name>_b` of a weight: the first has `width` positions along `axis`.
struct Cut {
  std::string name;
  int axis = 0;
  int64_t width = 0;
};

onnx::ModelProto with_pieces(onnx::ModelProto model, const std::vector<Cut>& cuts) {
  for (const auto& [name, axis, width] : cuts) {
    const TensorProto whole = *std::ranges::find(model.graph().initializer(), name, &TensorProto::name);
    size_t rows = 1;
    for (int before = 0; before < axis; ++before) rows *= whole.dims(before);
    const size_t row = whole.raw_data().size() / rows;
    const size_t front = row / whole.dims(axis) * width;

    for (const bool is_front : {true, false}) {
      TensorProto& piece = *model.mutable_graph()->add_initializer() = whole;
      piece.set_name(name + (is_front ? "_a" : "_b"));
      piece.set_dims(axis, is_front ? width : whole.dims(axis) - width);
      piece.clear_raw_data();
      for (size_t start = 0; start < whole.raw_data().size(); start += row)
        *piece.mutable_raw_data() +=
            whole.raw_data().substr(start + (is_front ? 0 : front), is_front ? front : row - front);
    }
  }
  return model;
}

/// Holds `nodes` against two copies of them, in which `#` stands for `_a` and `_b`, and a Concat.
std::string divided_verdict(const std::string& inputs, const std::string& nodes, const std::vector<Cut>& cuts,
                            const std::string& concat) {
  const auto spelt = [&](const std::string& suffix) {
    std::string text;
    for (const char letter : nodes) text += letter == '#' ? suffix : std::string(1, letter);
    return text;
  };
  const auto model = [&](const std::string& body) {
    return parse(fmt::format("g ({}) => (y) {{ {} }}", inputs, body));
  };
  return verdict(model(spelt("")),
                 with_pieces(model(spelt("_a") + " " + spelt("_b") + " y = " + concat), cuts));
}

constexpr const char* kSideBySide = "Concat <axis = -1> (y_a, y_b)";

TEST(Pieces, JoinTheColumnsOfAMatMul) {
  const auto joined_by = [](const std::string& concat) {
    return divided_verdict("float[n, 5, 40] x, float[40, 30] w0", "y# = MatMul (x, w0#)", {{"w0", 1, 15}},
                           concat);
  };
  EXPECT_THAT(joined_by(kSideBySide), is_proven());
  EXPECT_THAT(joined_by("Concat <axis = 2> (y_a, y_b)"), is_proven());
  EXPECT_THAT(joined_by("Concat <axis = 1> (y_a, y_b)"), differs("Concat node"));
  EXPECT_THAT(joined_by("Concat <axis = -1> (y_b, y_a)"), differs("weight 'w0_b' of other.onnx, as a piece"));
  EXPECT_THAT(joined_by("Concat <axis = -1> (y_a, y_a)"), differs("weight 'w0_a'"));
}

TEST(Pieces, NeverJoinAnAxisThatIsSummedOverOrInputsThatDiffer) {
  EXPECT_THAT(
      divided_verdict("float[n, 8] x, float[8, 8] w0", "y# = MatMul (x, w0#)", {{"w0", 0, 4}}, kSideBySide),
      differs("weight"));
  EXPECT_THAT(divided_verdict("float[n, 8] x, float[n, 8] x_a, float[n, 8] x_b, float[8, 8] w0",
                              "y# = MatMul (x#, w0#)", {{"w0", 1, 4}}, kSideBySide),
              differs("Concat node"));
}

TEST(Pieces, JoinBehindATransposeAndADequantizeLinear) {
  const std::string inputs = "float[n, 8] x, int8[12, 8] w0, float[12] w1, float[8] w2, float[3, 8] w3";
  const auto nodes = [](const std::string& dequantize) {
    return "d# = DequantizeLinear " + dequantize + " t# = Transpose (d#) y# = MatMul (x, t#)";
  };
  EXPECT_THAT(
      divided_verdict(inputs, nodes("<axis = 0> (w0#, w1#)"), {{"w0", 0, 5}, {"w1", 0, 5}}, kSideBySide),
      is_proven());
  EXPECT_THAT(
      divided_verdict(inputs, nodes("<axis = 0> (w0#, w1#)"), {{"w0", 0, 5}, {"w1", 0, 6}}, kSideBySide),
      differs(""));
  EXPECT_THAT(divided_verdict(inputs, nodes("<axis = 1> (w0#, w2)"), {{"w0", 0, 5}}, kSideBySide),
              is_proven());

  const std::string blocked = nodes("<axis = 0, block_size = 4> (w0#, w3#)");
  EXPECT_THAT(divided_verdict(inputs, blocked, {{"w0", 0, 8}, {"w3", 0, 2}}, kSideBySide), is_proven());
  EXPECT_THAT(divided_verdict(inputs, blocked, {{"w0", 0, 7}, {"w3", 0, 2}}, kSideBySide), differs(""));
}

TEST(Pieces, JoinBiasesAndZeroPointsInStep) {
  const std::string gemm = "float[n, 8] x, float[6, 8] w0, float[6] w1, float[1] w2";
  EXPECT_THAT(divided_verdict(gemm, "y# = Gemm <transB = 1> (x, w0#, w1#)", {{"w0", 0, 2}, {"w1", 0, 2}},
                              kSideBySide),
              is_proven());
  EXPECT_THAT(divided_verdict(gemm, "y# = Gemm <transB = 1> (x, w0#, w1#)", {{"w0", 0, 2}, {"w1", 0, 1}},
                              kSideBySide),
              differs(""));
  EXPECT_THAT(divided_verdict(gemm, "y# = Gemm <transB = 1> (x, w0#, w2)", {{"w0", 0, 2}}, kSideBySide),
              is_proven());
  EXPECT_THAT(
      divided_verdict("uint8[n, 8] x, uint8[8, 6] w0, uint8[6] w1", R"(y# = MatMulInteger (x, w0#, "", w1#))",
                      {{"w0", 1, 2}, {"w1", 0, 2}}, kSideBySide),
      is_proven());
}

TEST(Pieces, JoinTheRowsOfAWeightOnTheLeft) {
  const auto with_right = [](const std::string& dims, int axis) {
    return divided_verdict(fmt::format("float[{}] x, float[4, 4, 8] w0", dims), "y# = MatMul (w0#, x)",
                           {{"w0", 1, 2}}, fmt::format("Concat <axis = {}> (y_a, y_b)", axis));
  };
  EXPECT_THAT(with_right("8, n", -2), is_proven());
  EXPECT_THAT(with_right("8", -1), is_proven());
  EXPECT_THAT(with_right("8", -2), differs("Concat node"));
}

TEST(Pieces, JoinBehindAReshapeAlongItsFirstAxis) {
  const auto model = [](const std::string& body) {
    return parse(
        R"(g (float[8, n] x, float[6, 2, 4] w0) => (y) <int64[2] s = {0, -1}, int64[2] t = {-1, 8}, int64[2] u = {-1, 4}> { )" +
        body + " }");
  };
  const std::string pieces = R"(a = Reshape (w0_a, t)  b = Reshape (w0_b, t)
    y_a = MatMul (a, x)  y_b = MatMul (b, x)  y = Concat <axis = 0> (y_a, y_b))";
  const onnx::ModelProto source = model("r = Reshape (w0, s)  y = MatMul (r, x)");
  EXPECT_THAT(verdict(source, with_pieces(model(pieces), {{"w0", 0, 2}})), is_proven());
  EXPECT_THAT(verdict(source, with_pieces(model(pieces), {{"w0", 1, 1}})), differs(""));
  EXPECT_THAT(verdict(source, with_pieces(model(edited(pieces, "w0_b, t", "w0_b, u")), {{"w0", 0, 2}})),
              differs(""));
}

TEST(Pieces, MayBeJoinedAsFloatIfTheyAreFloat16) {
  const auto of_type = [](const std::string& type) {
    return divided_verdict(fmt::format("{0}[n, 8] x, {0}[8, 6] w0", type), "y# = MatMul (x, w0#)",
                           {{"w0", 1, 2}},
                           "Cast <to = 10> (wide)  a = Cast <to = 1> (y_a)  b = Cast <to = 1> (y_b)  wide = "
                           "Concat <axis = -1> (a, b)");
  };
  EXPECT_THAT(of_type("float16"), is_proven());
  EXPECT_THAT(of_type("double"), differs("Cast node"));
}

TEST(Pieces, JoinTheChannelsOfAConvWithOneGroup) {
  const auto with_groups = [](int groups) {
    return divided_verdict(fmt::format("float[n, {}, 9, 9] x, float[8, 2, 3, 3] w0, float[8] w1", 2 * groups),
                           fmt::format("y# = Conv <group = {}> (x, w0#, w1#)", groups),
                           {{"w0", 0, 4}, {"w1", 0, 4}}, "Concat <axis = 1> (y_a, y_b)");
  };
  EXPECT_THAT(with_groups(1), is_proven());
  EXPECT_THAT(with_groups(2), differs("Concat node"));
}

TEST(Pieces, JoinTheColumnsOfAMatMulNBits) {
  const auto node = [](const std::string& suffix, int columns) {
    return fmt::format(
        "y{0} = com.microsoft.MatMulNBits <K = 32, N = {1}, bits = 4, block_size = 16> (x, w0{0}, w1{0}) ",
        suffix, columns);
  };
  const auto model = [](const std::string& body) {
    return parse("g (float[n, 32] x, uint8[6, 2, 8] w0, float[12] w1) => (y) { " + body + " }");
  };
  const onnx::ModelProto divided = model(node("_a", 2) + node("_b", 4) + "y = " + kSideBySide);
  EXPECT_THAT(verdict(model(node("", 6)), with_pieces(divided, {{"w0", 0, 2}, {"w1", 0, 4}})), is_proven());
  EXPECT_THAT(verdict(model(node("", 6)), with_pieces(divided, {{"w0", 0, 2}, {"w1", 0, 6}})), differs(""));
}

TEST(Pieces, MayBeQuantizedBeforeTheyAreJoinedIfThatLosesNothing) {
  const auto model = [](const std::string& scale, const std::string& nodes) {
    return fmt::format(
        R"(g (float[n, 1] x) => (uint8[n, 2] y) <float[1, 2] m = {{1, 2}}, float[1, 1] a = {{1}},
      float[1, 1] b = {{2}}, float s = {{{}}}, float other = {{0.75}}, uint8 z = {{3}}> {{ {}  y = QuantizeLinear (p, s, z) }})",
        scale, nodes);
  };
  const std::string whole = "h = MatMul (x, m)  p = Relu (h)";
  const std::string pieces = R"(
    h0 = MatMul (x, a)  r0 = Relu (h0)  q0 = QuantizeLinear (r0, s, z)  d0 = DequantizeLinear (q0, s, z)
    h1 = MatMul (x, b)  r1 = Relu (h1)  q1 = QuantizeLinear (r1, s, z)  d1 = DequantizeLinear (q1, s, z)
    p = Concat <axis = 1> (d0, d1))";
  const auto after = [&](const std::string& before, const std::string& text) {
    return verdict(model("0.5", whole), model("0.5", edited(pieces, before, text)));
  };

  EXPECT_THAT(verdict(model("0.5", whole), model("0.5", pieces)), is_proven());
  EXPECT_THAT(after("(r1, s, z)", "(r1, other, z)"), differs(""));
  EXPECT_THAT(after("(q1, s, z)", "(q1, other, z)"), differs(""));
  EXPECT_THAT(after("(q1, s, z)", "(q1, s)"), differs(""));
  EXPECT_THAT(after("Relu (h1)", "Identity (h1)"), differs(""));
  for (const std::string scale : {"0.0", "1e38"})
    EXPECT_THAT(verdict(model(scale, whole), model(scale, pieces)), differs("")) << scale;
}

TEST(Pieces, AreJoinedOnlyForAnOpWhoseDomainAndAttributesAreKnown) {
  const auto after_dividing = [](const std::string& op) {
    const std::string head = R"(g (float[n, 1] x) => (y)
      <float[1, 2] m = {1, 2}, float[1, 1] a = {1}, float[1, 1] b = {2}> {)";
    return verdict(
        fmt::format("{} y = {} (x, m) }}", head, op),
        fmt::format("{0} l = {1} (x, a)  r = {1} (x, b)  y = Concat <axis = -1> (l, r) }}", head, op));
  };
  EXPECT_THAT(after_dividing("Gemm <alpha = 2.0>"), is_proven());
  for (const std::string op : {"Gemm <interleaved = 1>", "com.microsoft.Gemm", "DynamicQuantizeMatMul"})
    EXPECT_THAT(after_dividing(op), differs("")) << op;
}

}  // namespace
}  // namespace onnxsplit::test
