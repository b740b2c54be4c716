#include "prove/fault.h"

#include <utility>

#include "base/messages.h"

namespace onnxsplit::proof {

std::string file_name(const Model& model) { return model.path().filename().string(); }

std::string describe(const Origin& origin) {
  std::string text = fmt::format("{} '{}'", origin.is_weight ? "weight" : "input", origin.name);
  if (origin.node != nullptr && !origin.is_weight) text = describe_node(*origin.node);
  if (origin.function != nullptr) text += fmt::format(" in the function '{}'", origin.function->name());
  return fmt::format("{} of {}", text, file_name(*origin.file));
}

Fault::Fault(Verdict its_verdict, const Origin& its_place, std::string its_text)
    : verdict(its_verdict), text(std::move(its_text)) {
  if (its_place.file != nullptr) file = file_name(*its_place.file);
  if (its_place.is_weight) weight = its_place.name;
  if (its_place.node != nullptr)
    node = its_place.node->name().empty() ? std::string(its_place.name) : its_place.node->name();
}

}  // namespace onnxsplit::proof
