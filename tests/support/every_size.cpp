#include "support/every_size.h"

#include <algorithm>
#include <optional>
#include <random>

#include "onnxsplit/check.h"
#include "shapes/inference.h"
#include "support/running.h"
#include "verify/runtime.h"

namespace onnxsplit::test {
namespace {

/// Each way to give the symbols sizes up to `largest`.
std::vector<DimSizes> every_choice(const Inference& shapes, int64_t largest) {
  std::set<std::string> symbols;
  for (const Type& type : shapes.symbols.input_types())
    for (const Dim& dim : type.shape.value_or(Shape())) symbols.merge(symbols_in(dim));

  std::vector<DimSizes> choices(1);
  for (const std::string& symbol : symbols) {
    std::vector<DimSizes> longer;
    for (const DimSizes& choice : choices)
      for (int64_t size = 0; size <= largest; ++size) longer.emplace_back(choice)[symbol] = size;
    choices = std::move(longer);
  }
  return choices;
}

Dim evaluated(const Dim& dim, const DimSizes& sizes) {
  return substitute(dim, [&](const Dim& symbol) {
    return sizes.contains(symbol.text()) ? sizes.at(symbol.text()) : Dim();
  });
}

RuntimeValues noise_for(const Model& model, const Inference& shapes, const DimSizes& sizes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  Arrays arrays;
  for (const ValueId id : model.graph.inputs) {
    Array& array = arrays[model.graph.name(id)];
    array.element = TensorProto::FLOAT;
    for (const Dim& dim : shapes.types[id].shape.value_or(Shape()))
      array.dims.push_back(evaluated(dim, sizes).known_least());
    for (size_t i = 0; i < array.count(); ++i) array.push_back(static_cast<double>(random() % 9) - 4);
  }
  return to_runtime(arrays);
}

std::optional<RuntimeValues> run_if_accepted(const fs::path& model, const RuntimeValues& feed) {
  try {
    return run_model(model, feed);
  } catch (const RuntimeError&) {
    return std::nullopt;
  }
}

}  // namespace

Split split_for_every_size(const std::string& text, const SplitOptions& options, int opset) {
  Split result = split_only(save(text, opset), options);
  EXPECT_THAT(check(result.folder).faults, IsEmpty());

  const Model model = load_model(result.source);
  const Inference axes = infer_shapes(model, {.distrust_declarations = true});
  load_runtime();
  int accepted = 0;
  for (const DimSizes& sizes : every_choice(axes, 2)) {
    RuntimeValues values = noise_for(model, axes, sizes);
    const std::optional<RuntimeValues> expected = run_if_accepted(result.source, values);
    if (!expected) continue;
    ++accepted;
    for (const ShardSummary& shard : result.manifest.shards)
      values.merge(run_model(result.folder / shard.file, values));
    for (const auto& [name, value] : *expected)
      EXPECT_TRUE(to_arrays(values.at(name)) == to_arrays(value)) << fmt::format("{} at {}", name, sizes);
  }
  EXPECT_GT(accepted, 0);
  return result;
}

std::string shape_for_every_size(const std::string& text, int opset) {
  const Model model = load(text, opset);
  const Inference shapes = infer_shapes(model);
  load_runtime();
  int accepted = 0;
  for (const DimSizes& sizes : every_choice(shapes, 3)) {
    if (std::ranges::count(sizes, 0, &DimSizes::value_type::second) > 1) continue;
    const std::optional<RuntimeValues> outputs =
        run_if_accepted(model.path(), noise_for(model, shapes, sizes));
    for (const auto& [name, value] : outputs.value_or(RuntimeValues())) {
      ++accepted;
      const std::optional<Shape>& claimed = shapes.types[model.graph.find(name)].shape;
      const Array actual = to_arrays(value).front();
      const auto is_true = [&](const Dim& dim, int64_t size) {
        return dim.newest_symbol() > 0 || evaluated(dim, sizes) == size;
      };
      EXPECT_TRUE(!claimed || std::ranges::equal(*claimed, actual.dims, is_true))
          << fmt::format("{} is {} at {}", name, actual.describe(), sizes);
    }
  }
  EXPECT_GT(accepted, 0);
  const std::optional<Shape>& last = shapes.types[model.graph.outputs.back()].shape;
  return last ? to_text(*last) : "no rank";
}

}  // namespace onnxsplit::test
