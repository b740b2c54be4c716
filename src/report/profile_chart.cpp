// Two panels over one axis, which is the timeline: the bytes that cross, and the share of the weights and of
// the flops that lies before. Below them run the shards and the numbers of the layers.
//
// Across, everything is in percent of the width, and down in pixels. So text keeps its size on any screen.
#include "report/profile_chart.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/messages.h"
#include "plan/cut_list.h"
#include "plan/stage_times.h"
#include "report/marks.h"

namespace onnxsplit {
namespace {

/// A strip across the chart.
struct Panel {
  double top;
  double bottom;

  [[nodiscard]] double y(double share) const {
    return bottom - (std::clamp(share, 0.0, 1.0) * (bottom - top));
  }
};

constexpr int kMargin = 56;  // left of the chart, for its labels
constexpr int kHeight = 420;
constexpr Panel kCrossingPanel = {.top = 44, .bottom = 184};
constexpr Panel kSharePanel = {.top = 242, .bottom = 362};
constexpr Panel kShardPanel = {.top = 372, .bottom = 392};
constexpr double kLayerBaseline = 411;
constexpr double kTextDrop = 4;  // from the middle of a line of text to its baseline
// The room for a layer's or a shard's number, in percent of a wide chart and of a narrow one.
constexpr double kWideLabel = 3;
constexpr double kNarrowLabel = 9;
constexpr size_t kMaxColumns = 500;

/// A scale of bytes on which equal steps are equal ratios.
class ByteScale {
 public:
  ByteScale(uint64_t least, uint64_t most)
      : top_(kHeadroom * static_cast<double>(std::max<uint64_t>(most, 2))),
        bottom_(std::max({static_cast<double>(least) / 2, top_ / kMaxRatio, 1.0})) {}

  [[nodiscard]] double share(uint64_t bytes) const {
    return std::log(std::max(static_cast<double>(bytes), 1.0) / bottom_) / std::log(top_ / bottom_);
  }

  /// Powers of ten, and where those are few, twice and five times each.
  [[nodiscard]] std::vector<uint64_t> ticks() const {
    constexpr double kFewPowers = 300;
    std::vector<uint64_t> found;
    for (uint64_t power = 1; static_cast<double>(power) <= top_; power *= 10)
      for (const uint64_t tick : {power, 2 * power, 5 * power})
        if ((tick == power || top_ / bottom_ < kFewPowers) && share(tick) >= 0 && share(tick) <= 1)
          found.push_back(tick);
    return found;
  }

 private:
  static constexpr double kHeadroom = 1.3;
  static constexpr double kMaxRatio = 1e5;

  double top_;
  double bottom_;
};

class ProfileChart {
 public:
  ProfileChart(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Plan& plan)
      : analysis_(analysis),
        costs_(costs),
        plan_(plan),
        steps_(analysis.timeline.order.size()),
        columns_(std::min(steps_, kMaxColumns)) {}

