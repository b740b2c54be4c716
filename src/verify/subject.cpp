#include "verify/subject.h"

#include "plan/variant_list.h"
#include "prepare/prepare.h"
#include "rewrite/length_inputs.h"
#include "verify/feeds.h"

namespace onnxsplit {
namespace {

DimSizes joined_sizes(DimSizes of_shards, const DimSizes& asked) {
  for (const auto& [name, size] : asked)
    if (of_shards.try_emplace(name, size).first->second != size)
      fail<PlanError>("the shards were made for {}={}, not {}; drop that {}, or split again with it", name,
                      of_shards[name], size, option("dim"));
  return of_shards;
}

/// The shards are held against the source's own mask and its whole weights.
Inference prepare_and_infer(Model& model, Settings settings, const DimSizes& dims, const Observer& observer) {
  settings.length_inputs = false;
  prepare(model, settings, {.of_weights = false, .are_found = false}, observer);
  return infer_shapes(model, {.dims = dims});
}

Array one_int32(std::vector<int64_t> dims, double value) {
  Array array{.element = TensorProto::INT32, .dims = std::move(dims)};
  array.push_back(value);
  return array;
}

}  // namespace

Subject::Subject(Model source, Variant shards, const DimSizes& sizes, const Observer& observer)
    : variant(std::move(shards)),
      model(std::move(source)),
      fixed(fixed_arrays(model, variant.settings)),
      dims(joined_sizes(variant.settings.dims, sizes)),
      shapes(prepare_and_infer(model, variant.settings, dims, observer)) {
  if (variant.settings.length_inputs) mask = find_length_source(model).mask;
  const bool has_dropped = !mask.empty() && drop_needless_evictions(model, dims);
  if (has_dropped) shapes = infer_shapes(model, {.dims = dims});
  is_model_edited = has_dropped || variant.settings.fix_defaults;
}

void Subject::complete(Feed& feed) const {
  feed.arrays.insert(fixed.begin(), fixed.end());
  if (mask.empty()) return;

  const Array& row = feed.arrays.at(mask);
  double tokens = 0;
  for (size_t index = 0; index < row.count(); ++index) tokens += row.at(index);
  feed.arrays[kLastIndexInput] = one_int32({1, 1}, tokens - 1);
  feed.arrays[kTotalLengthInput] = one_int32({1}, static_cast<double>(row.count()));
}

void hand_out_feeds(std::vector<Subject>& subjects, const std::vector<fs::path>& paths,
                    const Observer& observer) {
  if (subjects.size() == 1 && !paths.empty()) {
    Subject& only = subjects.front();
    only.feeds = read_feeds(only.model, only.shapes, paths, only.fixed, observer);
    return;
  }

  for (const fs::path& path : paths) {
    std::vector<std::string> objections;
    for (Subject& subject : subjects) {
      try {
        subject.feeds.push_back(
            std::move(read_feeds(subject.model, subject.shapes, {path}, subject.fixed, observer).front()));
      } catch (const FileError& misfit) {
        objections.push_back(variant_prefix(subject.variant.name) + misfit.what());
      }
    }
    if (objections.size() == subjects.size())
      fail<FileError>("{} fits no variant: {}", path.string(), fmt::join(objections, "; "));
  }
}

}  // namespace onnxsplit
