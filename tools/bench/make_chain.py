"""Write a chain of tiny layers of ten nodes each, on which planning is all the work."""

import argparse
from pathlib import Path

import onnx
from onnx import TensorProto, helper

WIDTH = 8
NODES_OF_A_LAYER = 10


def make_chain(layers: int, weights: str) -> onnx.ModelProto:
    model = helper.make_model(onnx.GraphProto(name="chain"), ir_version=8)
    model.opset_import[0].version = 17
    graph = model.graph

    def add_node(scope: str, op: str, *inputs: str) -> str:
        name = f"{scope}/{op}_{len(graph.node)}"
        graph.node.add(name=name, op_type=op, input=inputs, output=[f"t{len(graph.node)}"])
        return str(graph.node[-1].output[0])

    def add_weight() -> str:
        name, zeros = f"w{len(graph.initializer)}", bytes(4 * WIDTH * WIDTH)
        graph.initializer.append(helper.make_tensor(name, TensorProto.FLOAT, [WIDTH, WIDTH], zeros, raw=True))
        return name

    shared = ""
    if weights == "shared":
        shared = add_weight()
        for _ in range(layers):
            shared = add_node("/constants", "Identity", shared)

    top = "x"
    for layer in range(layers):
        scope = "" if weights == "none" else f"/layers.{layer}"
        if weights == "none":
            top = add_node(scope, "Neg", top)
        else:
            top = add_node(scope, "MatMul", top, shared or add_weight())
        for _ in range(NODES_OF_A_LAYER - 1):
            top = add_node(scope, "Relu", top)

    graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", WIDTH]))
    graph.output.append(helper.make_tensor_value_info(top, TensorProto.FLOAT, ["n", WIDTH]))
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, required=True)
    parser.add_argument(
        "--weights",
        choices=["own", "shared", "none"],
        required=True,
        help="with shared, each layer reads the end of one chain of constants, which has a node for each layer",
    )
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    (args.folder / "model.onnx").write_bytes(make_chain(args.layers, args.weights).SerializeToString())


if __name__ == "__main__":
    main()
