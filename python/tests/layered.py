"""A residual network with named layers, and the faults that a quantizer or a converter may leave in one."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

LAYERS = [f"blocks.{index}" for index in range(4)]
IMAGE = np.random.default_rng(1).standard_normal((1, 8, 8, 8), np.float32)


def write_network(path, layers=LAYERS):
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 19]> g (float[1, 8, 8, 8] x) => () {}')

    def add(op, name, *inputs, **attributes):
        model.graph.node.append(onnx.helper.make_node(op, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def conv(name, value):
        weight = random.standard_normal((8, 8, 3, 3), np.float32) / 10
        model.graph.initializer.append(numpy_helper.from_array(weight, f"{name}.weight"))
        return add("Conv", f"{name}/Conv", value, f"{name}.weight", pads=[1] * 4)

    value = add("Relu", "/stem/Relu", conv("/stem", "x"))
    for layer in layers:
        inner = conv(f"/{layer}/b", add("Relu", f"/{layer}/Relu", conv(f"/{layer}/a", value)))
        value = add("Relu", f"/{layer}/Relu_1", add("Add", f"/{layer}/Add", inner, value))
    model.graph.output.append(onnx.helper.make_tensor_value_info(conv("/top", value), 1, [1, 8, 8, 8]))
    onnx.save(model, path)
    np.savez("image.npz", x=IMAGE)
    return path


class Feeds(quantization.CalibrationDataReader):
    def __init__(self, *feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def quantize(source, path, feed=None, **options):
    """This folds each Relu into the zero point behind it."""
    feeds = Feeds(feed or {"x": IMAGE})
    quantization.quantize_static(source, path, feeds, activation_type=quantization.QuantType.QUInt8, **options)
    return path


def scale_weight(source, name, factor, path="faulty.onnx"):
    model = onnx.load(source)
    (weight,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    values = numpy_helper.to_array(weight)
    weight.CopyFrom(numpy_helper.from_array((values * factor).astype(values.dtype), name))
    onnx.save(model, path)
    return path
