// The pieces of a table are chosen by arithmetic on the ids, but WebGPU has none for int64, not even a Cast.
// It would leave that to the CPU, and onnxruntime-web then reads stale copies. The one op that surely takes
// the ids on the device is the source's own, so we look them up first in a list of the rows' numbers:
//
//   countdown = rows - Range(0, rows, 1)      a constant, which a runtime works out as it loads the model
//   row       = rows - Gather(countdown, ids)
//
// That also treats negative ids, and those out of range, as the source does. The list counts down because
// GatherBlockQuantized gives 0 for an id out of range, which thus becomes a row that is too high.
//
// Qualcomm's NPU finds a negative id only in a table of floats, which it holds as float16. So unless the
// source's lookup runs in integers too, there is a list of floats for each digit of the numbers in base 2048.
#include "rewrite/row_numbers.h"

#include <onnx/defs/attr_proto_util.h>

#include <cmath>
#include <ranges>

namespace onnxsplit {
namespace {

/// Float16 holds each integer up to this.
constexpr int64_t kDigitBase = 2048;
constexpr int kSliceInputsOpset = 10;
constexpr int kRangeOpset = 11;
constexpr int64_t kSmallestBlock = 16;

uint64_t bytes_of_ones(int64_t rows) { return rows * kSmallestBlock / 2; }

class RowNumbers {
 public:
  RowNumbers(PieceWriter& writer, const TypedNode& lookup, const Division& division)
      : writer_(writer), lookup_(lookup), division_(division), rows_(division.spacing.length) {}

  std::string look_up() {
    const std::string from_end =
        lookup_.is("Gather") ? add_plain_lookups() : join_digits(add_quantized_lookups());
    return writer_.add("rows", "Sub", {writer_.int32(rows_), from_end});
  }

  std::string compute() {
    const int element =
        lookup_.type(1).element == TensorProto::INT32 ? TensorProto::INT32 : TensorProto::INT64;
    const std::string zero = writer_.constant(integer_tensor(element, {}, {0}));
    const std::string rows = writer_.constant(integer_tensor(element, {}, {rows_}));

    const std::string is_negative = writer_.add("negative", "Less", {ids(), zero});
    const std::string wrapped = writer_.add("wrapped", "Add", {ids(), rows});
    std::string row = writer_.add("from_front", "Where", {is_negative, wrapped, ids()});
    row = writer_.add("raised", "Where", {writer_.add("too_low", "Less", {row, zero}), rows, row});
    if (element == TensorProto::INT32) return row;

    row = writer_.add("lowered", "Where", {writer_.add("too_high", "Greater", {row, rows}), rows, row});
    return writer_.add_cast("rows", row, TensorProto::INT32);
  }

 private:
  [[nodiscard]] bool runs_in_integers() const {
    const int element = lookup_.output_type().element;
    return division_.quantizer != kNone || element == TensorProto::INT32 || element == TensorProto::BOOL;
  }

  /// 0, 1, 2 and so on, for each row.
  std::string add_count() {
    if (lookup_.opset() >= kRangeOpset)
      return writer_.add("count", "Range", {writer_.int32(0), writer_.int32(rows_), writer_.int32(1)});

    // Older opsets have no Range, so each number of a short column is added to each of a short row.
    const auto width = static_cast<int64_t>(std::ceil(std::sqrt(rows_)));
    const int64_t height = (rows_ + width - 1) / width;
    const std::string square =
        writer_.add("square", "Add", {multiples(width, {height, 1}), multiples(1, {width})});
    const std::string list = writer_.add("list", "Reshape", {square, writer_.integer_list({-1})});
    if (lookup_.opset() >= kSliceInputsOpset)
      return writer_.add("count", "Slice", {list, writer_.integer_list({0}), writer_.integer_list({rows_})});
    return writer_.add("count", "Slice", {list},
                       {onnx::MakeAttribute("starts", std::vector<int64_t>{0}),
                        onnx::MakeAttribute("ends", std::vector{rows_})});
  }

  std::string multiples(int64_t step, const std::vector<int64_t>& dims) {
    std::vector<int64_t> values(dims.front());
    for (int64_t i = 0; i < dims.front(); ++i) values[i] = i * step;
    return writer_.constant(integer_tensor(TensorProto::INT32, dims, values));
  }

