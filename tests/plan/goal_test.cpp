#include "analysis/workload.h"
#include "manifest/manifest.h"
#include "support/program.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

DimSizes prompt() { return {{"sequence_length", 16}, {"past_sequence_length", 0}}; }
DimSizes token() { return {{"sequence_length", 1}, {"past_sequence_length", 500}}; }

TEST(Goal, AStoredPlanKeepsItsLimitOnSize) {
  const std::string plan =
      to_json(split_only(save(Stack().layers("/h", 4).text()), {.max_size = 3000}).manifest);
  const fs::path wider = save(Stack().layers("/h", 3).layer("/h.3", 32).text());
  EXPECT_THAT(split_error(wider, {.assignments = plan}),
              AllOf(HasSubstr("split_1.onnx would take"), HasSubstr("limit of 3000")));
  EXPECT_EQ(split_only(wider, {.max_size = 4000, .assignments = plan}).manifest.limits.max_size, 4000);
  EXPECT_THAT(split_error(wider, {.max_size = 3000, .assignments = "h=0"}),
              HasSubstr("split_0.onnx would take"));
}

TEST(Goal, AStoredPlanKeepsItsDevicesAndItsWorkloads) {
  const Split first =
      split_and_prove(sample_model(), {.devices = parse_devices("1MB@1GFLOPS,2MB@3GFLOPS"),
                                       .workloads = {{"prompt", prompt()}, {"few", {{"sequence_length", 2}}}},
                                       .link = 1e7});
  const std::string plan = to_json(first.manifest);
  EXPECT_EQ(to_json(read_manifest(first.folder)), plan);

  Manifest again = split_only(sample_model(), {.assignments = plan}).manifest;
  again.found_by = first.manifest.found_by;
  EXPECT_EQ(to_json(again), plan);

  EXPECT_THAT(
      split_error(sample_model(), {.assignments = plan, .workload = {{"past_sequence_length", 5000}}}),
      HasSubstr("does not fit its devices: shard"));
  EXPECT_THAT(split_error(sample_model(), {.assignments = plan, .devices = parse_devices("1GB")}),
              HasSubstr("has 2 shards, but there is 1 device"));
  EXPECT_EQ(split_only(sample_model(), {.assignments = plan, .settings = {.dims = {{"sequence_length", 3}}}})
                .manifest.workload.value_or(DimSizes())
                .at("sequence_length"),
            3);
}

TEST(Goal, AStoredWorkloadHoldsWhereItIsNotChanged) {
  const auto decoder = [](const std::string& tokens) {
    return save("g (int64[b, " + tokens +
                "] ids, int64[b, total] mask, float[b, 2, old, 4] past) => (y) { y = Neg (past) }");
  };
  const auto repeated = [&](const std::string& tokens, SplitOptions options) {
    options.assignments = to_json(
        split_only(decoder("new"), {.num_splits = 1, .workload = {{"new", 2000}, {"old", 7}}}).manifest);
    return describe_sizes(split_only(decoder(tokens), options).manifest.workload.value_or(DimSizes()));
  };
  EXPECT_EQ(repeated("new", {}), "b=1,new=2000,old=7,total=2007");
  EXPECT_EQ(repeated("new", {.workload = {{"b", 2}}}), "b=2,new=2000,old=7,total=2007");
  EXPECT_EQ(repeated("new", {.workload = {{"new", 1}}}), "b=1,new=1,old=7,total=8");
  EXPECT_THAT(error_of([&] { repeated("length", {.devices = parse_devices("1MB")}); }),
              HasSubstr("has 'new', which this model lacks"));
}

TEST(Goal, APlanFitsEachWorkloadAndIsFastestForTheFirst) {
  const std::vector<Device> devices = parse_devices("1.2MB@9,10MB");
  const Split for_prompt = split_only(sample_model(), {.devices = devices, .workload = prompt()});
  const Split for_both =
      split_and_prove(sample_model(), {.devices = devices,
                                       .workload = {{"batch_size", 1}},
                                       .workloads = {{"prompt", prompt()}, {"token", token()}}});
  EXPECT_LT(for_both.layer_counts()[0], for_prompt.layer_counts()[0]);
  EXPECT_EQ(for_both.manifest.workload, for_prompt.manifest.workload);
  EXPECT_THAT(for_both.warnings, IsEmpty());

  const auto alone = [&](const DimSizes& sizes) {
    return split_only(sample_model(), {.assignments = to_json(for_both.manifest), .workload = sizes})
        .manifest.shards[0];
  };
  EXPECT_EQ(for_both.manifest.shards[0].flops, alone(prompt()).flops);
  EXPECT_EQ(for_both.manifest.shards[0].peak_bytes, alone(token()).peak_bytes);
  EXPECT_THAT(split_error(sample_model(), {.devices = parse_devices("1MB,1MB"),
                                           .workloads = {{"prompt", prompt()}, {"token", token()}}}),
              HasSubstr(" at token:"));
}

TEST(Goal, AColonInADimensionNamesNoWorkload) {
  const fs::path folder = folder_of(save(R"(g (float["in:0", m] x) => (y) { y = Neg (x) })"));
  const auto run = [&](const char* flags) {
    return shell(fmt::format("onnxsplit model.onnx -n 1 --dry-run {}", flags), folder);
  };
  EXPECT_THAT(run("--json --workload in:0=7,m=2").out,
              AllOf(HasSubstr(R"("in:0": 7)"), Not(HasSubstr("workloads"))));
  EXPECT_THAT(run("--json --workload a:in:0=7 --workload m=2").out, HasSubstr(R"("a": {)"));
  EXPECT_THAT(run("--workload a:m=1 --workload a:m=2").err, HasSubstr("two workloads are named 'a'"));
  EXPECT_THAT(run("-q").out, HasSubstr("Would write 1 shard"));
}

TEST(Goal, APlanFollowsRenumberedWeights) {
  const auto exported = [](int first) {
    onnx::ModelProto model =
        parse(Stack().layers("/h", 2).linear("", 64).linear("/head/MatMul", 2000).text());
    for (onnx::TensorProto& weight : *model.mutable_graph()->mutable_initializer()) {
      const std::string name = fmt::format("onnx::MatMul_{}", first++);
      for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node())
        std::ranges::replace(*node.mutable_input(), weight.name(), name);
      weight.set_name(name);
    }
    return save(model);
  };
  const Split before = split_only(exported(94), {.max_size = 300'000});
  ASSERT_THAT(before.manifest.settings.divided, ElementsAre(testing::Key("onnx::MatMul_99")));

  // The old name is gone, or it is now that of another weight.
  for (const int first : {10, 95}) {
    const Split after = split_and_prove(exported(first), {.assignments = to_json(before.manifest)});
    EXPECT_EQ(after.manifest.shard_starts, before.manifest.shard_starts);
    EXPECT_THAT(after.manifest.settings.divided,
                ElementsAre(testing::Key(fmt::format("onnx::MatMul_{}", first + 5))));
  }
}

}  // namespace
}  // namespace onnxsplit::test
