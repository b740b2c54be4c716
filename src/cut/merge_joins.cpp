#include "cut/merge_joins.h"

#include <algorithm>

#include "base/messages.h"
#include "cut/declared_dims.h"

namespace onnxsplit {
namespace {

using Connection = std::pair<std::string, std::string>;

/// Says why a connection has joined nothing.
[[noreturn]] void fail_unconnected(const std::vector<MergePart>& parts, const Connection& connection) {
  const auto& [output, input] = connection;
  const std::string subject = fmt::format("cannot connect '{}' to '{}'", output, input);
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  for (const MergePart& part : parts) {
    const Graph& graph = part.model.graph;
    if (part.connected.contains(input) && std::ranges::count(outputs, output) > 0)
      fail<PlanError>("{}: {} takes '{}' for it; give each input one {}", subject, part.model.path().string(),
                      part.connected.at(input), option("connect"));
    for (const ValueId id : graph.outputs) outputs.push_back(graph.name(id));
    for (const ValueId id : graph.inputs)
      if (part.model.is_input(id)) inputs.push_back(graph.name(id));
  }

  if (std::ranges::count(outputs, output) == 0)
    fail<PlanError>("{}: no model gives '{}'{}; name an output first: {}", subject, output,
                    suggest(output, outputs), list_names(outputs));
  if (std::ranges::count(inputs, input) == 0)
    fail<PlanError>("{}: no model takes '{}'{}; name an input second: {}", subject, input,
                    suggest(input, inputs), list_names(inputs));
  fail<PlanError>("{}: no model takes '{}' after one has given '{}'; list the models in running order",
                  subject, input, output);
}

/// A runtime overlooks an output that is not as it was declared, so what inference finds counts more.
Tensor describe_end(const JoinEnd& end) {
  Tensor tensor = describe_tensor(end.declared->name(), end.declared->type());
  if (!end.shape || !end.declared->type().has_tensor_type()) return tensor;

  if (!tensor.shape || tensor.shape->size() != end.shape->size())
    tensor.shape.emplace(end.shape->size(), "?");
  for (size_t axis = 0; axis < end.shape->size(); ++axis) {
    const Dim& size = (*end.shape)[axis];
    if (size.is_known()) (*tensor.shape)[axis] = size.constant() ? Dimension(*size.constant()) : size.text();
  }
  return tensor;
}

/// "'h' is float[n, 4] in a.onnx, but float[n, 5] in b.onnx"
std::string describe_sides(const JoinEnd& given, const JoinEnd& taken) {
  const Tensor first = describe_end(given);
  const Tensor second = describe_end(taken);
  return fmt::format("'{}' is {} in {}, but {}{} in {}", first.name, describe_type(first),
                     given.model->path().string(),
                     second.name == first.name ? "" : fmt::format("'{}' is ", second.name),
                     describe_type(second), taken.model->path().string());
}

bool is_fixed(const Dimension& size) { return std::holds_alternative<int64_t>(size); }

bool shapes_agree(const Tensor& a, const Tensor& b) {
  const auto may_be_equal = [](const Dimension& x, const Dimension& y) {
    return x == y || !is_fixed(x) || !is_fixed(y);
  };
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, may_be_equal);
}

}  // namespace

void connect_parts(std::vector<MergePart>& parts, const std::vector<Connection>& connections) {
  std::map<std::string, size_t> givers;  // by output: the latest part that gives it
  std::set<Connection> made;
  for (size_t index = 0; index < parts.size(); ++index) {
    MergePart& part = parts[index];
    const Graph& graph = part.model.graph;
    for (const auto& [output, input] : connections) {
      const ValueId id = graph.find(input);
      if (id == kNone || !part.model.is_input(id) || !givers.contains(output)) continue;
      std::string& chosen = part.connected.try_emplace(input, output).first->second;
      if (givers.at(output) > givers.at(chosen)) chosen = output;
    }

    for (const auto& [input, output] : part.connected) made.emplace(output, input);
    for (const ValueId id : graph.outputs) givers[graph.name(id)] = index;
  }

  for (const Connection& connection : connections)
    if (!made.contains(connection)) fail_unconnected(parts, connection);
}

void require_agreeing_types(const JoinEnd& given, const JoinEnd& taken, bool compares_shapes) {
  const Tensor a = describe_end(given);
  const Tensor b = describe_end(taken);
  const bool elements_agree = a.type == b.type || a.type.empty() || b.type.empty();
  if (!elements_agree || (compares_shapes && !shapes_agree(a, b)))
    fail<PlanError>("{}; give it one type in both, or {}", describe_sides(given, taken),
                    a.name == b.name ? "another name in one" : "connect other tensors");
}

void warn_of_fixed_sizes(const JoinEnd& given, const JoinEnd& taken, const Observer& observer) {
  const Tensor a = describe_end(given);
  const Tensor b = describe_end(taken);
  const auto keeps_free = [](const Dimension& x, const Dimension& y) { return is_fixed(x) || !is_fixed(y); };
  if (a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, keeps_free))
    warn(observer, fmt::format("{}; the merged model is right only for inputs that lead to those sizes",
                               describe_sides(given, taken)));
}

void narrow_input(onnx::ValueInfoProto& input, const onnx::ValueInfoProto& other) {
  if (!other.type().tensor_type().has_shape()) return;
  if (!input.type().tensor_type().has_shape()) {
    *input.mutable_type() = other.type();
    return;
  }

  auto& dims = *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
  const auto& asked = other.type().tensor_type().shape().dim();
  for (int axis = 0; axis < std::min(dims.size(), asked.size()); ++axis)
    if (asked[axis].has_dim_value() && asked[axis].dim_value() >= 0)
      dims[axis].set_dim_value(asked[axis].dim_value());
}

// A false size did no harm while no node read the tensor, so only those stay that inference confirms.
onnx::ValueInfoProto declare_joined(const JoinEnd& output) {
  onnx::ValueInfoProto info = *output.declared;
  const auto& tensor = info.type().tensor_type();
  if (tensor.has_shape() && (!output.shape || std::ssize(*output.shape) != tensor.shape().dim_size()))
    info.mutable_type()->mutable_tensor_type()->clear_shape();

  size_t axis = 0;
  edit_dims(*info.mutable_type(), [&](DeclaredDim& dim) {
    const Dim size = output.shape && axis < output.shape->size() ? (*output.shape)[axis++] : Dim();
    if (!dim.has_dim_value() || size != dim.dim_value()) dim.clear_value();
  });
  return info;
}

}  // namespace onnxsplit
