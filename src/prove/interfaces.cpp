#include "prove/interfaces.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "base/messages.h"
#include "shapes/type.h"

namespace onnxsplit::proof {
namespace {

std::vector<Tensor> inputs_of(const Model& model) {
  std::vector<Tensor> inputs;
  for (const ValueId id : model.graph.inputs)
    if (model.is_input(id))
      inputs.push_back(describe_tensor(model.graph.name(id), model.graph.values[id].input->type()));
  return inputs;
}

std::vector<Tensor> outputs_of(const Model& model) {
  std::vector<Tensor> outputs;
  for (const onnx::ValueInfoProto& info : model.proto->graph().output())
    outputs.push_back(describe_tensor(info.name(), info.type()));
  return outputs;
}

template <class Listed>
std::vector<std::string> names_in(const std::vector<Listed>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const Tensor& tensor : tensors) names.push_back(tensor.name);
  return names;
}

/// `ours` may lack some of the source's inputs, but none of its outputs.
void require_order(const Origin& place, std::string_view lister, std::string_view kind,
                   const std::vector<std::string>& ours, std::vector<std::string> theirs) {
  const std::set<std::string> listed(ours.begin(), ours.end());
  if (kind == "inputs")
    std::erase_if(theirs, [&](const std::string& name) { return !listed.contains(name); });
  if (ours == theirs) return;

  const auto [our_name, their_name] = std::ranges::mismatch(ours, theirs);
  const auto quoted = [](auto name, auto end) {
    return name == end ? "no more" : fmt::format("'{}'", *name);
  };
  throw Fault(
      Verdict::kDifferent, place,
      fmt::format("{} lists other {} than the source, or in another order: it has {} where the source has {}",
                  lister, kind, quoted(our_name, ours.end()), quoted(their_name, theirs.end())));
}

/// The inputs that the source has too. Up to IR 3 it lists weights, which are none.
std::vector<std::string> shared_inputs(const Model& source, const std::vector<Tensor>& inputs) {
  std::vector<std::string> names = names_in(inputs);
  std::erase_if(names, [&](const std::string& name) {
    const ValueId id = source.graph.find(name);
    return id == kNone || !source.is_input(id);
  });
  return names;
}

void require_types(std::string_view kind, const std::vector<Tensor>& listed,
                   const std::vector<Tensor>& actual) {
  std::map<std::string_view, std::string_view> types;
  for (const Tensor& tensor : actual) types[tensor.name] = tensor.type;
  for (const Tensor& tensor : listed)
    if (const std::string_view type = types[tensor.name]; !type.empty() && type != tensor.type)
      throw Fault(Verdict::kDifferent, {},
                  fmt::format("the manifest is wrong: the {} '{}' is {}, not {}", kind, tensor.name, type,
                              tensor.type));
}

void require_read_inputs(const Manifest& manifest, const Variant& variant) {
  const std::vector<std::string> names = names_in(manifest.inputs);
  const std::set<std::string_view> listed(names.begin(), names.end());
  for (const ShardSummary& shard : variant.shards)
    for (const ShardInput& input : shard.inputs)
      if (!input.from && !listed.contains(input.name))
        throw Fault(
            Verdict::kDifferent, {},
            fmt::format("the manifest does not list the input '{}', which {} takes", input.name, shard.file));
}

class ManifestCheck {
 public:
  ManifestCheck(const Model& source, const std::vector<Model>& files, const std::vector<ShardSummary>& shards)
      : source_(source), files_(files), shards_(shards) {}

  void check() {
    for (index_ = 0; index_ < shards_.size(); ++index_) {
      require_listed("input", inputs_of(files_[index_]), shards_[index_].inputs);
      require_listed("output", outputs_of(files_[index_]), shards_[index_].outputs);
      for (const ShardInput& input : shards_[index_].inputs) check_giver(input);
      for (const ShardOutput& output : shards_[index_].outputs) givers_[output.name] = index_;
    }
    for (index_ = 0; index_ < shards_.size(); ++index_)
      for (const ShardOutput& output : shards_[index_].outputs) check_takers(output);
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    throw Fault(Verdict::kDifferent, {.file = &files_[index_]},
                fmt::format("the manifest is wrong about {}: {}", file_name(files_[index_]),
                            fmt::format(format, std::forward<Args>(args)...)));
  }

  template <class Listed>
  void require_listed(std::string_view kind, const std::vector<Tensor>& actual,
                      const std::vector<Listed>& listed) const {
    std::map<std::string, std::string> types;
    for (const Tensor& tensor : listed) types[tensor.name] = tensor.type;
    for (const Tensor& tensor : actual) {
      const auto found = types.find(tensor.name);
      if (found == types.end()) refuse("it does not list the {} '{}'", kind, tensor.name);
      if (found->second != tensor.type)
        refuse("its {} '{}' is {}, not {}", kind, tensor.name, tensor.type, found->second);
    }
    for (const Tensor& tensor : actual) types.erase(tensor.name);
    if (!types.empty()) refuse("the file has no {} '{}'", kind, types.begin()->first);
  }

  void check_giver(const ShardInput& input) {
    const auto giver = givers_.find(input.name);
    const ValueId id = source_.graph.find(input.name);
    const bool is_fed = id != kNone && source_.graph.values[id].input != nullptr;
    if (input.from ? giver == givers_.end() || giver->second != *input.from : !is_fed)
      refuse("'{}' does not come from {}", input.name,
             input.from ? fmt::format("shard {}", *input.from) : "the model's inputs");
    if (input.from) takers_[{*input.from, input.name}].insert(index_);
  }

  void check_takers(const ShardOutput& output) {
    const std::set<size_t>& takers = takers_[{index_, output.name}];
    if (std::set(output.to.begin(), output.to.end()) != takers)
      refuse("'{}' goes to the shards [{}], not [{}]", output.name, fmt::join(takers, ", "),
             fmt::join(output.to, ", "));

    const ValueId id = source_.graph.find(output.name);
    const bool is_given_out = id != kNone && source_.graph.values[id].output != nullptr;
    if (output.model_output != is_given_out)
      refuse("'{}' is {} output of the model", output.name, is_given_out ? "an" : "no");
  }

  const Model& source_;
  const std::vector<Model>& files_;
  const std::vector<ShardSummary>& shards_;
  size_t index_ = 0;
  absl::flat_hash_map<std::string, size_t> givers_;
  std::map<std::pair<size_t, std::string>, std::set<size_t>> takers_;
};

}  // namespace

void require_same_order(const Model& source, const Model& file) {
  const Origin place{.file = &file};
  require_order(place, file_name(file), "inputs", shared_inputs(source, inputs_of(file)),
                names_in(inputs_of(source)));
  require_order(place, file_name(file), "outputs", names_in(outputs_of(file)), names_in(outputs_of(source)));
}

void require_true_manifest(const Model& source, const std::vector<Model>& files, const Manifest& manifest,
                           const Variant& variant) {
  ManifestCheck(source, files, variant.shards).check();

  // The manifests of the first release have neither list.
  if (manifest.inputs.empty() && manifest.outputs.empty()) return;
  require_types("input", manifest.inputs, inputs_of(source));
  require_types("output", manifest.outputs, outputs_of(source));
  require_read_inputs(manifest, variant);
  require_order({}, "the manifest", "inputs", names_in(manifest.inputs), names_in(inputs_of(source)));
  require_order({}, "the manifest", "outputs", names_in(manifest.outputs), names_in(outputs_of(source)));
}

}  // namespace onnxsplit::proof
