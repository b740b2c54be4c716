#include "rewrite/settle_sizes.h"

#include "rewrite/decided_ifs.h"

#include "rewrite/fold_sizes.h"

namespace onnxsplit {

void settle_sizes(Model& model, bool folds_all, UnusedInputs inputs) {
  const bool has_opened = open_decided_ifs(model, {});
  const bool has_folded = fold_sizes(model, folds_all ? SizesToFold::kAll : SizesToFold::kOfTopK);
  if (has_opened || has_folded) remove_unused(model, inputs);
}

}  // namespace onnxsplit
