// Seeded mutations of real shards. Each must be caught, and its culprit named.
#include <algorithm>
#include <functional>
#include <random>

#include "support/program.h"
#include "support/proving.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Changes a shard and returns the names of which the verdict must have one, or none if it found no place.
using Mutation = std::function<Strings(onnx::GraphProto&, std::mt19937&)>;

template <class Item>
Item* pick(google::protobuf::RepeatedPtrField<Item>& items, std::mt19937& random, const auto& suits) {
  std::vector<Item*> found;
  for (Item& item : items)
    if (suits(item)) found.push_back(&item);
  return found.empty() ? nullptr : found[random() % found.size()];
}

void expect_caught(const fs::path& source, const SplitOptions& options, const Mutation& mutate) {
  const Split split = split_only(source, options);
  std::mt19937 random(7);
  int caught = 0;
  for (int round = 0; round < 8; ++round) {
    const size_t index = random() % split.manifest.shards.size();
    const fs::path file = split.folder / split.manifest.shards[index].file;
    const onnx::ModelProto original = split.proto(index);
    onnx::ModelProto mutant = original;
    const Strings culprits = mutate(*mutant.mutable_graph(), random);
    if (culprits.empty()) continue;

    save(mutant, file);
    const ProveReport report = prove(source, split.folder);
    EXPECT_EQ(report.verdict, Verdict::kDifferent) << culprits[0] << to_json(report);
    EXPECT_EQ(report.file, file.filename()) << culprits[0] << to_json(report);
    EXPECT_THAT(culprits, testing::AnyOf(Contains(report.node), Contains(report.weight))) << to_json(report);
    save(original, file);
    ++caught;
  }
  EXPECT_GE(caught, 3);
  EXPECT_THAT(verdict_of(prove(source, split.folder)), is_proven());
}

void expect_caught_in_sample(const Mutation& mutate) {
  SplitOptions options{.num_splits = 3};
  options.settings.weights = Weights::kEmbed;
  expect_caught(sample_model(), options, mutate);
}

bool is_matrix(const TensorProto& tensor) { return tensor.dims_size() == 2 && !tensor.raw_data().empty(); }

TEST(Proof, CatchesOneBitOfAWeight) {
  expect_caught_in_sample([](onnx::GraphProto& graph, std::mt19937& random) {
    TensorProto& weight = *pick(*graph.mutable_initializer(), random, is_matrix);
    char& byte = (*weight.mutable_raw_data())[random() % weight.raw_data().size()];
    byte = static_cast<char>(byte ^ (1 << (random() % 8)));
    return Strings{weight.name()};
  });
}

TEST(Proof, CatchesOneBitOfAPieceOfAWeight) {
  SplitOptions options{.num_splits = 2};
  options.settings.weights = Weights::kEmbed;
  options.settings.max_tensor_size = 1024;
  const fs::path source = save(R"(g (int64[n] ids, float[100, 8] w0, float[8, 100] w1) => (float[n, 100] y) {
    ["layers.0/Gather"] h = Gather (w0, ids)  ["layers.1/MatMul"] y = MatMul (h, w1) })");
  expect_caught(source, options, [](onnx::GraphProto& graph, std::mt19937& random) {
    TensorProto* piece = pick(*graph.mutable_initializer(), random, is_matrix);
    if (piece == nullptr) return Strings();
    (*piece->mutable_raw_data())[random() % piece->raw_data().size()] ^= 1;
    return Strings{piece->name()};
  });
}

TEST(Proof, CatchesTwoWeightsThatAreSwapped) {
  expect_caught_in_sample([](onnx::GraphProto& graph, std::mt19937& random) {
    TensorProto& one = *pick(*graph.mutable_initializer(), random, is_matrix);
    TensorProto* other = pick(*graph.mutable_initializer(), random, [&](const TensorProto& tensor) {
      return std::ranges::equal(tensor.dims(), one.dims()) && tensor.raw_data() != one.raw_data();
    });
    if (other == nullptr) return Strings();
    one.mutable_raw_data()->swap(*other->mutable_raw_data());
    return Strings{one.name(), other->name()};
  });
}

