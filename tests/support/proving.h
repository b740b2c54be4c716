#pragma once

#include <string>
#include <vector>

#include "onnxsplit/prove.h"
#include "support/models.h"

namespace onnxsplit::test {

/// "proven", or "different: " or "undecided: " and the fault.
std::string verdict_of(const ProveReport& report);

/// The verdict on two models, or on a model and a chain of shards, which are saved as split_0.onnx and so on.
std::string verdict(const onnx::ModelProto& source, const onnx::ModelProto& other);
std::string verdict(const std::string& source, const std::string& other);
std::string chain_verdict(const std::string& source, const Strings& shards, const Settings& settings = {});

/// A text with the one place where it has `before` changed.
std::string edited(std::string text, const std::string& before, const std::string& after);

inline auto is_proven() { return testing::Eq("proven"); }
inline auto differs(const std::string& why) {
  return AllOf(testing::StartsWith("different: "), HasSubstr(why));
}
inline auto is_undecided(const std::string& why) {
  return AllOf(testing::StartsWith("undecided: "), HasSubstr(why));
}

}  // namespace onnxsplit::test
