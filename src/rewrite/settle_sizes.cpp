#include "rewrite/settle_sizes.h"

#include "rewrite/decided_ifs.h"
#include "rewrite/fold_sizes.h"

namespace onnxsplit {

void settle_sizes(Model& model, Settle what, UnusedInputs inputs) {
  const bool has_opened = what >= Settle::kIfs && open_decided_ifs(model, {});
  const bool has_folded = what >= Settle::kIfsAndTopK &&
                          fold_sizes(model, what == Settle::kAll ? SizesToFold::kAll : SizesToFold::kOfTopK);
  if (has_opened || has_folded) remove_unused(model, inputs);
}

}  // namespace onnxsplit