  std::string add_plain_lookups() {
    const auto look_up_in = [&](const std::string& list) {
      return writer_.add("lookup", "Gather", {list, ids()});
    };
    const auto look_up_as_floats = [&](const std::string& list) {
      return look_up_in(writer_.add_cast("digits", list, TensorProto::FLOAT));
    };
    std::string list = writer_.add("countdown", "Sub", {writer_.int32(rows_), add_count()});
    if (runs_in_integers()) return look_up_in(list);

    std::vector<std::string> digits;
    for (int64_t largest = rows_; largest >= kDigitBase; largest /= kDigitBase) {
      const std::string high = writer_.add("high", "Div", {list, writer_.int32(kDigitBase)});
      const std::string rounded = writer_.add("rounded", "Mul", {high, writer_.int32(kDigitBase)});
      digits.push_back(look_up_as_floats(writer_.add("low", "Sub", {list, rounded})));
      list = high;
    }
    digits.push_back(look_up_as_floats(list));
    return join_digits(digits);
  }

  /// Each list serves as the scales of a table of ones. OpenVINO wants both stored, and whole blocks.
  std::vector<std::string> add_quantized_lookups() {
    constexpr char kTwoOnes = 0x11;
    const std::string ones =
        stored(TensorProto::INT4, kSmallestBlock, std::string(bytes_of_ones(rows_), kTwoOnes));

    std::vector<std::string> digits;
    for (int64_t unit = 1; unit <= rows_; unit *= kDigitBase) {
      std::vector<float> list(rows_);
      for (int64_t row = 0; row < rows_; ++row) {
        const int64_t digit = (rows_ - row) / unit % kDigitBase;
        list[row] = static_cast<float>(digit);
      }
      const std::string scales = stored(
          TensorProto::FLOAT, 1, {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(float)});

      const std::string block =
          writer_.add("lookup", "GatherBlockQuantized", {ones, ids(), scales},
                      {onnx::MakeAttribute("block_size", kSmallestBlock)}, lookup_.node.proto->domain());
      digits.push_back(writer_.add("first", "Gather", {block, writer_.int32(0)},
                                   {onnx::MakeAttribute("axis", int64_t{-1})}));
    }
    return digits;
  }

  std::string stored(int element, int64_t columns, std::string bytes) {
    TensorProto table;
    table.set_data_type(element);
    table.add_dims(rows_);
    table.add_dims(columns);
    table.set_raw_data(std::move(bytes));
    return writer_.constant(std::move(table));
  }

  /// The digits are floats, and the lowest comes first.
  std::string join_digits(const std::vector<std::string>& digits) {
    std::string number;
    for (const std::string& found : std::views::reverse(digits)) {
      const std::string digit = writer_.add_cast("digit", found, TensorProto::INT32);
      if (!number.empty()) number = writer_.add("scaled", "Mul", {number, writer_.int32(kDigitBase)});
      number = number.empty() ? digit : writer_.add("number", "Add", {number, digit});
    }
    return number;
  }

  [[nodiscard]] const std::string& ids() const { return lookup_.node.proto->input(1); }

  PieceWriter& writer_;
  const TypedNode& lookup_;
  const Division& division_;
  int64_t rows_;
};

}  // namespace

bool needs_int64_arithmetic(const TypedNode& lookup, const Division& division) {
  if (lookup.is("Gather") || lookup.type(1).element == TensorProto::INT32) return false;

  const int64_t rows = division.spacing.length;
  uint64_t bytes = bytes_of_ones(rows);
  for (int64_t unit = 1; unit <= rows; unit *= kDigitBase) bytes += rows * sizeof(float);
  return bytes_of_ones(rows) > division.room.for_each || bytes > division.room.for_all;
}

std::string add_row_numbers(PieceWriter& writer, const TypedNode& lookup, const Division& division) {
  // Only a quantized table's list takes room in the file, and ids of int32 can do without it.
  const bool spares_list = !lookup.is("Gather") && lookup.type(1).element == TensorProto::INT32;
  RowNumbers numbers(writer, lookup, division);
  return spares_list || needs_int64_arithmetic(lookup, division) ? numbers.compute() : numbers.look_up();
}

}  // namespace onnxsplit
