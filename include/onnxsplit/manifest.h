#pragma once

#include <filesystem>
#include <utility>

#include "onnxsplit/common.h"

namespace onnxsplit {

enum class Weights : std::uint8_t { kAuto, kExternal, kEmbed, kReference, kShared };

/// Names with the shard that each goes to, in running order.
using ShardIndexes = std::vector<std::pair<std::string, std::size_t>>;

/// The options that shape the shards, wherever the cuts fall. A manifest records them.
struct Settings {
  std::vector<std::string> blocks;
  std::map<std::string, std::string> fixed_inputs;
  DimSizes dims;
  std::optional<Weights> weights;
  std::optional<std::uint64_t> max_tensor_size;
  std::optional<std::uint64_t> max_file_size;
  /// The weights that were divided to fit a limit, each with the most bytes that a piece may have.
  std::map<std::string, std::uint64_t> divided;
  bool recompute = false;
  /// Calls are replaced by their functions' nodes. It is set by itself where they hold most of the model.
  bool inline_functions = false;
  /// The shards take past_seq_len and total_seq_len in place of the mask, as in a static GenAI pipeline.
  bool length_inputs = false;
  bool fix_defaults = false;
};

struct ShardInput : Tensor {
  std::optional<std::size_t> from;  ///< absent for an input of the model
  bool only_measured = false;       ///< the shard reads nothing but its shape
};

struct ShardOutput : Tensor {
  std::vector<std::size_t> to;
  bool model_output = false;
};

struct ShardSummary {
  std::string file;
  std::vector<std::string> data_files;
  std::vector<std::string> layers;
  std::size_t nodes = 0;
  std::uint64_t weight_bytes = 0;
  std::uint64_t file_bytes = 0;
  std::vector<ShardInput> inputs;
  std::vector<ShardOutput> outputs;
  // At the manifest's workload, if it has one.
  std::optional<std::uint64_t> flops;
  std::optional<std::uint64_t> peak_bytes;

  OpCounts ops;                   ///< empty in an older manifest
  std::optional<bool> on_device;  ///< only with a list of ops; false for the host's
  std::optional<double> seconds;  ///< only for a device with an absolute speed
};

/// One set of shards, of several that have the same cuts and the same data files.
struct Variant {
  std::string name;
  Settings settings;
  std::vector<ShardSummary> shards;
};

struct Device {
  std::uint64_t memory_bytes = 0;
  double speed = 1;
  bool is_absolute = false;  ///< the speed is in flops a second, and not against the other devices
};

struct NamedWorkload {
  std::string name;
  DimSizes sizes;
};

/// What the shards were planned to keep to, as far as it was given.
struct Limits {
  std::vector<std::string> supported_ops;
  std::vector<std::string> unsupported_ops;
  std::optional<std::uint64_t> max_size;
  std::vector<Device> devices;
  std::optional<double> link;  ///< bytes a second
};

/// What keeps work off a device that has a list of ops.
struct OffDevice {
  std::string cause;              ///< an op type, a name from the list, or open sizes
  std::uint64_t flops = 0;        ///< that cannot move to the device while it is there
  std::size_t nodes_between = 0;  ///< that it puts on the host between two of the device's shards
};

/// What manifest.json holds; docs/manifest.md explains each key.
struct Manifest {
  std::string source;
  std::string found_by;
  std::vector<Block> blocks;
  ShardIndexes split_assignments;
  ShardIndexes shard_starts;
  Settings settings;
  std::vector<ShardSummary> shards;
  std::vector<std::string> extra_files;
  // The model's own, in its order, even those that no shard reads. An older manifest may have none.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::optional<DimSizes> workload;
  std::vector<Variant> variants;  ///< if there are any, the keys above describe the first
  /// The inputs with a default that no shard holds, each with its serialized TensorProto unless that is
  /// large.
  std::map<std::string, std::optional<std::string>> unread_defaults;
  Limits limits;
  std::vector<OffDevice> off_device;     ///< the worst first
  std::vector<NamedWorkload> workloads;  ///< `workload` is the first
  DimSizes implied_sizes;  ///< of the dimensions that have a name, although the model allows just one size
};

/// For a split by a list of ops: a line on the device's share of the flops, and one for each of the worst
/// causes.
ONNXSPLIT_API std::vector<std::string> describe_offload(const Manifest& manifest);

/// Throws a FileError if the folder has none, and a ModelError if it is not one of ours.
ONNXSPLIT_API Manifest read_manifest(const std::filesystem::path& folder);

ONNXSPLIT_API std::string to_json(const Manifest& manifest);

}  // namespace onnxsplit
