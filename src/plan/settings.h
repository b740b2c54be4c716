#pragma once

#include <nlohmann/json_fwd.hpp>

#include "onnxsplit/manifest.h"

namespace onnxsplit {

// Settings and limits as a manifest records them.
nlohmann::ordered_json settings_to_json(const Settings& settings);
Settings settings_from_json(const nlohmann::json& object);
nlohmann::ordered_json limits_to_json(const Limits& limits);
Limits limits_from_json(const nlohmann::json& object);

/// `settings`, with what they leave open taken from `recorded`.
Settings completed_by(Settings settings, const Settings& recorded);

}  // namespace onnxsplit
