#include "support/proving.h"

#include <stdexcept>

#include "prove/proof.h"

namespace onnxsplit::test {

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
  std::vector<fs::path> files;
  for (const std::string& shard : shards)
    files.push_back(save(parse(shard), scratch(fmt::format("split_{}.onnx", files.size()))));
  return verdict_of(prove_chain(save(source), files, settings, {}));
}

std::string edited(std::string text, const std::string& before, const std::string& after) {
  const size_t place = text.find(before);
  if (place == std::string::npos || place != text.rfind(before))
    throw std::logic_error("the text does not have '" + before + "' exactly once");
  return text.replace(place, before.size(), after);
}

}  // namespace onnxsplit::test
