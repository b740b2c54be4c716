#include "support/inferring.h"

#include "support/running.h"
#include "verify/runtime.h"

namespace onnxsplit::test {
namespace {

onnx::ModelProto graph_of(const std::string& inputs, std::string nodes, int opset) {
  std::string constants;
  for (size_t at = nodes.find('$'); at != std::string::npos; at = nodes.find('$')) {
    const bool is_list = nodes[at + 1] == '[';
    const size_t end = is_list ? nodes.find(']', at) + 1 : nodes.find_first_of(",)", at);
    const std::string values = nodes.substr(at + (is_list ? 2 : 1), end - at - (is_list ? 3 : 1));
    const std::string name = fmt::format("c{}", constants.size());
    constants +=
        fmt::format("{}{}{} {} = {{{}}}", constants.empty() ? "" : ", ",
                    values.find('.') == std::string::npos ? "int64" : "float",
                    is_list ? fmt::format("[{}]", std::ranges::count(values, ',') + 1) : "", name, values);
    nodes.replace(at, end - at, name);
  }
  return parse(
      fmt::format("g ({}) => (y) {} {{ {} }}", inputs, constants.empty() ? "" : "<" + constants + ">", nodes),
      opset);
}

}  // namespace

std::string type_of_y(const std::string& inputs, const std::string& nodes, int opset) {
  const Model model = load_model(save(graph_of(inputs, nodes, opset)));
  const Inference shapes = infer_shapes(model);
  return describe_type(describe_tensor("y", shapes.symbols.spell(shapes.types[model.graph.find("y")])));
}

std::string invalid_in(const std::string& inputs, const std::string& nodes, int opset) {
  return fmt::to_string(
      fmt::join(infer_shapes(load_model(save(graph_of(inputs, nodes, opset)))).invalid_nodes, "\n"));
}

void expect_runtime_agrees(const std::string& inputs, const std::string& nodes, const DimSizes& sizes,
                           int opset) {
  SCOPED_TRACE(fmt::format("({}) {{ {} }} at {}", inputs, nodes, sizes));
  onnx::ModelProto proto = graph_of(inputs, nodes, opset);
  for (const onnx::NodeProto& node : proto.graph().node())
    for (const std::string& name : node.output())
      if (name != "y" && !name.empty()) proto.mutable_graph()->add_output()->set_name(name);
  const Model model = load_model(save(proto));
  const Inference symbolic = infer_shapes(model);
  const Inference sized = infer_shapes(model, {.dims = sizes});
  load_runtime();
  for (const auto& [name, value] : run_model(model.path(), to_runtime(make_up_inputs(model, sized)))) {
    for (const Inference* shapes : {&symbolic, &sized}) {
      Type type = shapes->types[model.graph.find(name)];
      ASSERT_TRUE(type.shape) << name;
      for (Dim& dim : *type.shape)
        dim = substitute(dim, [&](const Dim& symbol) {
          return sizes.contains(symbol.text()) ? sizes.at(symbol.text()) : Dim();
        });
      EXPECT_EQ(element_name(type.element) + to_text(*type.shape), to_arrays(value).front().describe())
          << name;
    }
  }
}

}  // namespace onnxsplit::test
