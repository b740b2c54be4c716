// Each piece of a table is looked up for every id, and those that it does not hold give ones. The results are
// multiplied up as they come, so only the ids' rows and one running product cross a cut between two pieces:
//
//   shifted = rows - begin                                    for each piece
//   outside = Where(shifted < 0, length, shifted) > length - 1
//   found   = Gather(piece, Where(outside, 0, shifted))
//   product = product * Where(Unsqueeze(outside), 1, found)
//
// These are the ops that WebGPU and NPUs have for int32; Or and Clip are not among them. One Where could
// choose between two pieces, but ONNX Runtime's loses the sign of a -0 in its first choice. Quantizing loses
// that too, so in a QDQ group the one Where serves.
//
// The last piece takes a row that is too high, and so does with it what the whole table would.
#include "rewrite/divide_tables.h"

#include <onnx/defs/attr_proto_util.h>

#include <numeric>

#include "rewrite/row_numbers.h"

namespace onnxsplit {
namespace {

constexpr int kAxesInputOpset = 13;
constexpr int32_t kFloat16One = 0x3c00;

TensorProto one_of_type(int element) {
  if (is_integer(element)) return integer_tensor(element, {}, {1});

  TensorProto one;
  one.set_data_type(element);
  if (element == TensorProto::FLOAT) one.add_float_data(1);
  if (element == TensorProto::DOUBLE) one.add_double_data(1);
  if (element == TensorProto::FLOAT16) one.add_int32_data(kFloat16One);
  return one;
}

class TableWriter {
 public:
  TableWriter(PieceWriter& writer, NodeId id, const Division& division)
      : writer_(writer),
        lookup_(writer.typed(id)),
        division_(division),
        element_(lookup_.output_type().element),
        chosen_as_(type_for_choosing(element_)) {}

  void add_pieces(const std::vector<int64_t>& bounds) {
    const std::string rows = add_row_numbers(writer_, lookup_, division_);
    std::string result;
    for (size_t piece = 0; piece + 1 < bounds.size(); ++piece) {
      writer_.start_piece(piece);
      const Found found = add_lookup(rows, bounds[piece], bounds[piece + 1]);
      const bool is_last = piece + 2 == bounds.size();
      result = division_.quantizer != kNone ? choose(result, found, is_last) : multiply(result, found);
    }
    if (chosen_as_ != element_) writer_.add_cast("narrowed", result, element_);
  }

 private:
  struct Found {
    std::string values;
    std::string outside;  ///< by id: whether another piece holds it
  };

  Found add_lookup(const std::string& rows, int64_t begin, int64_t end) {
    const int64_t length = end - begin;
    const bool is_first = begin == 0;
    const bool is_last = end == division_.spacing.length;

    const std::string shifted = is_first ? rows : writer_.add("shifted", "Sub", {rows, writer_.int32(begin)});
    std::string outside;
    if (!is_first) outside = writer_.add("earlier", "Less", {shifted, writer_.int32(0)});
    if (!is_last) {
      const std::string moved =
          is_first ? shifted : writer_.add("moved", "Where", {outside, writer_.int32(length), shifted});
      outside = writer_.add("outside", "Greater", {moved, writer_.int32(length - 1)});
    }
    const std::string row = writer_.add("row", "Where", {outside, writer_.int32(0), shifted});

    onnx::NodeProto node = writer_.piece_of_node(lookup_.node, division_.inputs, begin, end);
    node.set_input(1, row);
    return {.values = writer_.add(std::move(node)), .outside = outside};
  }

  std::string multiply(const std::string& product, const Found& found) {
    const std::string values =
        chosen_as_ == element_ ? found.values : writer_.add_cast("Cast", found.values, chosen_as_);
    const std::string mask = spread(found.outside);
    const std::string factor =
        writer_.add("factor", "Where", {mask, writer_.constant(one_of_type(chosen_as_)), values});
    return product.empty() ? factor : writer_.add("Mul", "Mul", {product, factor});
  }

  /// The source's own QuantizeLinear follows the last choice.
  std::string choose(const std::string& earlier, const Found& found, bool is_last) {
    std::string values = writer_.add_requantized(found.values, division_.quantizer);
    if (earlier.empty()) return values;
    const std::string chosen = writer_.add("chosen", "Where", {spread(found.outside), earlier, values});
    return is_last ? chosen : writer_.add_requantized(chosen, division_.quantizer);
  }

  /// A mask over the ids, with an axis for each that follows theirs in the lookup's result.
  std::string spread(const std::string& mask) {
    const auto trailing_axes =
        static_cast<int64_t>(lookup_.dims(0).size() - 1 - division_.inputs.front().axis);
    if (trailing_axes == 0) return mask;
    const std::optional<Shape>& ids = lookup_.type(1).shape;
    std::vector<int64_t> axes(trailing_axes);
    std::iota(axes.begin(), axes.end(), ids ? std::ssize(*ids) : -trailing_axes);

    if (lookup_.opset() < kAxesInputOpset)
      return writer_.add("Unsqueeze", "Unsqueeze", {mask}, {onnx::MakeAttribute("axes", axes)});
    return writer_.add("Unsqueeze", "Unsqueeze", {mask, writer_.integer_list(axes)});
  }

  PieceWriter& writer_;
  TypedNode lookup_;
  const Division& division_;
  int element_;
  int chosen_as_;
};

}  // namespace

int type_for_choosing(int element) {
  switch (element) {
    case TensorProto::FLOAT:
    case TensorProto::FLOAT16:
    case TensorProto::DOUBLE:
    case TensorProto::INT32:
    case TensorProto::INT64:
      return element;
    case TensorProto::BFLOAT16:
      return TensorProto::FLOAT;
    case TensorProto::BOOL:
    case TensorProto::INT8:
    case TensorProto::UINT8:
    case TensorProto::INT16:
    case TensorProto::UINT16:
      return TensorProto::INT32;
    default:
      return 0;
  }
}

void divide_table(PieceWriter& writer, NodeId id, const Division& division,
                  const std::vector<int64_t>& bounds) {
  writer.start_replacing(id);
  TableWriter(writer, id, division).add_pieces(bounds);
  writer.finish_replacing({});
}

}  // namespace onnxsplit
