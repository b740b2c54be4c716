#include "prove/id_lists.h"

#include <algorithm>
#include <cmath>

namespace onnxsplit::proof {
namespace {

std::optional<int64_t> scalar_in(const NumberTable& table, Number value) {
  const std::optional<Integers> elements = integers_in(table, value);
  return elements && weight_dims(table, value)->empty() ? std::optional(elements->front()) : std::nullopt;
}

TensorProto held_copy(const NumberTable& table, ViewId id) {
  TensorProto tensor;
  tensor.set_data_type(table.views()[id].element);
  tensor.set_raw_data(ViewReader(table.views()).read(id, 0, table.views()[id].bytes));
  return tensor;
}

}  // namespace

std::optional<Integers> whole_floats_in(const NumberTable& table, Number value) {
  const ViewId id = table.view_of(value);
  if (id == kNone || table.views()[id].element != TensorProto::FLOAT) return std::nullopt;

  Integers wholes;
  const std::optional<std::vector<double>> numbers = read_floats(held_copy(table, id));
  for (const double number : *numbers) {
    if (std::abs(number) > kLargestExactFloat || std::trunc(number) != number) return std::nullopt;
    wholes.push_back(static_cast<int64_t>(number));
  }
  return wholes;
}

const std::optional<Count>& IdLists::count_in(Number value) {
  const auto [known, is_new] = counts_.try_emplace(value);
  if (is_new) known->second = find_count(value);
  return known->second;
}

std::optional<Count> IdLists::find_count(Number value) const {
  const std::optional<Step> step = Step::behind(table_, value);
  if (step && step->is("Slice")) return start_of_square(*step);
  if (!step || !step->is("Range")) return std::nullopt;

  const std::optional<int64_t> limit = scalar_in(table_, step->input(1));
  if (!limit || scalar_in(table_, step->input(0)) != 0 || scalar_in(table_, step->input(2)) != 1)
    return std::nullopt;
  return Count{.length = *limit, .steps = {step->number()}};
}

/// Before there was Range, a count was the start of a flattened sum of a column and a row.
std::optional<Count> IdLists::start_of_square(const Step& slice) const {
  const std::optional<Integers> ends = slice.list("ends", 2);
  if (!ends || ends->size() != 1 || slice.list("starts", 1) != Integers{0} || slice.input_count() > 3)
    return std::nullopt;
  const std::optional<Step> list = Step::behind(table_, slice.input(0));
  if (!list || !list->is("Reshape") || list->list("shape", 1) != Integers{-1}) return std::nullopt;
  const std::optional<Step> square = Step::behind(table_, list->input(0));
  if (!square || !square->is("Add")) return std::nullopt;

  const Integers column = weight_dims(table_, square->input(0)).value_or(Integers());
  const Integers row = weight_dims(table_, square->input(1)).value_or(Integers());
  if (column.size() != 2 || column.back() != 1 || row.size() != 1) return std::nullopt;
  if (ends->front() < 1 || ends->front() > column.front() * row.front()) return std::nullopt;
  if (!holds_multiples(square->input(0), row.front()) || !holds_multiples(square->input(1), 1))
    return std::nullopt;
  return Count{.length = ends->front(), .steps = {slice.number(), list->number(), square->number()}};
}

bool IdLists::holds_multiples(Number value, int64_t step) const {
  const ViewId id = table_.view_of(value);
  if (id == kNone || table_.views()[id].element != TensorProto::INT32) return false;

  int64_t expected = -step;
  return std::ranges::all_of(*read_integers(held_copy(table_, id)),
                             [&](int64_t entry) { return entry == (expected += step); });
}

const std::optional<ListLookup>& IdLists::lookup_in(const Step& gather) {
  const auto [known, is_new] = lookups_.try_emplace(gather.number());
  if (is_new) known->second = lookup_in_scales(gather);
  if (is_new && !known->second) known->second = plain_lookup(gather);
  return known->second;
}

std::optional<ListLookup> IdLists::plain_lookup(const Step& gather) const {
  const int64_t length = length_of(gather.input(0));
  if (length < 1 || gather.integer("axis", 0) != 0) return std::nullopt;
  return ListLookup{
      .list = gather.input(0), .length = length, .ids = gather.input(1), .steps = {gather.number()}};
}

/// The first element of each row of a quantized table of ones is that row's scale.
std::optional<ListLookup> IdLists::lookup_in_scales(const Step& gather) const {
  const std::optional<Step> quantized = Step::behind(table_, gather.input(0));
  if (!quantized || !quantized->is("GatherBlockQuantized") || quantized->input_count() != 3)
    return std::nullopt;
  if (gather.integer("axis", 0) != -1 || scalar_in(table_, gather.input(1)) != 0) return std::nullopt;

  const ViewId id = table_.view_of(quantized->input(2));
  if (id == kNone) return std::nullopt;
  const View& scales = table_.views()[id];
  if (scales.dims.size() != 2 || scales.dims.back() != 1 || !holds_ones(*quantized, scales.dims.front()))
    return std::nullopt;

  ListLookup lookup{.scales = whole_floats_in(table_, quantized->input(2)).value_or(Integers()),
                    .length = scales.dims.front(),
                    .ids = quantized->input(1),
                    .steps = {gather.number(), quantized->number()}};
  return lookup.scales.empty() ? std::nullopt : std::optional(std::move(lookup));
}

/// Whether each row of the table is one block of ones, with every other attribute at its default.
bool IdLists::holds_ones(const Step& quantized, int64_t rows) const {
  constexpr char kTwoOnes = 0x11;
  const ViewId id = table_.view_of(quantized.input(0));
  if (id == kNone || quantized.operation().attributes.size() != 1) return false;

  const View& view = table_.views()[id];
  if (view.element != TensorProto::INT4 || view.dims != Integers{rows, quantized.integer("block_size", 0)})
    return false;
  return ViewReader(table_.views()).read(id, 0, view.bytes).find_first_not_of(kTwoOnes) == std::string::npos;
}

/// The length of the first list that this one is computed from, or 0. IdRange holds all others against it.
int64_t IdLists::length_of(Number list) const {
  for (int depth = 0; depth < kMaxWeightDepth; ++depth) {
    if (const std::optional<Count> count = find_count(list)) return count->length;
    if (const ViewId id = table_.view_of(list); id != kNone)
      return table_.views()[id].dims.size() == 1 ? table_.views()[id].dims.front() : 0;

    const std::optional<Step> step = Step::behind(table_, list);
    if (!step) return 0;
    list = step->input(scalar_in(table_, step->input(0)) ? 1 : 0);
  }
  return 0;
}

}  // namespace onnxsplit::proof
