// What the tests parse beside the library's own headers. The build compiles it once.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <onnx/defs/schema.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "../cmake/precompiled.h"
