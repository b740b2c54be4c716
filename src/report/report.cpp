#include "report/report.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/messages.h"
#include "report/marks.h"
#include "report/profile_chart.h"

namespace onnxsplit {
namespace {

constexpr std::string_view kPageStart = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere } h2 { margin: 1.8rem 0 .5rem; font-size: 1.15rem }
p, th { color: GrayText } p { margin: .4rem 0 }
table { width: 100%; border-collapse: collapse }
th { text-align: left; font-weight: 500 } td, th { padding: .3rem .5rem; border-bottom: 1px solid #8883 }
code, p, td { overflow-wrap: anywhere } code { font-size: .87rem } .number { text-align: right; white-space: nowrap }
.strip { display: flex; flex-wrap: wrap; gap: 3px }
.strip span, .chip { padding: .45rem .3rem; min-width: 1.7rem; border-radius: 3px; color: #fff; text-align: center; font-size: .8rem }
.chip { display: inline-block; padding: .05rem .2rem }
.track { width: min(16rem, 13vw); height: 1rem; background: #8882 } .track div { height: 100% }
.limited { border-right: 3px solid #d33 } .cut td { font-weight: 600; background: #8881 }
.profile { display: block; width: calc(100% - 56px); margin-left: 56px; overflow: visible; font-size: 12px }
.profile text { fill: GrayText } .profile polyline { fill: none; stroke-width: 2; vector-effect: non-scaling-stroke }
.profile .title { fill: CanvasText; font-size: 13px } .profile .shard { fill: #fff; text-anchor: middle }
.rule { stroke: #8884 } .tick { stroke: #888 } .crossing { fill: #6f8fa8; opacity: .5 }
.chosen { stroke: #d33; stroke-width: 1.5 } .place { fill: transparent } .place:hover { fill: #8886 }
line.input { stroke: #2a9d5c; stroke-width: 1.5; stroke-dasharray: 6 3 } tspan.input { fill: #2a9d5c }
polyline.weights { stroke: #2b8ac6 } tspan.weights { fill: #2b8ac6 }
polyline.flops { stroke: #d07a1f; stroke-dasharray: 6 3 } tspan.flops { fill: #d07a1f }
@media (max-width: 60rem) { .wide { display: none } }
@media (max-width: 40rem) { :root { font-size: 13px } td, th { padding: .3rem .2rem } th.number { white-space: normal } }
</style>
)";

constexpr size_t kMaxRows = 24;

std::string chip(size_t shard) {
  return fmt::format(R"(<span class="chip" style="background:{}">{}</span>)", shard_colour(shard), shard);
}

/// A table cell with a bar. A red mark at its end stands for a limit.
std::string bar_cell(double value, double full, size_t shard, bool is_limited) {
  return fmt::format(R"(<td><div class="track{}"><div style="width:{:.1f}%;background:{}"></div></div>)",
                     is_limited ? " limited" : "", full > 0 ? 100 * value / full : 0, shard_colour(shard));
}

std::string describe_speed(const Device& device) {
  return device.is_absolute ? describe_flops(static_cast<uint64_t>(device.speed)) + "S"
                            : fmt::format("speed {}", device.speed);
}

class Page {
 public:
  Page(const ModelAnalysis& analysis, const WorkloadCosts& costs, const Plan& plan, const Manifest& manifest)
      : analysis_(analysis), costs_(costs), plan_(plan), manifest_(manifest) {}

  std::string draw() {
    uint64_t total = 0;
    for (const ShardSummary& shard : manifest_.shards) total += shard.file_bytes;
    add("<title>{0}: plan</title></head><body><h1>{0}</h1><p>{1}, {2} in all. {3}, found by: {4}.</p>",
        escape(manifest_.source), count_of(manifest_.shards.size(), "shard"), describe_size(total),
        count_of(analysis_.layers.list.size(), "layer"), analysis_.layers.found_by);
    draw_variants();
    draw_layers();
    draw_choice();
    if (!plan_.costs.empty()) draw_devices();
    draw_sizes(manifest_.limits.max_size);
    draw_ops();
    draw_cuts();
    draw_copies();
    add("</body></html>");
    return std::move(html_);
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    html_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  void draw_variants() {
    if (manifest_.variants.empty()) return;
    add("<h2>Variants</h2><p>They have the same cuts and share their data files. The rest of this page is "
        "about "
        "<code>{}</code>.</p>",
        escape(manifest_.variants.front().name));
    add(R"(<table><tr><th>Shard<th>File<th>Takes from other shards<th class="number">Nodes<th class="number">On disk)");
    for (const Variant& variant : manifest_.variants) {
      std::vector<std::string> pairs;
      for (const auto& [name, size] : variant.settings.dims)
        pairs.push_back(fmt::format("{}={}", name, size));
      for (const auto& [name, value] : variant.settings.fixed_inputs)
        pairs.push_back(fmt::format("{}={}", name, value));
      add(R"(<tr class="cut"><td colspan="5">{}: <code>{}</code>)", escape(variant.name),
          escape(fmt::format("{}", fmt::join(pairs, ", "))));
      for (size_t index = 0; index < variant.shards.size(); ++index)
        draw_variant_shard(variant.shards[index], index);
    }
    add("</table>");
  }

  void draw_variant_shard(const ShardSummary& shard, size_t index) {
    add("<tr><td>{}<td><code>{}</code><td>", chip(index), escape(shard.file));
    for (const ShardInput& input : shard.inputs)
      if (input.from) add(R"(<code title="{}">{}</code>)", escape(input.name), escape(describe_type(input)));
    add(R"(<td class="number">{}<td class="number">{})", shard.nodes, describe_size(shard.file_bytes));
  }

  /// A section that is cut inside gets a cell in each of its shards' colours.
  void draw_section(const StepRange& section, std::string_view label, std::string_view name) {
    std::map<uint32_t, std::vector<StepId>> parts;
    for (const StepId step : analysis_.timeline.steps(section))
      parts[plan_.placement.shard_of[step]].push_back(step);
    for (const auto& [shard, steps] : parts)
      add(R"(<span style="background:{}" title="{}: {} in shard {}">{}</span>)", shard_colour(shard),
          escape(name), describe_size(analysis_.weight_bytes(steps)), shard, escape(label));
  }

  void draw_layers() {
    const std::vector<Layer>& layers = analysis_.layers.list;
    add(R"(<h2>Layers</h2><div class="strip">)");
    draw_section(analysis_.timeline.embeddings(), layers.empty() ? "part" : "embeddings",
                 layers.empty() ? "the model" : "before the first layer");
    for (size_t i = 0; i < layers.size(); ++i)
      draw_section(analysis_.timeline.layer(i), layer_number(layers[i].name), layers[i].name);
    draw_section(analysis_.timeline.head(), "head", "after the last layer");
    add("</div>");
  }

  void draw_choice() {
    add("<h2>Where it can be cut</h2>");
    add("<p>The model runs from left to right, and red lines mark the cuts. Point at a place to see the flag "
        "that cuts there.");
    if (const DimSizes& sizes = costs_.workload.sizes; !sizes.empty())
      add("Sizes on this page are at <code>{}</code>.", escape(describe_sizes(sizes)));
    add("</p>{}", draw_profile(analysis_, costs_, plan_));
  }

  /// With no devices, each shard is held against the heaviest.
  void draw_devices() {
    const std::vector<Device>& devices = manifest_.limits.devices;
    const bool has_devices = !devices.empty();
    const auto peak = [&](size_t index) { return manifest_.shards[index].peak_bytes.value_or(0); };
    const auto flops = [&](size_t index) { return manifest_.shards[index].flops.value_or(0); };
    const auto time = [&](size_t index) {
      return manifest_.shards[index].seconds.value_or(static_cast<double>(flops(index)) /
                                                      (has_devices ? devices[index].speed : 1));
    };

    uint64_t highest = 0;
    double longest = 0;
    for (size_t index = 0; index < manifest_.shards.size(); ++index) {
      highest = std::max(highest, peak(index));
      longest = std::max(longest, time(index));
    }

    add(R"(<h2>Memory and time</h2><table><tr><th>Shard{}<th class="number">Peak memory<th>Against {})"
        R"(<th class="number">Work<th>Time, against the slowest)",
        has_devices ? "<th>Device" : "", has_devices ? "the device's" : "the largest");
    for (size_t index = 0; index < manifest_.shards.size(); ++index) {
      const uint64_t full = has_devices ? devices[index].memory_bytes : highest;
      add("<tr><td>{}", chip(index));
      if (has_devices) add("<td>{}, {}", describe_size(full), describe_speed(devices[index]));
      add(R"(<td class="number">{}{})", describe_size(peak(index)),
          bar_cell(static_cast<double>(peak(index)), static_cast<double>(full), index, has_devices));
      add(R"(<td class="number">{}{})", describe_flops(flops(index)),
          bar_cell(time(index), longest, index, false));
      if (manifest_.shards[index].seconds) add("{:.3g}&nbsp;s", time(index));
    }
    add("</table>");
    if (manifest_.workloads.size() > 1)
      add("<p>Memory is the most at any of the {} workloads.</p>", manifest_.workloads.size());
  }

  void draw_sizes(std::optional<uint64_t> limit) {
    const uint64_t full =
        limit.value_or(std::ranges::max(manifest_.shards, {}, &ShardSummary::file_bytes).file_bytes);
    add(R"(<h2>Shards</h2><table><tr><th>Shard<th>Layers<th class="number">Nodes<th class="number">On disk<th>{})",
        limit ? "Against the limit of " + describe_size(*limit) : "Against the largest");
    for (size_t index = 0; index < manifest_.shards.size(); ++index) {
      const ShardSummary& shard = manifest_.shards[index];
      add(R"(<tr><td>{}<td><code>{}</code><td class="number">{}<td class="number">{})", chip(index),
          escape(name_range(shard.layers)), shard.nodes, describe_size(shard.file_bytes));
      add("{}", bar_cell(static_cast<double>(shard.file_bytes), static_cast<double>(full), index,
                         limit.has_value()));
    }
    add("</table>");
  }

  void draw_ops() {
    add(R"(<h2>Ops</h2><table><tr><th>Shard<th>Nodes by op type)");
    for (size_t index = 0; index < manifest_.shards.size(); ++index) {
      const ShardSummary& shard = manifest_.shards[index];
      const char* const side = shard.on_device == true ? "&nbsp;device" : "&nbsp;host";
      add("<tr><td>{}{}<td>{}", chip(index), shard.on_device ? side : "", escape(describe_ops(shard.ops)));
    }
    add("</table>");
    for (const std::string& line : describe_offload(manifest_)) add("<p>{}</p>", escape(line));
  }

  void draw_cuts() {
    if (manifest_.shards.size() == 1) return;
    add("<h2>What crosses each cut</h2>");
    add(R"(<table><tr><th>Tensor<th>Type<th>From<th class="number">Size)");
    for (size_t index = 1; index < manifest_.shards.size(); ++index) {
      std::vector<ShardInput> crossing = manifest_.shards[index].inputs;
      std::erase_if(crossing, [](const ShardInput& input) { return !input.from; });
      const auto bytes = [&](const ShardInput& input) {
        const ValueId id = analysis_.model.graph.find(input.name);  // a name that is no UTF-8 was changed
        return id == kNone ? 0 : costs_.graph.bytes[id];
      };
      std::ranges::stable_sort(crossing, std::greater(), bytes);
      uint64_t total = 0;
      for (const ShardInput& input : crossing) total += bytes(input);
      add(R"(<tr class="cut"><td colspan="3">Into {}: {}<td class="number">{})", chip(index),
          count_of(crossing.size(), "tensor"), describe_size(total));
      for (const ShardInput& input : crossing)
        add(R"(<tr><td><code>{}</code><td><code>{}</code><td>{}<td class="number">{})", escape(input.name),
            escape(describe_type(input)), chip(input.from.value_or(0)), describe_size(bytes(input)));
    }
    add("</table>");
  }

  void draw_copies() {
    std::map<WeightId, std::set<uint32_t>> holders;
    for (uint32_t index = 0; index < plan_.shards.size(); ++index)
      for (const NodeId node : plan_.shards[index].nodes)
        if (const StepId step = analysis_.flow.step_of[node]; step != kNone)
          for (const WeightId id : charged_weights(analysis_.flow, analysis_.traffic, step))
            holders[id].insert(index);

    std::vector<WeightId> copied;
    uint64_t extra = 0;
    for (const auto& [id, shards] : holders) {
      if (shards.size() > 1) copied.push_back(id);
      extra += (shards.size() - 1) * analysis_.flow.weights[id].bytes;
    }
    add("<h2>Weights that are copied</h2>");
    if (copied.empty()) return add("<p>None: each weight is in one shard.</p>");
    add("<p>{} in more than one shard, which adds {}.</p>", count_of(copied.size(), "weight"),
        describe_size(extra));
    std::ranges::stable_sort(copied, std::greater(),
                             [&](WeightId id) { return analysis_.flow.weights[id].bytes; });
    add(R"(<table><tr><th>{}<th>Shards<th class="number">Size)",
        copied.size() > kMaxRows ? "The largest" : "Weight");
    copied.resize(std::min(copied.size(), kMaxRows));
    for (const WeightId id : copied) {
      add("<tr><td><code>{}</code><td>", escape(analysis_.flow.weights[id].name));
      for (const uint32_t shard : holders[id]) add("{}", chip(shard));
      add(R"(<td class="number">{})", describe_size(analysis_.flow.weights[id].bytes));
    }
    add("</table>");
  }

  const ModelAnalysis& analysis_;
  const WorkloadCosts& costs_;
  const Plan& plan_;
  const Manifest& manifest_;
  std::string html_{kPageStart};
};

}  // namespace

std::string draw_report(const ModelAnalysis& analysis, const Plan& plan, const Manifest& manifest) {
  if (!plan.costs.empty()) return Page(analysis, *plan.costs.front(), plan, manifest).draw();
  const WorkloadCosts usual = count_costs(ShardBuilder(analysis, manifest.settings.recompute), {}, false);
  return Page(analysis, usual, plan, manifest).draw();
}

}  // namespace onnxsplit
