"""Each processor has kernels of its own, so each must show that the narrowest pieces keep a product bit for bit."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import onnxsplit
from support import unoptimized, write_model

COLUMNS = 203

# With the shapes of x and w, where k is the length of a sum and n the number of columns.
PRODUCTS = {
    "packed": ("y = MatMul (x, w)", "r k", "k n"),
    "unpacked": ("t = Transpose (w)  y = MatMul (x, t)", "r k", "n k"),
    "transposed": ("y = Gemm <transB = 1> (x, w)", "r k", "n k"),
    "left": ("y = MatMul (w, x)", "k r", "n k"),
    "pointwise": ("y = Conv (x, w)", "1 k r 3", "n k 1 1"),
    "window": ("y = Conv <pads = [1, 1]> (x, w)", "1 k r", "n k 3"),
}


def results_of(path, feeds):
    options = unoptimized()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("mlas.disable_kleidiai", "1")  # with SME, no width holds for a Conv
    session = ort.InferenceSession(path, options)
    return [session.run(None, {"x": x})[0].tobytes() for x in feeds]


@pytest.mark.parametrize("summed", [37, 128, 129, 300, 1100])
@pytest.mark.parametrize("kind", PRODUCTS)
def test_pieces_of_any_width_that_is_allowed_give_the_same_bits(kind, summed):
    nodes, *shapes = PRODUCTS[kind]
    random = np.random.default_rng(0)

    def noise(shape, rows=0):
        sizes = {"r": rows, "k": summed, "n": COLUMNS, "1": 1, "3": 3}
        return random.standard_normal([sizes[name] for name in shape.split()], np.float32)

    weight, feeds = noise(shapes[1]), [noise(shapes[0], rows) for rows in (1, 2, 5, 19)]
    declared = ", ".join(name.replace("k", str(summed)) for name in shapes[0].split())
    model = onnx.load(write_model(f"g (float[{declared}] x) => (float[] y) {{ {nodes} }}"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(model, "model.onnx")
    whole = results_of("model.onnx", feeds)

    same = {}
    for width in 2, 3, 4, 5, 7, 9, 16, 17, 33, 65, 68, 71, 104:
        try:
            onnxsplit.extract("model.onnx", "divided.onnx", max_tensor_size=width * weight.nbytes // COLUMNS)
        except onnxsplit.PlanError:
            continue
        same[width] = results_of("divided.onnx", feeds) == whole
    assert same and all(same.values()), same
