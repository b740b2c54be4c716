#include "support/proving.h"

#include <stdexcept>

#include "prove/proof.h"
#include "shapes/type.h"

namespace onnxsplit::test {
namespace {

/// Lists a shard as a true manifest does.
void add_summary(const Model& shard, const Graph& source, std::vector<ShardSummary>& shards) {
  ShardSummary summary{.file = shard.path().filename().string()};
  for (const onnx::ValueInfoProto& info : shard.proto->graph().input()) {
    ShardInput& input = summary.inputs.emplace_back(describe_tensor(info.name(), info.type()));
    ShardOutput* given = nullptr;
    for (size_t index = 0; index < shards.size(); ++index) {
      for (ShardOutput& output : shards[index].outputs) {
        if (output.name != input.name) continue;
        input.from = index;
        given = &output;
      }
    }
    if (given != nullptr) given->to.push_back(shards.size());
  }

  for (const onnx::ValueInfoProto& info : shard.proto->graph().output()) {
    const ValueId id = source.find(info.name());
    summary.outputs.emplace_back(describe_tensor(info.name(), info.type())).model_output =
        id != kNone && source.values[id].output != nullptr;
  }
  shards.push_back(std::move(summary));
}

}  // namespace

std::string verdict_of(const ProveReport& report) {
  EXPECT_EQ(report.ok, report.verdict == Verdict::kProven);
  if (report.ok) return "proven";
  return (report.verdict == Verdict::kDifferent ? "different: " : "undecided: ") + report.fault;
}

std::string verdict(const onnx::ModelProto& source, const onnx::ModelProto& other) {
  return verdict_of(prove(save(source), save(other, scratch("other.onnx"))));
}

std::string verdict(const std::string& source, const std::string& other) {
  return verdict(parse(source), parse(other));
}

std::string chain_verdict(const std::string& source, const Strings& shards, const Settings& settings) {
  const fs::path whole = save(source);
  const fs::path folder = scratch();
  Variant variant{.settings = settings};
  for (const std::string& shard : shards) {
    const std::string file = fmt::format("split_{}.onnx", variant.shards.size());
    add_summary(load_model(save(parse(shard), folder / file)), load_model(whole).graph, variant.shards);
  }
  return verdict_of(prove_shards(load_model(whole), folder, {}, variant, {}));
}

std::string edited(std::string text, const std::string& before, const std::string& after) {
  const size_t place = text.find(before);
  if (place == std::string::npos || place != text.rfind(before))
    throw std::logic_error("the text does not have '" + before + "' exactly once");
  return text.replace(place, before.size(), after);
}

}  // namespace onnxsplit::test
