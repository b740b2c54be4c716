// For a node with the output `y`, earlier releases wrote these tensors, in this order:
//
//   a lookup    y_Cast y_Less y_Add y_Where, and for each piece
//               y_Less_pieceN y_Greater_pieceN y_Or_pieceN y_Sub_pieceN y_Where_pieceN
//               y_pieceN y_Cast_pieceN y_Unsqueeze_pieceN y_Where_pieceN_ y_Mul_pieceN
//   a product   y_pieceN y_Cast_pieceN for each piece, and y_Concat y
//
// The results of the pieces, `y_pieceN`, still have their names, so the others are placed by those.
#include "plan/former_pieces.h"

#include <absl/strings/strip.h>

#include <algorithm>
#include <optional>

#include "base/messages.h"
#include "layers/paths.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kPieceMark = "_piece";

class FormerPieces {
 public:
  explicit FormerPieces(const ModelAnalysis& analysis) : analysis_(analysis) {}

  [[nodiscard]] std::optional<size_t> find(std::string_view name) const {
    if (position_of_piece(name, "0")) return after_pieces_of(name);

    const bool is_second_of_its_op = absl::ConsumeSuffix(&name, "_");
    std::string_view piece;
    if (const size_t mark = name.rfind(kPieceMark);
        mark != std::string_view::npos && is_number(name.substr(mark + kPieceMark.size()))) {
      piece = name.substr(mark + kPieceMark.size());
      name = name.substr(0, mark);
    }
    const size_t op_start = name.rfind('_');
    if (op_start == std::string_view::npos) return std::nullopt;
    const std::string_view output = name.substr(0, op_start);
    const std::string_view op = name.substr(op_start + 1);

    const std::optional<size_t> result = position_of_piece(output, piece.empty() ? "0" : piece);
    if (!result) return std::nullopt;
    if (op == "Concat") return after_pieces_of(output);
    if (piece.empty()) return start_of_group(std::max<size_t>(start_of_group(*result), 1) - 1);

    const bool follows_result = is_second_of_its_op || op == "Cast" || op == "Unsqueeze" || op == "Mul";
    return follows_result ? *result + 1 : start_of_group(*result);
  }

  /// Where each piece of the model's only divided node starts. Empty unless there is just one such node.
  [[nodiscard]] std::vector<size_t> starts_of_only_division() const {
    std::vector<std::string_view> outputs;
    for (const Value& value : analysis_.model.graph.values)
      if (std::string_view name = value.name; value.producer != kNone &&
                                              absl::ConsumeSuffix(&name, "_piece0") &&
                                              analysis_.model.graph.find(name) != kNone)
        outputs.push_back(name);

    std::vector<size_t> starts;
    while (outputs.size() == 1) {
      const auto position = position_of_piece(outputs.front(), std::to_string(starts.size()));
      if (!position) break;
      starts.push_back(start_of_group(*position));
    }
    return starts;
  }

 private:
  [[nodiscard]] std::optional<size_t> position_of_piece(std::string_view output,
                                                        std::string_view piece) const {
    const ValueId value = analysis_.model.graph.find(fmt::format("{}{}{}", output, kPieceMark, piece));
    const StepId step = value == kNone ? kNone : producer_step(analysis_.model, analysis_.flow, value);
    return step == kNone ? std::nullopt : std::optional(analysis_.timeline.position[step]);
  }

  [[nodiscard]] size_t start_of_group(size_t position) const {
    while (analysis_.is_joined[position]) --position;
    return position;
  }

  [[nodiscard]] size_t after_pieces_of(std::string_view output) const {
    size_t last = 0;
    for (size_t piece = 0; const auto position = position_of_piece(output, std::to_string(piece)); ++piece)
      last = *position;
    while (last + 1 < analysis_.is_joined.size() && analysis_.is_joined[last + 1]) ++last;
    return last + 1;
  }

  const ModelAnalysis& analysis_;
};

}  // namespace

std::string todays_piece_name(const ModelAnalysis& analysis, const std::string& name) {
  // What a Concat once gave may now come from a QuantizeLinear, before which no shard starts.
  const ValueId value = analysis.model.graph.find(name);
  const StepId maker = value == kNone ? kNone : producer_step(analysis.model, analysis.flow, value);
  if (value != kNone && (maker == kNone || analysis.flow.steps[maker].stays_with == kNone)) return name;

  const std::optional<size_t> position = FormerPieces(analysis).find(name);
  return position && *position < analysis.timeline.order.size() ? tensor_at(analysis, *position) : name;
}

Assignments todays_piece_plan(const ModelAnalysis& analysis, const Assignments& assignments) {
  if (!analysis.layers.list.empty() || assignments.names.empty()) return assignments;
  const std::vector<size_t> starts = FormerPieces(analysis).starts_of_only_division();
  if (starts.size() != assignments.names.size() + 2) return assignments;

  Assignments todays = assignments;
  todays.names.clear();
  for (size_t layer = 0; layer < assignments.names.size(); ++layer) {
    const auto& [name, shard] = assignments.names[layer];
    if (name != fmt::format("repeat.{}", layer)) return assignments;
    todays.starts.emplace_back(tensor_at(analysis, layer == 0 ? 0 : starts[layer + 1]), shard);
  }
  return todays;
}

}  // namespace onnxsplit
