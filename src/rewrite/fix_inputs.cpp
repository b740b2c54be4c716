#include "rewrite/fix_inputs.h"

#include <set>

#include "rewrite/decided_ifs.h"
#include "rewrite/editor.h"
#include "rewrite/fixed_value.h"
#include "rewrite/inline_functions.h"

namespace onnxsplit {
namespace {

void fix_defaults(Model& model) {
  std::set<const onnx::ValueInfoProto*> defaulted;
  for (const ValueId id : model.graph.inputs)
    if (model.is_input(id) && model.graph.values[id].has_weight())
      defaulted.insert(model.graph.values[id].input);
  erase_fields_if(*model.proto->mutable_graph()->mutable_input(),
                  [&](const onnx::ValueInfoProto& input) { return defaulted.contains(&input); });
  index_model(model);
}

}  // namespace

void fix_inputs(Model& model, const Settings& settings, const Observer& observer) {
  GraphEditor editor(model);
  for (const auto& [name, text] : settings.fixed_inputs)
    editor.set_initializer(fixed_value(model, name, text));
  if (!settings.fixed_inputs.empty()) editor.commit();
  if (settings.fix_defaults) fix_defaults(model);
  inline_calls_and_ifs(model, settings, observer);
}

void inline_calls_and_ifs(Model& model, const Settings& settings, const Observer& observer) {
  // A branch may hold a call, and a function an If.
  for (bool has_inlined = true; has_inlined;) {
    if (!settings.fixed_inputs.empty() || settings.fix_defaults)
      inline_decided_ifs(model, settings.dims, observer);
    has_inlined = settings.inline_functions && inline_functions(model, observer);
  }
}

}  // namespace onnxsplit
