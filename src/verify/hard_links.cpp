#include "verify/hard_links.h"

#include "base/messages.h"

namespace onnxsplit {

void warn_of_hard_links(const Model& model, const Observer& observer) {
  for (const SourceFile& file : model.weights->files()) {
    const uintmax_t links = fs::hard_link_count(file.path);
    if (!file.is_model && links > 1)
      warn(observer,
           fmt::format("{} has {} hard links, and the onnx package refuses to load such a data file; "
                       "replace it by a copy",
                       file.path.string(), links));
  }
}

}  // namespace onnxsplit
