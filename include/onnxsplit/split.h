#pragma once

#include <filesystem>

#include "onnxsplit/manifest.h"

namespace onnxsplit {

enum class Balance : std::uint8_t { kLayers, kBytes, kFlops, kMemory };

/// The devices in "8GB@3,2GB,2GB" or "8GB@2TFLOPS,2GB@300GFLOPS". Throws a UsageError, which gives an
/// example, if the text is no such list.
ONNXSPLIT_API std::vector<Device> parse_devices(std::string_view text);

/// The bytes a second in "1Gbit" or "100MB". Throws a UsageError if the text is no such rate.
ONNXSPLIT_API double parse_link(std::string_view text);

/// "1.5 GFLOP"
ONNXSPLIT_API std::string describe_flops(std::uint64_t flops);

/// One --variant. Each key is a dimension or an input of the model, with the value that it is fixed to.
struct VariantOptions {
  std::string name;
  std::map<std::string, std::string> values;
};

/// The flags of `onnxsplit split`; docs/commands.md explains each.
struct SplitOptions {
  // Where to cut: at most one of these four and `devices`. With none, the model's own plan is used. With
  // `assignments`, `max_size` and `devices` are checks.
  std::optional<std::size_t> num_splits;
  std::optional<std::uint64_t> max_size;
  std::optional<std::string> assignments;  ///< a plan, or the path of a file that holds one
  std::vector<std::string> cut_at;

  Balance balance = Balance::kLayers;
  bool separate_embeddings = false;
  bool separate_head = false;
  Settings settings;

  std::filesystem::path report;
  std::filesystem::path genai_config;
  bool dry_run = false;
  unsigned jobs = 0;  ///< the most threads; 0 picks a number for this machine

  std::vector<Device> devices;
  DimSizes workload;  ///< the sizes at which costs are counted; the shards stay dynamic
  std::vector<VariantOptions> variants;

  // Another way to cut, which `num_splits` and `max_size` then limit. Each is a list, or the path of a file.
  std::vector<std::string> supported_ops;
  std::vector<std::string> unsupported_ops;

  std::vector<NamedWorkload> workloads;  ///< the plan fits each; `workload` has the sizes that they share
  std::optional<double> link;            ///< the bytes a second between devices
};

/// Cuts `model` into shards in `folder`, and returns the manifest that it wrote beside them.
ONNXSPLIT_API Manifest split(const std::filesystem::path& model, const std::filesystem::path& folder,
                             const SplitOptions& options, const Observer& observer = {});

}  // namespace onnxsplit
