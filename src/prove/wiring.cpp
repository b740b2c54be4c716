#include "prove/wiring.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/messages.h"

namespace onnxsplit::proof {
namespace {

bool has_output(const Model& model, std::string_view name) {
  const ValueId id = model.graph.find(name);
  return id != kNone && model.graph.values[id].output != nullptr;
}

template <class... Args>
[[noreturn]] void miswired(const Model& file, fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(Verdict::kDifferent, {.file = &file},
              file_name(file) + " " + fmt::format(format, std::forward<Args>(args)...));
}

class Wiring {
 public:
  Wiring(const Model& source, const Conditions& conditions)
      : source_(source), side_{.flat = start_flat_model(source, conditions.inputs)} {
    for (const onnx::ValueInfoProto& input : conditions.inputs) given_[input.name()] = input.name();
  }

  void fix(const std::string& name, const TensorProto& value) {
    given_[name] = add_weight(side_.flat, value, {.file = &source_, .name = name});
    fixed_.insert(name);
  }

  void add(const Model& file, std::span<const Model> later) {
    const Graph& graph = file.graph;
    std::vector<std::string> names(graph.values.size());
    for (const ValueId id : graph.inputs)
      if (file.is_input(id)) names[id] = feed(file, graph.values[id], later);

    names = add_file(side_.flat, file, std::move(names));
    for (const onnx::ValueInfoProto& output : file.proto->graph().output()) {
      const Port port{.file = &file, .declared = &output, .value = names[graph.find(output.name())]};
      if (const auto [known, is_new] = given_.try_emplace(output.name(), port.value); !is_new)
        side_.redefined.emplace_back(port, known->second);
      side_.outputs.push_back(port);
      side_.flat.model.proto->mutable_graph()->add_output()->set_name(port.value);
    }
  }

  Side finish() {
    index_model(side_.flat.model);
    return std::move(side_);
  }

 private:
  /// The value for one of a file's inputs, or nothing if the input is only a weight.
  std::string feed(const Model& file, const Value& input, std::span<const Model> later) {
    const ValueId id = source_.graph.find(input.name);
    const bool is_source_input = id != kNone && source_.graph.values[id].input != nullptr;
    const auto given = given_.find(input.name);
    if (given == given_.end()) {
      if (is_source_input && !source_.is_input(id) && input.has_weight()) return "";  // as up to IR 3
      refuse_input(file, input.name, later);
    }
    if (fixed_.contains(input.name)) return given->second;

    // A runner may or may not feed an input that has a default.
    const bool has_default = is_source_input && source_.is_input(id) && source_.graph.values[id].has_weight();
    if (input.has_weight() && !has_default)
      miswired(file, "has a weight named '{}', which hides the tensor that it is given", input.name);
    if (has_default && !input.has_weight())
      miswired(file, "has no default for the input '{}', as the source has", input.name);

    if (has_default)
      side_.defaults.push_back(
          {.file = &file, .declared = input.input, .value = add_weight(side_.flat, file, input)});
    return given->second;
  }

  [[noreturn]] static void refuse_input(const Model& file, std::string_view name,
                                        std::span<const Model> later) {
    const auto giver =
        std::ranges::find_if(later, [&](const Model& model) { return has_output(model, name); });
    if (giver != later.end())
      miswired(file, "takes '{}' before {} gives it; the shards are in the wrong order", name,
               file_name(*giver));
    miswired(file, "takes '{}', which is neither an input of the source nor an output of an earlier file",
             name);
  }

  const Model& source_;
  Side side_;
  absl::flat_hash_map<std::string, std::string> given_;  // by the name that a runner knows
  absl::flat_hash_set<std::string> fixed_;
};

void require_same_outputs(const Model& source, const std::vector<Model>& files) {
  absl::flat_hash_set<std::string_view> given;
  absl::flat_hash_set<std::string_view> taken_later;
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const auto is_used = [&](const onnx::ValueInfoProto& output) {
      return has_output(source, output.name()) || taken_later.contains(output.name());
    };
    const auto& outputs = file->proto->graph().output();
    // Folding sizes may leave a shard idle, and a model must give something.
    const bool is_idle = files.size() > 1 && std::ranges::none_of(outputs, is_used);

    for (const onnx::ValueInfoProto& output : outputs) {
      given.insert(output.name());
      if (!is_used(output) && !is_idle)
        miswired(*file, "has the output '{}', which the source has not", output.name());
    }
    for (const onnx::ValueInfoProto& input : file->proto->graph().input()) taken_later.insert(input.name());
  }

  for (const onnx::ValueInfoProto& output : source.proto->graph().output())
    if (!given.contains(output.name()))
      throw Fault(Verdict::kDifferent, {}, fmt::format("the source's output '{}' is missing", output.name()));
}

}  // namespace

Side wire_source(const Model& source, const Conditions& conditions) {
  Wiring wiring(source, conditions);
  for (const auto& [name, value] : conditions.fixed) wiring.fix(name, value);
  wiring.add(source, {});
  return wiring.finish();
}

Side wire_files(const Model& source, const Conditions& conditions, const std::vector<Model>& files) {
  Wiring wiring(source, conditions);
  for (size_t i = 0; i < files.size(); ++i) wiring.add(files[i], std::span(files).subspan(i + 1));
  require_same_outputs(source, files);
  return wiring.finish();
}

}  // namespace onnxsplit::proof
