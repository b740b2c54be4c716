#include "prove/number_table.h"

#include "base/messages.h"

namespace onnxsplit::proof {

Definition NumberTable::define(Operation operation, Ids operands, uint32_t index) {
  return {.operation = &*operations_.insert(std::move(operation)).first,
          .operands = std::move(operands),
          .index = index};
}

Definition NumberTable::output_of(Number node, size_t index) {
  return define({.kind = Operation::Kind::kOutput}, {node}, index);
}

Number NumberTable::find(const Definition& definition) const {
  const auto found = numbers_.find(definition);
  return found == numbers_.end() ? kNone : found->second;
}

Number NumberTable::number(Definition definition) {
  const auto [known, is_new] = numbers_.try_emplace(definition, definitions_.size());
  if (is_new) definitions_.push_back(std::move(definition));
  return known->second;
}

void NumberTable::equate(const Definition& definition, Number number) {
  numbers_.emplace(definition, number);
}

Number NumberTable::weight(ViewId view) {
  return number(define({.kind = Operation::Kind::kWeight}, {}, classes_.leader_of(view)));
}

Number NumberTable::weight(const onnx::SparseTensorProto& tensor) {
  Ids parts = {tensor.has_values() ? weight(tensor.values()) : kNone,
               tensor.has_indices() ? weight(tensor.indices()) : kNone};
  return number(
      define({.kind = Operation::Kind::kSparse, .name = fmt::to_string(fmt::join(tensor.dims(), ","))},
             std::move(parts)));
}

ViewId NumberTable::view_of(Number number) const {
  const bool is_weight = number != kNone && definitions_[number].operation->kind == Operation::Kind::kWeight;
  return is_weight ? definitions_[number].index : kNone;
}

}  // namespace onnxsplit::proof
