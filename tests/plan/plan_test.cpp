#include <random>

#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

/// Layers of random ops on random earlier tensors, with shared weights, shape arithmetic and unnamed nodes.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed), layers_(2 + pick(4)) {}

  size_t pick(size_t count) { return random_() % count; }
  [[nodiscard]] size_t layers() const { return layers_; }

  onnx::ModelProto make() {
    add("Relu (x)", "");
    for (size_t layer = 0; layer < layers_; ++layer) {
      for (size_t extra = pick(4); extra > 0; --extra)
        add(random_op(), pick(3) == 0 ? "" : fmt::format("/h.{}/Op{}", layer, tensors_.size()));
      add(fmt::format("MatMul ({}, w{})", tensors_.back(), pick(3)), fmt::format("/h.{}/MatMul", layer));
    }
    const std::string early = tensors_[1 + pick(tensors_.size() - 1)];
    add(random_op(), "");
    onnx::ModelProto model =
        parse(fmt::format("g (float[n, 4] x, float[4, 4] w0, float[4, 4] w1, float[4, 4] w2) => (float[n, 4] "
                          "{}, float[n, 4] {}) <float s = {{0.05}}> {{ {} }}",
                          tensors_.back(), early, nodes_));
    if (pick(3) == 0)
      std::shuffle(model.mutable_graph()->mutable_node()->begin(),
                   model.mutable_graph()->mutable_node()->end(), random_);
    return model;
  }

 private:
  std::string random_op() {
    const std::string last = tensors_.back();
    const std::string any = tensors_[pick(tensors_.size())];
    const std::string helper = fmt::format("u{}", tensors_.size());
    const auto forms = std::to_array<std::array<std::string, 2>>(
        {{"", fmt::format("Tanh ({})", last)},
         {"", fmt::format("Add ({}, {})", last, any)},
         {fmt::format("Shape ({})", any), fmt::format("Reshape ({}, {})", last, helper)},
         {"Transpose (w0)", fmt::format("MatMul ({}, {})", last, helper)},
         {fmt::format("QuantizeLinear ({}, s)", last), fmt::format("DequantizeLinear ({}, s)", helper)}});
    const auto& [first, second] = forms[pick(forms.size())];
    if (!first.empty()) nodes_ += fmt::format("{} = {}\n", helper, first);
    return second;
  }

  void add(const std::string& op, const std::string& name) {
    tensors_.push_back(fmt::format("t{}", tensors_.size()));
    nodes_ += fmt::format("{} {} = {}\n", name.empty() ? "" : "[\"" + name + "\"]", tensors_.back(), op);
  }

  std::mt19937 random_;
  size_t layers_;
  Strings tensors_ = {"x"};
  std::string nodes_;
};

TEST(Plan, AnyCountGivesShardsThatEqualARandomGraph) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph graph(seed);
    const fs::path model = save(graph.make());
    const size_t count = 1 + graph.pick(graph.layers() + 1);
    const Balance balance = seed % 2 == 0 ? Balance::kLayers : Balance::kBytes;
    EXPECT_THAT(split_and_prove(model, {.num_splits = count, .balance = balance}).manifest.shards,
                SizeIs(count));
  }
}

TEST(Plan, AnyValidAssignmentsGiveShardsThatEqualARandomGraph) {
  for (unsigned seed = 100; seed < 160; ++seed) {
    RandomGraph graph(seed);
    const fs::path model = save(graph.make());
    std::string plan = "h.0=0";
    size_t shard = 0;
    for (size_t layer = 1; layer < graph.layers(); ++layer)
      if (graph.pick(4) > 0)
        plan += fmt::format(";h.{}{}={}", layer, graph.pick(2) == 0 ? ".MatMul" : "", shard += graph.pick(2));
    SCOPED_TRACE(fmt::format("seed {}, {}", seed, plan));
    EXPECT_THAT(split_and_prove(model, {.assignments = plan}).manifest.shards, SizeIs(shard + 1));
  }
}

}  // namespace
}  // namespace onnxsplit::test
