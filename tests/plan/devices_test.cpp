#include <algorithm>
#include <limits>
#include <random>

#include "plan/plan.h"
#include "plan/shared_cuts.h"
#include "support/program.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

constexpr double kNoFit = std::numeric_limits<double>::infinity();

Manifest plan_only(const fs::path& model, SplitOptions options) {
  options.dry_run = true;
  return split_only(model, options).manifest;
}

double slowest_on(const std::vector<Device>& devices, const Manifest& manifest) {
  double slowest = 0;
  for (size_t i = 0; i < devices.size(); ++i) {
    const ShardSummary& shard = manifest.shards.at(i);
    if (shard.peak_bytes > devices[i].memory_bytes) return kNoFit;
    slowest = std::max(slowest, static_cast<double>(shard.flops.value_or(0)) / devices[i].speed);
  }
  return slowest;
}

uint64_t heaviest_of(const Manifest& manifest, std::optional<uint64_t> ShardSummary::* cost) {
  return (std::ranges::max(manifest.shards, {}, cost).*cost).value_or(0);
}

TEST(Devices, EqualTheBestOfAllPlansThatCutAtGives) {
  // With no layers, so that each place is allowed.
  Stack stack;
  for (const int width : {40, 3, 25, 60, 7, 31, 12}) stack.linear("", width);
  const fs::path model = save(stack.text());
  const DimSizes workload = {{"n", 20}};
  std::vector<Manifest> all;
  for (int first = 0; first < 6; ++first)
    for (int second = first + 1; second < 6; ++second)
      all.push_back(plan_only(
          model, {.cut_at = {fmt::format("t{}", first), fmt::format("t{}", second)}, .workload = workload}));

  std::mt19937 random(2);
  int fitting = 0;
  for (int round = 0; round < 30; ++round) {
    std::vector<Device> devices(3);
    for (Device& device : devices)
      device = {.memory_bytes = 5000 + (random() % 20'000), .speed = static_cast<double>(1 + (random() % 4))};
    double best = kNoFit;
    for (const Manifest& manifest : all) best = std::min(best, slowest_on(devices, manifest));
    if (best == kNoFit) continue;
    ++fitting;
    EXPECT_DOUBLE_EQ(slowest_on(devices, plan_only(model, {.devices = devices, .workload = workload})), best)
        << round;
  }
  EXPECT_GT(fitting, 10);

  for (const auto& [balance, cost] : {std::pair(Balance::kFlops, &ShardSummary::flops),
                                      std::pair(Balance::kMemory, &ShardSummary::peak_bytes)}) {
    uint64_t least = UINT64_MAX;
    for (const Manifest& manifest : all) least = std::min(least, heaviest_of(manifest, cost));
    EXPECT_EQ(
        heaviest_of(plan_only(model, {.num_splits = 3, .balance = balance, .workload = workload}), cost),
        least);
  }
}

TEST(Devices, AFasterOneTakesMoreLayersAsFarAsItsMemoryGoes) {
  const fs::path model = save(Stack().layers("/h", 10).text());
  const auto counts = [&](const char* devices) {
    return split_and_prove(model, {.devices = parse_devices(devices), .workload = {{"n", 1}}}).layer_counts();
  };
  EXPECT_THAT(counts("1MB@3,1MB,1MB"), ElementsAre(6, 2, 2));
  EXPECT_THAT(counts("5kB@3,1MB,1MB"), ElementsAre(4, 3, 3));
}

TEST(Devices, CutInsideALayerOnlyWhereNothingElseFits) {
  const fs::path model = save(Stack().layers("/h", 3, 256).text());
  const auto counts = [&](const char* devices) {
    return split_and_prove(model, {.devices = parse_devices(devices), .workload = {{"n", 1}}}).layer_counts();
  };
  EXPECT_THAT(counts("40kB,30kB"), ElementsAre(2, 1));
  EXPECT_THAT(counts("30kB,30kB"), ElementsAre(2, 2));
}

TEST(Devices, SayHowMuchIsMissingAndWhy) {
  const fs::path model = save(Stack().layers("/h", 2, 64).text());
  const auto error_with = [&](uint64_t memory) {
    return error_of([&] { plan_only(model, {.devices = {{memory}, {memory}}, .workload = {{"n", 1000}}}); });
  };
  // 4,096 bytes of weights, 32,000 of input, and two tensors of 256,000.
  EXPECT_THAT(error_with(500'000), AllOf(HasSubstr("at n=1000"), HasSubstr("(48096 bytes) more"),
                                         HasSubstr("the tensor 't"), HasSubstr("256.0 kB")));
  EXPECT_EQ(error_with(548'096), "no error");
}

TEST(Devices, AskForAWeightToBeDividedIfThatIsTheCause) {
  const Model model = load(Stack().layers("/h", 2).linear("/head/MatMul", 4000, "head.weight").text());
  ModelAnalysis analysis = analyze_model(model, {}, {});
  const Positions places = share_places(analysis, analysis);
  const auto plan_for = [&](const char* devices) {
    Scenario scenario{.builder = ShardBuilder(analysis), .places = places};
    return std::get<TooSmall>(plan_split(
        {&scenario, 1}, {.options = {.devices = parse_devices(devices), .workload = {{"n", 1}}}}, false, {}));
  };
  EXPECT_THAT(plan_for("120kB,120kB").to_divide, ElementsAre(testing::Key("head.weight")));
  EXPECT_THAT(plan_for("20kB,20kB").to_divide, IsEmpty());
  EXPECT_THAT(plan_for("20kB,20kB").obstacle, HasSubstr("the weight 'head.weight', with 128.0 kB"));
}

TEST(Devices, ShareAWeightThatNoneOfThemHolds) {
  const fs::path model = save(Stack().layers("/h", 2).linear("/head/MatMul", 4000, "head.weight").text());
  const std::vector<Device> devices = parse_devices("120kB,120kB");
  const Manifest manifest = split_and_prove(model, {.devices = devices, .workload = {{"n", 1}}}).manifest;
  EXPECT_TRUE(manifest.settings.divided.contains("head.weight"));
  EXPECT_LT(slowest_on(devices, manifest), kNoFit);
}

TEST(Devices, PartsThatAreSetApartTakeTheOuterOnes) {
  const fs::path model =
      save(Stack().linear("/embed/MatMul", 8).layers("/h", 4).linear("/head/MatMul", 8).text());
  SplitOptions options{
      .separate_embeddings = true, .separate_head = true, .devices = parse_devices("1MB,1MB@3,1MB,1MB")};
  EXPECT_THAT(split_only(model, options).layer_counts(), ElementsAre(0, 3, 1, 0));
  options.devices.back().memory_bytes = 10;
  EXPECT_THAT(split_error(model, options), HasSubstr("shard 3 needs"));
  options.devices.resize(2);
  EXPECT_THAT(split_error(model, options), HasSubstr("list 3 devices or more"));
}

TEST(Devices, AreFlagsOfTheCommand) {
  const fs::path folder = folder_of(save(Stack().layers("/h", 4).text()));
  const Outcome planned =
      shell("onnxsplit model.onnx --devices 1MB@3,2MB --workload n=7 --verify --save-inputs fed", folder);
  EXPECT_EQ(planned.code, 0) << planned.err;
  EXPECT_THAT(planned.out, HasSubstr("of the device's 2.0 MB, and 3.6 kFLOP"));
  EXPECT_THAT(contents(folder / "fed/split_0.npz"), HasSubstr("(7, 8)"));

  const Outcome malformed = shell("onnxsplit model.onnx --devices 1MB@fast", folder);
  EXPECT_EQ(malformed.code, 2);
  EXPECT_THAT(malformed.err, HasSubstr("8GB@3,2GB,2GB"));
  EXPECT_EQ(shell("onnxsplit model.onnx --devices 1MB -n 1", folder).code, 2);
}

}  // namespace
}  // namespace onnxsplit::test
