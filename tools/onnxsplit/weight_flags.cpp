#include "weight_flags.h"

#include "flags.h"

namespace onnxsplit::cli {

void add_weights_mode(CLI::App& command, std::optional<Weights>& weights) {
  add_choice<Weights>(command, "--weights",
                      {{"auto", Weights::kAuto},
                       {"external", Weights::kExternal},
                       {"embed", Weights::kEmbed},
                       {"reference", Weights::kReference},
                       {"shared", Weights::kShared}},
                      weights,
                      "Where the weights go: as in the source (the default), in data files, inside the .onnx "
                      "files, left in the source's files, or in data files that hold each only once");
}

void add_weight_flags(CLI::App& command, Settings& settings) {
  add_weights_mode(command, settings.weights);
  add_size(command, "--max-tensor-size", settings.max_tensor_size,
           "Divide each weight that is larger than this, as in 128MiB");
  add_size(command, "--max-file-size", settings.max_file_size,
           "No file is larger than this: weights go to X.onnx_data, X.onnx_data_1 and so on");
}

}  // namespace onnxsplit::cli