TEST(Proof, CatchesAnotherOp) {
  expect_caught_in_sample([](onnx::GraphProto& graph, std::mt19937& random) {
    onnx::NodeProto& node = *pick(*graph.mutable_node(), random, [](const onnx::NodeProto& any) {
      return !any.name().empty() &&
             (any.op_type() == "Add" || any.op_type() == "Softmax" || any.op_type() == "MatMul");
    });
    node.set_op_type(node.op_type() == "Softmax" ? "LogSoftmax" : "Sub");
    return Strings{node.name()};
  });
}

TEST(Proof, CatchesAnotherAttribute) {
  expect_caught_in_sample([](onnx::GraphProto& graph, std::mt19937& random) {
    onnx::NodeProto& node = *pick(*graph.mutable_node(), random, [](const onnx::NodeProto& any) {
      return any.op_type() == "Softmax" || any.op_type() == "Transpose";
    });
    onnx::AttributeProto& attribute = *node.mutable_attribute(0);
    if (attribute.ints().empty())
      attribute.set_i(1);
    else
      attribute.mutable_ints()->SwapElements(0, 1);
    return Strings{node.name()};
  });
}

TEST(Proof, CatchesAnotherEdge) {
  expect_caught_in_sample([](onnx::GraphProto& graph, std::mt19937& random) {
    onnx::NodeProto& node = *pick(*graph.mutable_node(), random,
                                  [](const onnx::NodeProto& any) { return any.op_type() == "MatMul"; });
    node.set_input(1, node.input(0));
    return Strings{node.name()};
  });
}

TEST(Proof, CatchesAnotherRebuiltSize) {
  const fs::path source = save(R"(g (float[n, m, 4] x) => (float[?] y) <int64[1] zero = {0}> {
    a = Relu (x)  count = Size (a)  size = Unsqueeze (count, zero)  b = Transpose (a)
    c = Tanh (b)  y = Reshape (c, size) })");
  expect_caught(source, {.cut_at = {"b"}}, [](onnx::GraphProto& graph, std::mt19937& random) {
    onnx::NodeProto* node = pick(*graph.mutable_node(), random, [](const onnx::NodeProto& any) {
      return any.op_type() == "Mul" || any.op_type() == "Constant";
    });
    if (node == nullptr) return Strings();
    if (node->op_type() == "Mul")
      node->set_op_type("Add");
    else
      node->mutable_attribute(0)->mutable_t()->mutable_raw_data()->front() ^= 1;
    return Strings{"size", "size_split1"};
  });
}

TEST(Proof, HasAnExitCodeForEachVerdictAndNamesItsConditions) {
  const fs::path folder = scratch();
  const std::string source =
      "g (float[n] x) => (float[n] y) <float a = {4}> { b = Erf (a) h = Relu (x) y = Add (h, b) }";
  save(parse(source), folder / "model.onnx");
  save(parse(edited(source, "h = Relu", "[act] h = Tanh")), folder / "changed.onnx");
  save(parse(edited(source, "b = Erf (a)", "b = Constant <value_float = 1.0> ()")), folder / "folded.onnx");

  const Outcome proven =
      shell("onnxsplit model.onnx -q -o out --cut-at h --dim n=3 && onnxsplit prove model.onnx out", folder);
  EXPECT_EQ(proven.code, 0) << proven.err;
  EXPECT_THAT(proven.out, HasSubstr("Proven: the same output for every input with n=3"));

  const Outcome different = shell("onnxsplit prove model.onnx changed.onnx --json", folder);
  EXPECT_EQ(different.code, 3);
  EXPECT_THAT(different.out, AllOf(HasSubstr(R"("ok": false)"), HasSubstr(R"("node": "act")")));

  const Outcome undecided = shell("onnxsplit prove model.onnx folded.onnx", folder);
  EXPECT_EQ(undecided.code, 1);
  EXPECT_THAT(undecided.err, HasSubstr("cannot decide"));

  for (const std::string bad :
       {"model.onnx missing.onnx", "model.onnx .", ". model.onnx", "model.onnx out/manifest.json"})
    EXPECT_EQ(shell("onnxsplit prove " + bad, folder).code, 1) << bad;
  EXPECT_EQ(shell("rm out/split_1.onnx; onnxsplit prove model.onnx out", folder).code, 1);
}

}  // namespace
}  // namespace onnxsplit::test
