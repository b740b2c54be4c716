#include "weight_flags.h"

#include "flags.h"

namespace onnxsplit::cli {

void add_weights_mode(CLI::App& command, std::optional<Weights>& weights) {
  add_choice<Weights>(command, "--weights",
                      {{"auto", Weights::kAuto},
                       {"external", Weights::kExternal},
                       {"embed", Weights::kEmbed},
                       {"reference", Weights::kReference}},
                      weights,
                      "Where the weights go: as in the source (the default), in data files, inside the .onnx "
                      "files, or left in the source's data files");
}

void add_weight_flags(CLI::App& command, Settings& settings) {
  add_weights_mode(command, settings.weights);
  add_size(command, "--max-tensor-size", settings.max_tensor_size,
           "Divide each weight that is larger than this, as in 128MiB");
}

}  // namespace onnxsplit::cli
