#include "cut/declared_dims.h"
#include "onnxsplit/prove.h"
#include "support/merging.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

std::set<std::string> axis_names(const fs::path& model) {
  onnx::ModelProto proto = read_proto(model);
  return dim_params_in(proto);
}

/// Has inner tensors whose buffers a runtime would hand on to another tower.
std::string tower_nodes(const std::string& name) {
  return fmt::format("{0}1 = Neg ({0})  {0}2 = Softmax ({0}1)  {0}3 = Softmax ({0}2)  y{0} = Softmax ({0}3) ",
                     name);
}

TEST(MergeSymbols, TwoModelsThatUseOneNameMayHaveTwoSizes) {
  const std::string both = "g (float[m, 8] a, float[n, 8] b) => (float[m, 8] ya, float[n, 8] yb) {" +
                           tower_nodes("a") + tower_nodes("b") + "}";
  for (const auto& [name, second] : std::map<std::string, std::string>{{"batch", "batch_1"},
                                                                       {"batch size", "batch size_1"},
                                                                       {"2*n + 1", "2*n_1 + 1"},
                                                                       {"dynamic", "?"},
                                                                       {"None", "?"}}) {
    const auto tower = [&](const std::string& input) {
      onnx::ModelProto model = parse(
          fmt::format("g (float[n, 8] {0}) => (float[n, 8] y{0}) {{ {1} }}", input, tower_nodes(input)));
      edit_dims(model, [&](DeclaredDim& dim) {
        if (dim.has_dim_param()) dim.set_dim_param(name);
      });
      return save(model);
    };
    const Merged merged = merge_valid({tower("a"), tower("b")});
    EXPECT_THAT(merged.inputs, ElementsAre("float[" + (second == "?" ? second : name) + ", 8] a",
                                           "float[" + second + ", 8] b"));
    merged.expect_like(both, {{"m", 3}, {"n", 5}});
  }
}

TEST(MergeSymbols, AJoinedAxisGetsItsTrueSizeWhateverTheGiverCallsIt) {
  const fs::path taker = save(R"(g (float[b, n] x) => (float[b, n] y) <float[b, n] p, float[b, n] q> {
    p = Softmax (x)  q = Softmax (p)  y = Softmax (q) })");
  for (const char* declared : {"b, n", "b, twice", "?, ?"}) {
    const fs::path doubler =
        save(fmt::format("g (float[b, n] image) => (float[{}] x) {{ r = Softmax (image)  s = Softmax (r)  x "
                         "= Concat <axis = 1> (s, s) }}",
                         declared));
    const Merged merged = merge_valid({doubler, taker});
    EXPECT_THAT(merged.outputs, ElementsAre("float[b, 2*n] y"));
    merged.expect_like(R"(g (float[b, n] image) => (float[b, ?] y) { r = Softmax (image)  s = Softmax (r)
      x = Concat <axis = 1> (s, s)  p = Softmax (x)  q = Softmax (p)  y = Softmax (q) })");
  }
}

