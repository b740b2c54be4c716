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

namespace onnxsplit {
namespace {

/// Float16 holds each integer up to this.
constexpr int64_t kDigitBase = 2048;
constexpr int kSliceInputsOpset = 10;
constexpr int kRangeOpset = 11;
constexpr int64_t kSmallestBlock = 16;

class RowNumbers {
 public:
  RowNumbers(PieceWriter& writer, const TypedNode& lookup, const Division& division)
      : writer_(writer), lookup_(lookup), division_(division), rows_(division.spacing.length) {}

  std::string add() {
    const std::string countdown = writer_.add("countdown", "Sub", {writer_.int32(rows_), add_count()});
    const std::string from_end =
        runs_in_integers() ? add_lookup_in(countdown) : add_lookup_by_digits(countdown, rows_);
    return writer_.add("rows", "Sub", {writer_.int32(rows_), from_end});
  }

 private:
  [[nodiscard]] bool runs_in_integers() const {
    const int element = lookup_.output_type().element;
    return lookup_.is("Gather") &&
           (division_.quantizer != kNone || element == TensorProto::INT32 || element == TensorProto::BOOL);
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

  /// Looks the ids up in a list of int32, none of which is above `largest`.
  std::string add_lookup_by_digits(const std::string& list, int64_t largest) {
    if (largest <= kDigitBase) return add_lookup_as_floats(list);

    const std::string high = writer_.add("high", "Div", {list, writer_.int32(kDigitBase)});
    const std::string rounded = writer_.add("rounded", "Mul", {high, writer_.int32(kDigitBase)});
    const std::string low = add_lookup_as_floats(writer_.add("low", "Sub", {list, rounded}));
    const std::string found = add_lookup_by_digits(high, largest / kDigitBase);
    return writer_.add("number", "Add",
                       {writer_.add("scaled", "Mul", {found, writer_.int32(kDigitBase)}), low});
  }

  std::string add_lookup_as_floats(const std::string& list) {
    const std::string floats = writer_.add_cast("digits", list, TensorProto::FLOAT);
    const std::string found = lookup_.is("Gather") ? add_lookup_in(floats) : add_quantized_lookup_in(floats);
    return writer_.add_cast("digit", found, TensorProto::INT32);
  }

  std::string add_lookup_in(const std::string& list) {
    return writer_.add("lookup", "Gather", {list, lookup_.node.proto->input(1)});
  }

  /// The list serves as the scales of a table of ones, which has the element type of the source's table.
  std::string add_quantized_lookup_in(const std::string& list) {
    const std::string scales = writer_.add("scales", "Reshape", {list, writer_.integer_list({rows_, 1})});
    PieceWriter::Attributes attributes = {onnx::MakeAttribute("block_size", kSmallestBlock),
                                          onnx::MakeAttribute("gather_axis", int64_t{0}),
                                          onnx::MakeAttribute("quantize_axis", int64_t{1})};
    if (const onnx::AttributeProto* bits = lookup_.node.attribute("bits")) attributes.push_back(*bits);

    const std::string found =
        writer_.add("lookup", "GatherBlockQuantized",
                    {writer_.constant(quantized_ones()), lookup_.node.proto->input(1), scales}, attributes,
                    lookup_.node.proto->domain());
    return writer_.add("first", "Gather", {found, writer_.int32(0)},
                       {onnx::MakeAttribute("axis", int64_t{-1})});
  }

  /// A byte for each row. Its lowest bits are the first element, which is one above the default zero point.
  [[nodiscard]] TensorProto quantized_ones() const {
    const int element = lookup_.type(0).element;
    const bool is_packed = element == TensorProto::UINT8;
    const int64_t bits = lookup_.integer("bits", 4);
    const int zero_point = is_packed ? 1 << (bits - 1) : 0;

    TensorProto ones;
    ones.set_data_type(element);
    ones.add_dims(rows_);
    ones.add_dims(8 / element_bits(element));
    ones.set_raw_data(std::string(rows_, static_cast<char>(zero_point + 1)));
    return ones;
  }

  PieceWriter& writer_;
  const TypedNode& lookup_;
  const Division& division_;
  int64_t rows_;
};

}  // namespace

std::string add_row_numbers(PieceWriter& writer, const TypedNode& lookup, const Division& division) {
  return RowNumbers(writer, lookup, division).add();
}

}  // namespace onnxsplit