  std::string draw() {
    add(R"(<svg class="profile" height="{}" role="img" aria-label="The profile of the model, with its cuts">)",
        kHeight);
    draw_crossing();
    draw_shares();
    draw_shards();
    draw_layers();
    draw_places();
    add("</svg>");
    return std::move(svg_);
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    svg_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  [[nodiscard]] double x(size_t position) const {
    return 100 * static_cast<double>(position) / static_cast<double>(steps_);
  }
  [[nodiscard]] size_t column_start(size_t column) const { return column * steps_ / columns_; }

  /// A path knows no percent, so it gets a box that is stretched.
  void draw_stretched(const std::string& shape) {
    add(R"(<svg width="100%" height="{0}" viewBox="0 0 100 {0}" preserveAspectRatio="none">{1}</svg>)",
        kHeight, shape);
  }

  void draw_level(std::string_view kind, double y) {
    add(R"(<line class="{0}" x2="100%" y1="{1:.1f}" y2="{1:.1f}"/>)", kind, y);
  }
  void draw_label(double y, std::string_view label) {
    add(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", -kTextDrop, y + kTextDrop, label);
  }

  void draw_title(const Panel& panel, std::string_view title, const std::string& legend) {
    add(R"(<text class="title" x="{0}" y="{1}">{2}</text><text x="{0}" y="{3}">{4}</text>)", -kMargin,
        panel.top - 30, title, panel.top - 13, legend);
  }

  /// It spans the input's size and all but the narrowest few places, which lie at the ends of a model.
  [[nodiscard]] ByteScale scale_with(uint64_t input) const {
    constexpr size_t kPlacesForOneLeftOut = 20;
    std::vector<uint64_t> bytes(costs_.crossing_bytes.begin() + 1, costs_.crossing_bytes.end() - 1);
    std::ranges::sort(bytes);
    const uint64_t least = bytes[bytes.size() / kPlacesForOneLeftOut];
    const uint64_t most = std::max(bytes.back(), input);

    // Token ids are so small that they would flatten all else.
    constexpr uint64_t kNear = 20;
    return {input >= least / kNear ? std::min(least, input) : least, most};
  }

  /// A column may stand for several places. It is dark up to the narrowest of them, and light up to the
  /// widest.
  void draw_crossing() {
    const uint64_t input = source_bytes(analysis_, costs_);
    const ByteScale scale = scale_with(input);
    const auto y = [&](uint64_t bytes) { return kCrossingPanel.y(scale.share(bytes)); };
    draw_title(kCrossingPanel, "Bytes that cross a cut here",
               fmt::format(R"(<tspan class="input">┅ the input itself, {}{}</tspan>)", describe_size(input),
                           scale.share(input) < 0 ? ", which is below the scale" : ""));
    for (const uint64_t tick : scale.ticks()) {
      draw_level("rule", y(tick));
      draw_label(y(tick), absl::StrReplaceAll(describe_size(tick), {{".0", ""}}));
    }

    for (const bool is_widest : {true, false}) {
      std::string path = fmt::format("M0 {}", kCrossingPanel.bottom);
      for (size_t column = 0; column < columns_; ++column) {
        const size_t start = column_start(column);
        const size_t end = column_start(column + 1);
        const auto [least, most] =
            std::ranges::minmax(std::span(costs_.crossing_bytes).subspan(start, end - start));
        path += fmt::format("V{:.1f}H{:.2f}", y(is_widest ? most : least), x(end));
      }
      draw_stretched(fmt::format(R"(<path class="crossing" d="{}V{}z"/>)", path, kCrossingPanel.bottom));
    }
    draw_level("input", y(input));
  }

  void draw_share(std::string_view kind, const std::vector<uint64_t>& before) {
    const auto total = static_cast<double>(std::max<uint64_t>(before.back(), 1));
    std::string points;
    for (size_t column = 0; column <= columns_; ++column) {
      const size_t position = column_start(column);
      points += fmt::format("{:.2f},{:.1f} ", x(position),
                            kSharePanel.y(static_cast<double>(before[position]) / total));
    }
    draw_stretched(fmt::format(R"(<polyline class="{}" points="{}"/>)", kind, points));
  }

  void draw_shares() {
    const std::vector<uint64_t> weight_bytes = running_weight_bytes(analysis_);
    draw_title(
        kSharePanel, "Share that lies before",
        fmt::format(
            R"(<tspan class="weights">━ weights, of {}</tspan> <tspan class="flops" dx="10">┅ flops, of {}</tspan>)",
            describe_size(weight_bytes.back()), describe_flops(costs_.flops_before.back())));
    for (const int percent : {0, 50, 100}) {
      draw_level("rule", kSharePanel.y(percent / 100.0));
      draw_label(kSharePanel.y(percent / 100.0), fmt::format("{}%", percent));
    }
    draw_share("weights", weight_bytes);
    draw_share("flops", costs_.flops_before);
  }

  /// Each is as wide as it has steps, which also places a plan that does not keep to the timeline.
  void draw_shards() {
    draw_label(kShardPanel.y(0.5), "Shard");
    size_t start = 0;
    for (size_t index = 0; index < plan_.shards.size(); ++index) {
      const size_t end = start + plan_.shards[index].steps.size();
      const double width = x(end) - x(start);
      add(R"(<rect x="{:.2f}%" y="{}" width="{:.2f}%" height="{}" fill="{}"><title>Shard {}</title></rect>)",
          x(start), kShardPanel.top, width, kShardPanel.bottom - kShardPanel.top, shard_colour(index), index);
      if (width >= kWideLabel / 2)
        add(R"(<text class="shard{}" x="{:.2f}%" y="{}">{}</text>)", width >= kNarrowLabel / 2 ? "" : " wide",
            x(start) + (width / 2), kShardPanel.y(0.5) + kTextDrop, index);
      for (const Panel& panel : {kCrossingPanel, kSharePanel})
        if (index > 0)
          add(R"(<line class="chosen" x1="{0:.2f}%" x2="{0:.2f}%" y1="{1}" y2="{2}"/>)", x(start), panel.top,
              panel.bottom);
      start = end;
    }
  }

  void draw_layers() {
    const std::vector<Layer>& layers = analysis_.layers.list;
    if (!layers.empty()) draw_label(kLayerBaseline - kTextDrop, "Layer");

    double free_from = 0;
    double free_if_narrow = 0;
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      const double left = x(analysis_.timeline.layer(layer).begin);
      if (left < free_from) continue;
      const bool fits_narrow = left >= free_if_narrow && left < 100 - (kNarrowLabel / 2);
      add(R"(<g{0}><title>{1}</title><line class="tick" x1="{2:.2f}%" x2="{2:.2f}%" y1="{3}" y2="{4}"/><text x="{2:.2f}%" dx="3" y="{4}">{5}</text></g>)",
          fits_narrow ? "" : R"( class="wide")", escape(layers[layer].name), left, kShardPanel.bottom,
          kLayerBaseline, escape(layer_number(layers[layer].name)));
      free_from = left + kWideLabel;
      if (fits_narrow) free_if_narrow = left + kNarrowLabel;
    }
  }

  /// The narrowest place of each column answers for all up to the next.
  void draw_places() {
    const CutList list = list_cuts(analysis_, costs_);
    std::vector<size_t> shown;
    const auto column_of = [&](size_t cut) { return list.positions[cut] * columns_ / steps_; };
    for (size_t cut = 0; cut < list.cuts.size(); ++cut) {
      if (shown.empty() || column_of(shown.back()) != column_of(cut))
        shown.push_back(cut);
      else if (list.cuts[cut].crossing_bytes < list.cuts[shown.back()].crossing_bytes)
        shown.back() = cut;
    }

    for (size_t i = 0; i < shown.size(); ++i) {
      const CutSummary& cut = list.cuts[shown[i]];
      const double left = x(list.positions[shown[i]]);
      const double right = x(i + 1 < shown.size() ? list.positions[shown[i + 1]] : steps_);
      add(R"(<rect class="place" x="{:.2f}%" width="{:.2f}%" y="{}" height="{}"><title>--cut-at {}&#10;{} crosses, after {} of weights and {}</title></rect>)",
          left, right - left, kCrossingPanel.top, kSharePanel.bottom - kCrossingPanel.top, escape(cut.cut_at),
          describe_size(cut.crossing_bytes), describe_size(cut.weight_bytes), describe_flops(cut.flops));
    }
  }

  const ModelAnalysis& analysis_;
  const WorkloadCosts& costs_;
  const Plan& plan_;
  size_t steps_;
  size_t columns_;
  std::string svg_;
};

}  // namespace

std::string draw_profile(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Plan& plan) {
  const bool can_be_cut = analysis.timeline.order.size() > 1;
  return can_be_cut ? ProfileChart(analysis, costs, plan).draw() : "";
}

}  // namespace onnxsplit
