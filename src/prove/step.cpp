#include "prove/step.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "model/weight_ops.h"
#include "prove/node_form.h"

namespace onnxsplit::proof {
namespace {

std::optional<Integers> reshaped(const Step& reshape, const std::optional<Integers>& before) {
  std::optional<Integers> dims = reshape.list("shape", 1);
  if (!before || !dims || dims->empty() || std::ranges::count(*dims, -1) > 1) return std::nullopt;

  int64_t left = std::accumulate(before->begin(), before->end(), int64_t{1}, std::multiplies());
  for (size_t axis = 0; axis < dims->size(); ++axis) {
    int64_t& size = (*dims)[axis];
    if (size == 0 && axis < before->size() && reshape.integer("allowzero", 0) == 0) size = (*before)[axis];
    if (size == -1) continue;
    if (size < 1 || left == 0 || left % size != 0) return std::nullopt;
    left /= size;
  }
  if (const auto open = std::ranges::find(*dims, -1); open != dims->end()) *open = std::exchange(left, 1);
  return left == 1 ? dims : std::nullopt;
}

std::optional<Integers> dims_within(const NumberTable& table, Number value, int depth) {
  if (const ViewId view = table.view_of(value); view != kNone) return table.views()[view].dims;
  const std::optional<Step> step = Step::behind(table, value);
  if (!step || depth == 0) return std::nullopt;
  if (step->is("Cast") || step->is("DequantizeLinear") || step->is("QuantizeLinear"))
    return dims_within(table, step->input(0), depth - 1);
  if (step->is("Reshape")) return reshaped(*step, dims_within(table, step->input(0), depth - 1));
  if (!step->is("Transpose")) return std::nullopt;

  const std::optional<Integers> before = dims_within(table, step->input(0), depth - 1);
  std::optional<Integers> dims = before ? permutation_of(*step, before->size()) : std::nullopt;
  if (dims)
    for (int64_t& axis : *dims) axis = (*before)[axis];
  return dims;
}

}  // namespace

std::optional<Step> Step::behind(const NumberTable& table, Number value) {
  if (value == kNone || table[value].operation->kind != Operation::Kind::kOutput) return std::nullopt;
  return of(table, table[value].operands.front());
}

std::optional<Step> Step::of(const NumberTable& table, Number node) {
  const Definition& definition = table[node];
  const bool is_plain = definition.operation->kind == Operation::Kind::kNode &&
                        definition.operation->outputs == "1" &&
                        definition.operands.size() == definition.index;
  return is_plain ? std::optional(Step(table, node)) : std::nullopt;
}

bool Step::is(std::string_view op) const {
  const Operation& own = operation();
  if (own.name != op || !own.other_fields.empty()) return false;
  if (!is_known_weight_op(own.domain, op, 0))
    return own.is(op) && !is_known_weight_op("com.microsoft", op, 0);

  return is_known_weight_op(own.domain, op, input_count()) &&
         std::ranges::all_of(own.attributes, [&](const auto& attribute) {
           return is_known_weight_attribute(own.domain, op, attribute.first, integer(attribute.first, 0));
         });
}

Number Step::input(size_t index) const {
  return index < input_count() ? definition_->operands[index] : kNone;
}

int64_t Step::integer(const std::string& attribute, int64_t otherwise) const {
  const std::optional<onnx::AttributeProto> found = decode_attribute(operation(), attribute);
  return found ? found->i() : otherwise;
}

std::optional<Integers> Step::list(const std::string& attribute, size_t index) const {
  if (input(index) != kNone) {
    const ViewId id = table_->view_of(input(index));
    const bool is_list = id != kNone && table_->views()[id].dims.size() == 1;
    return is_list ? integers_in(*table_, input(index)) : std::nullopt;
  }
  const std::optional<onnx::AttributeProto> found = decode_attribute(operation(), attribute);
  return found ? Integers(found->ints().begin(), found->ints().end()) : Integers();
}

std::optional<Integers> integers_in(const NumberTable& table, Number value) {
  const ViewId id = table.view_of(value);
  if (id == kNone) return std::nullopt;
  const View& view = table.views()[id];
  const bool is_readable = view.element == TensorProto::INT64 || view.element == TensorProto::INT32 ||
                           view.element == TensorProto::BOOL;
  if (!is_readable || view.kind != View::Kind::kHeld) return std::nullopt;

  TensorProto tensor;
  tensor.set_data_type(view.element);
  tensor.set_raw_data(view.held);
  return read_integers(tensor);
}

std::optional<Integers> weight_dims(const NumberTable& table, Number value) {
  return dims_within(table, value, kMaxWeightDepth);
}

std::optional<Integers> reshaped_dims(const NumberTable& table, const Step& reshape) {
  return reshaped(reshape, weight_dims(table, reshape.input(0)));
}

std::optional<Integers> permutation_of(const Step& transpose, size_t rank) {
  Integers reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  std::optional<Integers> order = transpose.list("perm", 1);
  if (order && order->empty()) return reversed;
  return order && std::ranges::is_permutation(*order, reversed) ? order : std::nullopt;
}

}  // namespace onnxsplit::proof
