#include "verify/feeds.h"

#include <algorithm>

#include "base/messages.h"
#include "rewrite/fixed_value.h"
#include "verify/npz.h"

namespace onnxsplit {
namespace {

bool fits(const Array& array, const Type& type) {
  const auto allows = [](const Dim& dim, int64_t size) { return dim.constant().value_or(size) == size; };
  return array.element == type.element &&
         (!type.shape || std::ranges::equal(*type.shape, array.dims, allows));
}

Feed checked_feed(const Model& model, const Inference& shapes, const std::string& origin, Arrays arrays,
                  const Observer& observer) {
  std::vector<std::string> keys;
  for (const auto& [name, array] : arrays) keys.push_back(name);
  Feed feed{.origin = origin};
  for (const ValueId id : model.graph.inputs) {
    if (!model.is_input(id)) continue;
    const std::string name = model.graph.name(id);
    auto entry = arrays.extract(name);
    if (entry.empty() && model.graph.values[id].has_weight()) continue;
    if (entry.empty())
      fail<FileError>("{} has no key '{}', which is an input of the model; its keys are: {}", origin, name,
                      list_names(keys));
    if (!fits(entry.mapped(), shapes.types[id]))
      fail<FileError>("'{}' in {} is {}, but the model takes {}; save it so", name, origin,
                      entry.mapped().describe(),
                      describe_type(describe_tensor(name, shapes.symbols.spell(shapes.types[id]))));
    feed.arrays.insert(std::move(entry));
  }
  for (const auto& [name, array] : arrays)
    warn(observer, fmt::format("'{}' in {} is no input of the model, and is not used", name, origin));
  return feed;
}

}  // namespace

Arrays fixed_arrays(const Model& model, const Settings& settings) {
  Arrays arrays;
  for (const auto& [name, text] : settings.fixed_inputs) {
    const TensorProto value = fixed_value(model, name, text);
    arrays[name] = {.element = value.data_type(),
                    .dims = {value.dims().begin(), value.dims().end()},
                    .bytes = value.raw_data()};
  }
  return arrays;
}

std::vector<Feed> read_feeds(const Model& model, const Inference& shapes, const std::vector<fs::path>& paths,
                             const Arrays& fixed, const Observer& observer) {
  std::vector<Feed> feeds;
  std::string objection;
  for (const fs::path& path : paths) {
    Arrays arrays = read_npz(path);
    const auto differs = std::ranges::find_if(fixed, [&](const auto& input) {
      const auto given = arrays.extract(input.first);
      return !given.empty() && (given.mapped().count() != 1 || given.mapped().at(0) != input.second.at(0));
    });
    if (differs == fixed.end()) {
      feeds.push_back(checked_feed(model, shapes, path.string(), std::move(arrays), observer));
      continue;
    }
    objection = fmt::format("{} has another value for '{}' than the shards were made for", path.string(),
                            differs->first);
    if (paths.size() > 1) warn(observer, objection + ", so it is passed over");
  }
  if (feeds.empty()) fail<FileError>("{}; give inputs with that value", objection);
  return feeds;
}

}  // namespace onnxsplit