TEST(MergeSymbols, JoinsDecideOnlyTheNamesThatNoOtherInputHas) {
  const Merged merged = merge_valid(
      {save("g (float[seq] x, float[past] old) => (float[seq] h, float[?] all) { h = Neg (x)  all = Concat "
            "<axis = 0> (old, x) }"),
       save(
           R"(g (float[s] h, float["p + s"] all, float[p] more, float[seq] own) => (float["p + s"] y, float[seq] z) {
         c = Concat <axis = 0> (more, h)  y = Add (c, all)  z = Neg (own) })")});
  EXPECT_THAT(merged.inputs,
              ElementsAre("float[seq] x", "float[past] old", "float[p] more", "float[seq_1] own"));
  EXPECT_THAT(merged.outputs, ElementsAre("float[p + seq] y", "float[seq_1] z"));
}

TEST(MergeSymbols, JoinsThatDisagreeDecideNothing) {
  const Merged merged = merge_valid(
      {save("g (float[n] a, float[m] b) => (float[n] p, float[m] q) { p = Neg (a)  q = Abs (b) }"),
       save("g (float[n] p, float[n] q) => (float[n] y) { y = Add (p, q) }")});
  EXPECT_THAT(merged.outputs, ElementsAre("float[n_1] y"));
}

TEST(MergeSymbols, AFixedSizeReachesOnlyWhatSurelyHasIt) {
  const fs::path fixed = save("g (float[4] x) => (float[4] h) { h = Neg (x) }");
  const Merged merged = merge_valid({fixed, save(R"(g (float[n] h) => (float[n] y, float[n] twice) {
    y = Abs (h)  twice = Concat <axis = 0> (h, h) })")});
  EXPECT_THAT(merged.outputs, ElementsAre("float[4] y", "float[n] twice"));

  const fs::path adder = save("g (float[n] h, float[n] bias) => (float[n] y) { y = Add (h, bias) }");
  EXPECT_THAT(merge_valid({fixed, adder}).inputs, ElementsAre("float[4] x", "float[n] bias"));
}

TEST(MergeSymbols, NamesInSubgraphsFunctionsAndSequencesAreKeptApartToo) {
  const fs::path first =
      save("g (float[n] a, float[k] b) => (float[n] ya, float[k] yb) { ya = Neg (a)  yb = Neg (b) }");
  const fs::path second = save(R"(<ir_version: 10, opset_import: ["" : 21, "f" : 1]>
    g (float[n] x, bool c) => (seq(float[n]) list, float[n] y) { list = SequenceConstruct (x)  y = f.Pick (x, c) }
    <domain: "f", opset_import: ["" : 21]> Pick (v, c) => (r) {
      r = If (c) <then_branch = t () => (float[k] p) { p = Abs (v) }, else_branch = e () => (float[k] q) { q = Sin (v) }> })");
  const Merged merged = merge_valid({first, second});

  onnx::ModelProto later = read_proto(merged.path);
  later.mutable_graph()->mutable_input()->DeleteSubrange(0, 2);
  later.mutable_graph()->mutable_output()->DeleteSubrange(0, 2);
  EXPECT_THAT(dim_params_in(later), ElementsAre("n_1"));
}

TEST(MergeSymbols, ShardsKeepTheNamesOfTheirSource) {
  const fs::path model =
      save(R"(g (float[n] x, float[m] z, float[m] v) => (float[m] p, float[n] y, float[m] q) {
    a = Neg (x)  p = Abs (z)  y = Sin (a)  q = Cos (v) })");
  const Split shards = split_only(model, {.cut_at = {"a,p"}});
  const std::vector<fs::path> files = {shards.folder / "split_0.onnx", shards.folder / "split_1.onnx"};
  EXPECT_THAT(axis_names(merge_valid(files).path), ElementsAre("m", "n"));

  const Merged merged = merge_valid({shards.folder});
  EXPECT_THAT(axis_names(merged.path), ElementsAre("m", "n"));
  EXPECT_TRUE(prove(model, merged.path).ok);
}

TEST(MergeSymbols, NamesThatAToolHasAddedToEachShardAreKeptApart) {
  const Split shards = split_only(
      save(R"(g (float[n] x) => (float[n] y) { a = Neg (x)  b = Abs (a)  c = Sin (b)  y = Cos (c) })"),
      {.cut_at = {"b"}});
  for (const size_t index : {0, 1}) {
    onnx::ModelProto edited = shards.proto(index);
    onnx::ValueInfoProto& info = *edited.mutable_graph()->add_value_info() = edited.graph().input(0);
    info.set_name(index == 0 ? "a" : "c");
    edit_dims(*info.mutable_type(), [](DeclaredDim& dim) { dim.set_dim_param("unk__0"); });
    save(edited, shards.folder / shards.manifest.shards[index].file);
  }
  EXPECT_THAT(axis_names(merge_valid({shards.folder}).path), ElementsAre("n", "unk__0", "unk__0_1"));
}

TEST(MergeSymbols, AnInputThatTheCallerFeedsKeepsASizeOfItsOwn) {
  const std::string towers = tower_nodes("h") + tower_nodes("z");
  const Merged merged = merge_valid(
      {save("g (float[n, 8] x) => (float[n, 8] h) { h = Neg (x) }"),
       save("g (float[b, 8] h, float[b, 8] z) => (float[?, 8] yh, float[?, 8] yz) {" + towers + "}")});
  EXPECT_THAT(merged.inputs, ElementsAre("float[n, 8] x", "float[b, 8] z"));
  merged.expect_like(
      "g (float[n, 8] x, float[m, 8] z) => (float[n, 8] yh, float[m, 8] yz) { h = Neg (x) " + towers + "}",
      {{"n", 2}, {"m", 5}});
}

TEST(MergeSymbols, AFalseNameInsideAModelDoesNotCrossAJoin) {
  const std::string first = "a = Neg (x)  c = Concat <axis = 0> (a, a)  h = Identity (c) ";
  const std::string towers = tower_nodes("x") + tower_nodes("h");
  const Merged merged = merge_valid(
      {save("g (float[n, 8] x) => (float[?, 8] h) <float[n, 8] c> {" + first + "}"),
       save("g (float[p, 8] x, float[q, 8] h) => (float[?, 8] yx, float[?, 8] yh) {" + towers + "}")});
  merged.expect_like("g (float[n, 8] x) => (float[n, 8] yx, float[?, 8] yh) {" + first + towers + "}",
                     {{"n", 2}});
}

TEST(MergeSymbols, ADecoderMayGiveTheNameThatItsEncoderTakes) {
  const Merged merged = merge_valid({save("g (float[n] x) => (float[n] h) { h = Neg (x) }"),
                                     save("g (float[n] h) => (float[n] x) { x = Abs (h) }")});
  EXPECT_THAT(merged.outputs, ElementsAre("float[n] x_1"));
  EXPECT_THAT(merged.warnings, ElementsAre(HasSubstr("is named 'x_1'")));
}

TEST(MergeSymbols, ABranchThatAComputedSizeRulesOutDoesNotStopTheLoading) {
  const std::string constants = "<int64[2] form = {2, 4}, int64[1] one = {1}, int64[1] zero = {0}>";
  const std::string second = R"(n = Shape <end = 1> (h)  c = Equal (n, one)
    y = If (c) <then_branch = a () => (float[?, ?] p) { s = Squeeze (h, zero)  p = Unsqueeze (s, zero) },
                else_branch = b () => (float[?, ?] q) { q = Neg (h) }>)";
  const Merged merged =
      merge_valid({save("g (float[8] x) => (float[2, 4] h) " + constants + "{ h = Reshape (x, form) }"),
                   save("g (float[b, 4] h) => (float[?, ?] y) " + constants + "{" + second + "}")});
  merged.expect_like("g (float[8] x) => (float[2, 4] y) " + constants +
                     "{ h = Reshape (x, form)  y = Neg (h) }");
}

}  // namespace
}  // namespace onnxsplit::test
