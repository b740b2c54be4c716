#pragma once

#include <vector>

#include "onnxsplit/manifest.h"
#include "prove/fault.h"

// Callers may take a model's inputs and outputs by position, and a runner follows the manifest, not the
// files.
namespace onnxsplit::proof {

/// Throws a Fault unless a single file lists its inputs and its outputs in the source's order.
void require_same_order(const Model& source, const Model& file);

/// Throws a Fault unless the manifest lists the source's inputs and outputs, and joins `files`, which are the
/// variant's shards, as their names do.
void require_true_manifest(const Model& source, const std::vector<Model>& files, const Manifest& manifest,
                           const Variant& variant);

}  // namespace onnxsplit::proof
