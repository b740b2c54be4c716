#include "shapes/onnx_inference.h"

#include <onnx/defs/schema.h>

#include <deque>

namespace onnxsplit {
namespace {

/// Shows one node to ONNX. Expressions go in as opaque names and are looked up again on the way out.
class Context final : public onnx::InferenceContext {
 public:
  explicit Context(Op& op) : op_(op), outputs_(op.output_count()) {
    for (size_t i = 0; i < op.input_count(); ++i)
      inputs_.push_back(to_proto(op.input(i), [&](const Dim& dim) { return name_of(dim); }));
  }

  void publish() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      op_.output(i) = from_proto(outputs_[i], [&](const std::string& name) {
        const auto found = dims_.find(name);
        return found == dims_.end() ? Dim() : found->second;
      });
    }
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    return op_.attribute(name);
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }

  const onnx::TypeProto* getInputType(size_t index) const override {
    const onnx::TypeProto& type = inputs_.at(index);
    return op_.has_input(index) ? &type : nullptr;
  }

  const TensorProto* getInputData(size_t index) const override {
    const Type& type = op_.input(index);
    if (type.constant != nullptr || !type.contents || !is_integer(type.element)) return type.constant;
    const auto values = constants_of(need(op_.integers(index)));
    if (!values) return nullptr;
    return &data_.emplace_back(integer_tensor(type.element, need(constants_of(op_.shape(index))), *values));
  }

  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override { return nullptr; }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }

 private:
  std::string name_of(const Dim& dim) { return dims_.try_emplace(dim.text(), dim).first->first; }

  Op& op_;
  std::unordered_map<std::string, Dim> dims_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TypeProto> outputs_;
  mutable std::deque<TensorProto> data_;
};

/// ONNX's inference assumes a node that its checker has passed, and may crash on another.
void require_well_formed(const Op& op, const onnx::OpSchema& schema) {
  const auto inputs = static_cast<int>(op.input_count());
  const auto outputs = static_cast<int>(op.output_count());
  if (inputs < schema.min_input() || inputs > schema.max_input() || outputs < schema.min_output() ||
      outputs > schema.max_output())
    fail<Error>("it has {} inputs and {} outputs, which its definition does not allow", inputs, outputs);
  for (size_t i = 0; i < op.input_count(); ++i) {
    const auto& formal = schema.inputs()[std::min(i, schema.inputs().size() - 1)];
    if (!op.has_input(i) && formal.GetOption() != onnx::OpSchema::Optional)
      fail<Error>("its input {} is missing", i);
    if (op.has_input(i) && op.input(i).element == TensorProto::UNDEFINED && !op.input(i).other)
      throw Undetermined();
  }
  for (const auto& [name, formal] : schema.attributes())
    if (formal.required && op.attribute(name) == nullptr) fail<Error>("its attribute '{}' is missing", name);
}

}  // namespace

void infer_with_onnx(Op& op) {
  const onnx::NodeProto& node = *op.node().proto;
  const std::string domain(plain_domain(node.domain()));
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), op.opset(), domain);
  if (schema == nullptr || !schema->has_type_and_shape_inference_function()) {
    const Versions known = versions();
    if (domain.empty() && op.opset() > known.highest_opset)
      fail<Error>("the model's opset {} is newer than the {} of ONNX {}", op.opset(), known.highest_opset,
                  known.onnx);
    fail<Error>("there is no shape rule for {}{}{}", domain, domain.empty() ? "" : ".", node.op_type());
  }
  require_well_formed(op, *schema);
  Context context(op);
  try {
    schema->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception& error) {
    fail<Error>("ONNX's inference says: {}", error.what());
  }
  context.publish();
}

}  // namespace onnxsplit
