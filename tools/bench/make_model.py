"""Write a decoder of any size for the benchmark, with 91 nodes to a layer, named as TorchScript names them."""

import argparse
import math
from collections import Counter
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEAD_SIZE = 16
TOTAL = "past + length"


class Decoder:
    """Adds nodes to a graph, under the module path in `scope`."""

    def __init__(self, args: argparse.Namespace, data: BinaryIO | None) -> None:
        self.args, self.data = args, data
        self.model = helper.make_model(onnx.GraphProto(name="decoder"), ir_version=8)
        self.model.opset_import[0].version = 17
        self.scope = ""
        self.counts: Counter[str] = Counter()
        self.noise = np.random.default_rng(0).standard_normal(1 << 18, dtype=np.float32) / 50

    def __call__(self, op: str, *inputs: str, **attributes: object) -> str:
        stem = f"{self.scope}/{op}" if self.args.names else ""
        self.counts[stem] += 1
        name = f"{stem}_{self.counts[stem]}"
        node = self.model.graph.node.add(op_type=op, input=inputs, output=[f"{name}_output_0"])
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        if self.args.names:
            node.name = name
        return str(node.output[0])

    def constant(self, value: float | list[int]) -> str:
        array = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        return self("Constant", value=numpy_helper.from_array(array))

    def weight(self, *dims: int) -> str:
        initializers = self.model.graph.initializer
        tensor = initializers.add(name=f"w{len(initializers)}", data_type=TensorProto.FLOAT, dims=dims)
        count = math.prod(dims)
        self.noise[0] = len(initializers) / 1e6  # no two weights are equal, so merge must keep each
        if self.data:
            tensor.data_location = TensorProto.EXTERNAL
            place = {"location": "model.onnx.data", "offset": self.data.tell(), "length": 4 * count}
            tensor.external_data.extend(onnx.StringStringEntryProto(key=k, value=str(v)) for k, v in place.items())
            if self.args.weights == "sparse":
                self.data.truncate(self.data.seek(4 * count, 1))
            else:
                self.data.write(np.resize(self.noise, count).tobytes())
        elif self.args.weights == "typed":
            tensor.float_data.extend(np.resize(self.noise, count))
        else:
            tensor.raw_data = np.resize(self.noise[:count], count).tobytes()
        return str(tensor.name)

    def norm(self, x: str) -> str:
        power = self("ReduceMean", self("Mul", x, x), axes=[-1])
        scaled = self("Div", x, self("Sqrt", self("Add", power, self.constant(1e-6))))
        return self("Mul", scaled, self.weight(self.args.width))

    def reshape(self, x: str, like: str, tail: list[int]) -> str:
        sizes = (self("Gather", self("Shape", like), self.constant(axis)) for axis in (0, 1))
        lead = [self("Unsqueeze", size, self.constant([0])) for size in sizes]
        return self("Reshape", x, self("Concat", *lead, self.constant(tail), axis=0))

    def cached(self, x: str, name: str) -> str:
        graph, heads = self.model.graph, self.args.width // HEAD_SIZE
        graph.input.append(declare(f"past.{name}", ["batch", heads, "past", HEAD_SIZE]))
        graph.output.append(declare(self("Concat", f"past.{name}", x, axis=2), ["batch", heads, TOTAL, HEAD_SIZE]))
        return str(graph.output[-1].name)

    def layer(self, index: int, x: str) -> str:
        width, inner = self.args.width, self.args.width * 11 // 4
        self.scope = f"/model/layers.{index}/self_attn"
        h = self.norm(x)
        flat = (self.reshape(self("MatMul", h, self.weight(width, width)), h, [-1, HEAD_SIZE]) for _ in "qkv")
        q, k, v = (self("Transpose", part, perm=[0, 2, 1, 3]) for part in flat)
        k, v = self.cached(k, f"{index}.key"), self.cached(v, f"{index}.value")
        scores = self("Mul", self("MatMul", q, self("Transpose", k, perm=[0, 1, 3, 2])), self.constant(0.25))
        mixed = self("MatMul", self("Softmax", self("Add", scores, "bias")), v)
        mixed = self.reshape(self("Transpose", mixed, perm=[0, 2, 1, 3]), h, [-1])
        x = self("Add", x, self("MatMul", mixed, self.weight(width, width)))
        self.scope = f"/model/layers.{index}/mlp"
        h = self.norm(x)
        gate, up = (self("MatMul", h, self.weight(width, inner)) for _ in "gu")
        gated = self("Mul", self("Mul", gate, self("Sigmoid", gate)), up)
        return self("Add", x, self("MatMul", gated, self.weight(inner, width)))

    def build(self) -> onnx.ModelProto:
        graph, width, words = self.model.graph, self.args.width, self.args.words
        graph.input.extend([declare("ids", ["batch", "length"], TensorProto.INT64), declare("bias", [TOTAL])])
        x = self("Gather", self.weight(words, width), "ids")
        for index in range(self.args.layers):
            x = self.layer(index, x)
        self.scope = "/lm_head"
        logits = self("MatMul", self.norm(x), self.weight(width, words))
        graph.output.append(declare(logits, ["batch", "length", words]))
        return self.model


def declare(name: str, shape: list[int | str], element: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element, shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, required=True)
    parser.add_argument("--width", type=int, default=HEAD_SIZE)
    parser.add_argument("--words", type=int, default=32000)
    parser.add_argument("--weights", choices=["external", "sparse", "raw", "typed"], default="raw")
    parser.add_argument("--no-names", dest="names", action="store_false")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.weights in ("raw", "typed"):
        model = Decoder(args, None).build()
    else:
        with (args.folder / "model.onnx.data").open("wb") as data:
            model = Decoder(args, data).build()
    (args.folder / "model.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
