#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include "verify/provider.h"

// ONNX Runtime's library and its providers, which a process loads once.
namespace onnxsplit {

Ort::Env& runtime_environment();

/// Throws an Error if the runtime lacks the provider, or refuses its options.
void add_provider(const Provider& provider, Ort::SessionOptions& options);

std::string on_one_line(const Ort::Exception& error);

}  // namespace onnxsplit
