#include "onnxsplit/inspect.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(CutList, EachFlagGivesTheCutThatIsListed) {
  const fs::path model =
      save(R"(g (float[n, 8] x, float[8, 8] w0, float[8, 8] w1) => (float[n, 8] y, float[n, 8] side) {
    a = MatMul (x, w0)  size = Shape (a)  b = Relu (x)  side = Neg (b)  c = MatMul (a, w1)  d = Add (c, b)  y = Reshape (d, size) })");
  const DimSizes workload = {{"n", 3}};
  const Inspection inspection = inspect(model, {}, {}, {.cuts = true, .workload = workload});
  const std::vector<CutSummary> cuts = inspection.cuts.value_or(std::vector<CutSummary>());
  ASSERT_THAT(cuts, SizeIs(5));
  EXPECT_EQ(inspection.flops, 2 * 2 * 3 * 64);

  for (const CutSummary& cut : cuts) {
    const Split result = split_only(model, {.cut_at = {cut.cut_at}, .dry_run = true, .workload = workload});
    Strings crossing;
    for (const Tensor& tensor : cut.crossing) crossing.push_back(describe_type(tensor) + " " + tensor.name);
    EXPECT_EQ(result.crossing(1), crossing) << cut.cut_at;
    EXPECT_EQ(cut.crossing_bytes, crossing.size() * 96);
    EXPECT_EQ(result.manifest.shards[0].weight_bytes, cut.weight_bytes);
    EXPECT_EQ(result.manifest.shards[0].flops, cut.flops);
  }
}

TEST(CutList, NamesTheLayerThatStartsAtACut) {
  const Inspection inspection = inspect(save(Stack().layers("/h", 2).text()), {}, {}, {.cuts = true});
  EXPECT_THAT(to_json(inspection),
              AllOf(HasSubstr(R"("before": "h.1")"), HasSubstr(R"("before": null)"), HasSubstr(R"("n": 1)")));
}

TEST(CutList, OnlyCountsThePlacesWhereVeryManyTensorsCross) {
  std::string nodes;
  Strings branches;
  for (int index = 0; index < 150; ++index) {
    nodes += fmt::format("a{0} = Neg (x)  b{0} = Relu (a{0})  ", index);
    branches.push_back(fmt::format("b{}", index));
  }
  const fs::path model =
      save(fmt::format("g (float[n] x) => (float[?] y) {{ {} y = Concat <axis = 0> ({}) }}", nodes,
                       fmt::join(branches, ", ")));
  const Inspection inspection = inspect(model, {}, {}, {.cuts = true});
  EXPECT_EQ(inspection.cuts->size() + inspection.cuts_left_out, 300);
  EXPECT_GE(inspection.cuts_left_out, 99);
  for (const CutSummary& cut : *inspection.cuts) EXPECT_LE(cut.crossing.size(), kMostListedTensors);
}

}  // namespace
}  // namespace onnxsplit::test
