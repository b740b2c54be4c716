#include "verify/hard_links.h"

#include <algorithm>

#include "base/messages.h"
#include "write/data_files.h"

namespace onnxsplit {
namespace {

void warn_if_linked(const SourceFile& file, const Observer& observer) {
  const uintmax_t links = fs::hard_link_count(file.path);
  if (links > 1)
    warn(observer, fmt::format("{} has {} hard links, and the onnx package refuses to load such a data file; "
                               "replace it by a copy",
                               file.path.string(), links));
}

}  // namespace

void warn_of_hard_links(const Model& model, const Observer& observer) {
  for (const SourceFile& file : model.weights->files())
    if (!file.is_model) warn_if_linked(file, observer);
}

void warn_of_references(const Model& model, const Observer& observer) {
  if (model.has_external_data) return warn_of_hard_links(model, observer);
  for (const SourceFile& file : model.weights->files()) warn_if_linked(file, observer);

  const auto is_unaligned = [](const Payload& payload) { return payload.offset % kElementAlignment != 0; };
  if (std::ranges::any_of(model.weights->payloads(), is_unaligned))
    warn(observer,
         fmt::format(
             "the weights stay inside {}, at offsets that are not aligned; if a runtime refuses them, use {}",
             model.path().string(), option("weights", "external")));
}

}  // namespace onnxsplit
