#include <algorithm>
#include <limits>
#include <random>
#include <set>

#include "analysis/runtime_memory.h"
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
      device = {.memory_bytes = 20'000 + (random() % 50'000),
                .speed = static_cast<double>(1 + (random() % 4))};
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
  EXPECT_THAT(counts("12kB@3,1MB,1MB"), ElementsAre(4, 3, 3));
}

TEST(Devices, CutInsideALayerOnlyWhereNothingElseFits) {
  const fs::path model = save(Stack().layers("/h", 3, 256).text());
  const auto counts = [&](const char* devices) {
    return split_and_prove(model, {.devices = parse_devices(devices), .workload = {{"n", 1}}}).layer_counts();
  };
  EXPECT_THAT(counts("100kB,80kB"), ElementsAre(2, 1));
  EXPECT_THAT(counts("80kB,80kB"), ElementsAre(2, 2));
}

TEST(Devices, SayHowMuchIsMissingAndWhy) {
  const fs::path model = save(Stack().layers("/h", 2, 64).text());
  const auto error_with = [&](uint64_t memory) {
    return error_of([&] { plan_only(model, {.devices = {{memory}, {memory}}, .workload = {{"n", 1000}}}); });
  };
  // It has three matrices of 2,048 bytes twice and an input of 32,000, and makes 256,000 and 32,000.
  const uint64_t needed = with_session((2 * 3 * 2048) + 32'000 + in_arena(256'000 + 32'000));
  EXPECT_THAT(error_with(600'000),
              AllOf(HasSubstr("at n=1000"), HasSubstr(fmt::format("({} bytes) more", needed - 600'000)),
                    HasSubstr("the tensor 't"), HasSubstr("256.0 kB")));
  EXPECT_EQ(error_with(needed), "no error");
}

TEST(Devices, SayWhenARefusalRestsOnAGuess) {
  const fs::path model = save(R"(<ir_version: 10, opset_import: ["" : 21, "mine" : 1]>
    g (float[2, 2, 2] x) => (float[?, ?, ?] y) <float[a, b, c] q> { q = mine.Quant (x)  r = Neg (q)  y = Abs (r) })");
  EXPECT_THAT(split_error(model, {.devices = parse_devices("1MB,1MB")}),
              AllOf(HasSubstr("a guess, of 128"), HasSubstr("the Quant node that makes 'q' hides")));
}

TEST(Devices, BalancingMemoryEvensOutTheShardsBetweenHeavyEnds) {
  const fs::path model = save(Stack()
                                  .linear("/embed/MatMul", 400)
                                  .linear("/embed/MatMul_1", 8)
                                  .layers("/h", 30)
                                  .linear("/head/MatMul", 900)
                                  .text());
  EXPECT_THAT(split_only(model, {.num_splits = 8, .balance = Balance::kMemory, .workload = {{"n", 1}}})
                  .layer_counts(),
              ElementsAre(0, 5, 5, 5, 5, 5, 5, 0));
}

TEST(Devices, ABalanceHoldsWithinALimitOnSize) {
  // The table weighs as much as six layers, and has no flops.
  const fs::path model = save(
      R"(g (int64[n] x, float[96, 16] w0, float[16, 16] w1, float[16, 16] w2, float[16, 16] w3, float[16, 16] w4, float[16, 16] w5, float[16, 16] w6) => (y) {
    e = Gather (w0, x)  ["/h.0/M"] a = MatMul (e, w1)  ["/h.1/M"] b = MatMul (a, w2)  ["/h.2/M"] c = MatMul (b, w3)
    ["/h.3/M"] d = MatMul (c, w4)  ["/h.4/M"] f = MatMul (d, w5)  ["/h.5/M"] y = MatMul (f, w6) })");
  const auto counts = [&](uint64_t limit, Balance balance) {
    return split_and_prove(model, {.max_size = limit, .balance = balance, .workload = {{"n", 1}}})
        .layer_counts();
  };
  EXPECT_THAT(counts(12'000, Balance::kBytes), ElementsAre(0, 6));
  EXPECT_THAT(counts(12'000, Balance::kFlops), ElementsAre(3, 3));
  EXPECT_THAT(counts(9300, Balance::kFlops), ElementsAre(2, 4));
  EXPECT_THAT(split_only(model, {.cut_at = {"a"}, .balance = Balance::kBytes}).warnings,
              Contains(HasSubstr("--balance has no effect")));
}

TEST(Devices, OverALinkEqualTheBestOfAllPlans) {
  Stack stack;
  for (const int width : {40, 3, 25, 60, 7, 31, 12}) stack.linear("", width);
  const fs::path model = save(stack.text());
  const auto slowest = [&](const SplitOptions& options) {
    return std::ranges::max(plan_only(model, options).shards, {}, &ShardSummary::seconds).seconds.value_or(0);
  };

  std::set<double> optima;
  for (const double link : {1e2, 1e4, 1e5, 1e8}) {
    SplitOptions options{.devices = parse_devices("1MB@100kFLOPS,1MB@1MFLOPS,1MB@300kFLOPS"),
                         .workload = {{"n", 20}},
                         .link = link};
    const double found = slowest(options);
    double best = kNoFit;
    for (int first = 1; first < 7; ++first) {
      for (int second = first + 1; second < 7; ++second) {
        options.assignments =
            fmt::format(R"({{"split_assignments": {{}}, "shard_starts": {{"t0": 0, "t{}": 1, "t{}": 2}}}})",
                        first, second);
        best = std::min(best, slowest(options));
      }
    }
    EXPECT_DOUBLE_EQ(found, best) << link;
    optima.insert(found);
  }
  EXPECT_GE(optima.size(), 3);
}

TEST(Devices, AShardsTimeHasWhatItReceives) {
  const Manifest manifest =
      plan_only(save(Stack().linear("", 3).linear("", 8).op("", "Add", "x").text()),
                {.devices = parse_devices("1MB@48FLOPS,1MB@24FLOPS"), .workload = {{"n", 1}}, .link = 4});
  EXPECT_EQ(manifest.shards[0].seconds, 1);
  EXPECT_EQ(manifest.shards[1].seconds,
            2 + 3 + 8);  // its flops, the tensor that crosses, and the model's input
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
  const std::vector<Device> devices = parse_devices("250kB,250kB");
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
