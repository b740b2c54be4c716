// Two panels over one axis, which is the timeline: the bytes that cross, on a scale of powers of ten, and the
// share of the weights and of the flops that lies before. Below them run the shards and the numbers of the
// layers.
#include "report/profile_chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/messages.h"
#include "plan/cut_list.h"

namespace onnxsplit {
namespace {

constexpr std::array kColours = {"#0067a5", "#b85400", "#007a5a", "#9a4d87",
                                 "#6a5acd", "#7a6a00", "#a8323e", "#46606e"};

/// A strip across the chart, in its own units.
struct Panel {
  double top;
  double bottom;

  [[nodiscard]] double y(double share) const {
    return bottom - (std::clamp(share, 0.0, 1.0) * (bottom - top));
  }
};

constexpr double kLeft = 70;
constexpr double kWidth = 1000;
constexpr Panel kCrossingPanel = {.top = 28, .bottom = 168};
constexpr Panel kSharePanel = {.top = 208, .bottom = 328};
constexpr Panel kShardPanel = {.top = 336, .bottom = 356};
constexpr double kLayerBaseline = 375;
constexpr double kLabelWidth = 30;  // of a layer's or a shard's number
constexpr double kTextDrop = 4;     // from the middle of a line of text to its baseline
constexpr size_t kMaxColumns = 500;
constexpr int kMaxDecades = 5;

class ProfileChart {
 public:
  ProfileChart(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Plan& plan)
      : analysis_(analysis),
        costs_(costs),
        plan_(plan),
        steps_(analysis.timeline.order.size()),
        columns_(std::min(steps_, kMaxColumns)) {}

  std::string draw() {
    add(R"(<svg class="profile" viewBox="0 0 1080 385" role="img" aria-label="The profile of the model, with its cuts">)");
    draw_crossing();
    draw_shares();
    draw_shards();
    draw_layers();
    add("</svg>");
    return std::move(svg_);
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    svg_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  [[nodiscard]] double x(size_t position) const {
    return kLeft + (kWidth * static_cast<double>(position) / static_cast<double>(steps_));
  }
  [[nodiscard]] size_t column_start(size_t column) const { return column * steps_ / columns_; }

  void draw_rule(double y, const std::string& label) {
    add(R"(<path class="rule" d="M{} {:.1f}h{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft,
        y, kWidth, kLeft - kTextDrop, y + kTextDrop, label);
  }

  /// A column may stand for several places. It is dark up to the narrowest of them, and light up to the
  /// widest.
  void draw_crossing() {
    const std::span<const uint64_t> bytes = costs_.crossing_bytes;
    const auto exponent = [](uint64_t size) {
      return std::log10(static_cast<double>(std::max<uint64_t>(size, 1)));
    };
    const int top = static_cast<int>(exponent(std::ranges::max(bytes))) + 1;
    const int narrowest = static_cast<int>(exponent(std::ranges::min(bytes.subspan(1, steps_ - 1))));
    const int bottom = std::max({narrowest - 1, top - kMaxDecades, 0});
    const auto y = [&](double power) { return kCrossingPanel.y((power - bottom) / (top - bottom)); };

    add(R"(<text class="title" x="{}" y="16">Bytes that cross a cut here</text>)", kLeft);
    for (int power = bottom; power <= top; ++power)
      draw_rule(y(power), describe_size(static_cast<uint64_t>(std::pow(10.0, power))));

    for (const bool is_widest : {true, false}) {
      std::string path = fmt::format("M{} {}", kLeft, kCrossingPanel.bottom);
      for (size_t column = 0; column < columns_; ++column) {
        const size_t start = column_start(column);
        const size_t end = column_start(column + 1);
        const auto [least, most] = std::ranges::minmax(bytes.subspan(start, end - start));
        path += fmt::format("V{:.1f}H{:.1f}", y(exponent(is_widest ? most : least)), x(end));
      }
      add(R"(<path class="crossing" d="{}V{}z"/>)", path, kCrossingPanel.bottom);
    }
  }

  void draw_share(std::string_view kind, const std::vector<uint64_t>& before) {
    const auto total = static_cast<double>(std::max<uint64_t>(before.back(), 1));
    std::string points;
    for (size_t column = 0; column <= columns_; ++column) {
      const size_t position = column_start(column);
      points += fmt::format("{:.1f},{:.1f} ", x(position),
                            kSharePanel.y(static_cast<double>(before[position]) / total));
    }
    add(R"(<polyline class="{}" points="{}"/>)", kind, points);
  }

  void draw_shares() {
    const std::vector<uint64_t> weight_bytes = running_weight_bytes(analysis_);
    add(R"(<text class="title" x="{}" y="196">Share that lies before: <tspan class="weights">━ weights, of {}</tspan> )"
        R"(<tspan class="flops" dx="10">┅ flops, of {}</tspan></text>)",
        kLeft, describe_size(weight_bytes.back()), describe_flops(costs_.flops_before.back()));
    for (const int percent : {0, 50, 100})
      draw_rule(kSharePanel.y(percent / 100.0), fmt::format("{}%", percent));
    draw_share("weights", weight_bytes);
    draw_share("flops", costs_.flops_before);
  }

  /// Each is as wide as it has steps, which also places a plan that does not keep to the timeline.
  void draw_shards() {
    const double baseline = kShardPanel.y(0.5) + kTextDrop;
    add(R"(<text x="{}" y="{}" text-anchor="end">Shard</text>)", kLeft - kTextDrop, baseline);
    size_t start = 0;
    for (size_t index = 0; index < plan_.shards.size(); ++index) {
      const size_t end = start + plan_.shards[index].steps.size();
      const double width = x(end) - x(start);
      add(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>Shard {}</title></rect>)",
          x(start), kShardPanel.top, width, kShardPanel.bottom - kShardPanel.top, shard_colour(index), index);
      if (width >= kLabelWidth / 2)
        add(R"(<text class="shard" x="{:.1f}" y="{}">{}</text>)", x(start) + (width / 2), baseline, index);
      if (index > 0)
        add(R"(<path class="chosen" d="M{0:.1f} {1}V{2}M{0:.1f} {3}V{4}"><title>Cut before shard {5}</title></path>)",
            x(start), kCrossingPanel.top, kCrossingPanel.bottom, kSharePanel.top, kShardPanel.bottom, index);
      start = end;
    }
  }

  void draw_layers() {
    const size_t count = analysis_.layers.list.size();
    if (count == 0) return;
    add(R"(<text x="{}" y="{}" text-anchor="end">Layer</text>)", kLeft - kTextDrop, kLayerBaseline);

    double free_from = kLeft;
    for (size_t layer = 0; layer < count; ++layer) {
      const double left = x(analysis_.timeline.layer(layer).begin);
      if (left < free_from) continue;
      add(R"(<path class="tick" d="M{:.1f} {}V{}"/><text x="{:.1f}" y="{}">{}</text>)", left,
          kShardPanel.bottom, kLayerBaseline, left + kTextDrop, kLayerBaseline, layer);
      free_from = left + kLabelWidth;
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

std::string_view shard_colour(size_t shard) { return kColours[shard % kColours.size()]; }

std::string draw_profile(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Plan& plan) {
  const bool can_be_cut = analysis.timeline.order.size() > 1;
  return can_be_cut ? ProfileChart(analysis, costs, plan).draw() : "";
}

}  // namespace onnxsplit
