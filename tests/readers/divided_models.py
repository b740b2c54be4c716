"""A small model for each way of dividing a weight, with inputs for it."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, parser

random = np.random.default_rng(20)
ROWS = 2500  # more than one digit of a row's number holds
IDS = [0, 5, 833, 834, 2047, 2048, ROWS - 1, 1700]
NEGATIVE_IDS = [-1, -ROWS, -834, -2049, 3, -2, 900, -1250]


@dataclass
class Case:
    model: onnx.ModelProto
    feeds: list[dict[str, np.ndarray]]
    divided_op: str
    limit: int  # for --max-tensor-size
    is_table: bool = False


def noise(*dims, kind=np.float32):
    return random.standard_normal(dims).astype(kind)


def octets(*dims, kind=np.uint8):
    return random.integers(0, 100, dims).astype(kind)


def nibbles(*dims, element):
    packed = random.integers(0, 256, int(np.prod(dims)) // 2, dtype=np.uint8)
    return helper.make_tensor("", element, dims, packed.tobytes(), raw=True)


def scales(*dims):
    return random.uniform(0.002, 0.004, dims).astype(np.float32)


def build(signature, body, weights, opset):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = parser.parse_model(f"{header} g {signature} {{ {body} }}")
    for name, values in weights.items():
        tensor = values if isinstance(values, TensorProto) else numpy_helper.from_array(np.asarray(values))
        tensor.name = name
        model.graph.initializer.append(tensor)
    limit = max(len(tensor.raw_data) for tensor in model.graph.initializer) * 2 // 5
    return model, limit


def table(result, body, op="Gather", ids=np.int64, opset=21, more_ids=(), **weights):
    model, limit = build(f"({ids.__name__}[1, 8] ids) => ({result} y)", body, weights, opset)
    feeds = [{"ids": np.array([values], ids)} for values in (IDS, NEGATIVE_IDS, *more_ids)]
    return Case(model, feeds, op, limit, is_table=True)


def quantized_table(values, attributes="", ids=np.int64, **weights):
    body = f"y = com.microsoft.GatherBlockQuantized <block_size = 32{attributes}> (w, ids, {', '.join(weights)})"
    out_of_range = [ROWS, 7, -ROWS - 1, ROWS + 900, 1, 2, 3, 4]
    return table("float[1, 8, 64]", body, "GatherBlockQuantized", ids, more_ids=[out_of_range], w=values, **weights)


def product(op, x, result, body, **weights):
    element = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(x.dtype)).lower()
    model, limit = build(f"({element}{list(x.shape)} x) => ({result} y)", body, weights, 21)
    return Case(model, [{"x": x}], op, limit)


def qdq(op, x, result, body, axis=0, **weights):
    """`body` makes `p` from `a` and `v`, which are x and w dequantized."""
    before = f"a = DequantizeLinear (x, xs, z)  v = DequantizeLinear <axis = {axis}> (w, ws, wz)"
    constants = {"xs": np.float32(0.02), "z": np.uint8(50), "ys": np.float32(0.02), "yz": np.uint8(0)}
    return product(op, x, result, f"{before}  {body}  y = QuantizeLinear (p, ys, yz)", **constants, **weights)


PER_TENSOR = {"ws": np.float32(0.003), "wz": np.uint8(50)}
QLINEAR = {"s": np.float32(0.02), "z": np.uint8(50), **PER_TENSOR}

CASES = {
    "table": table("float[1, 8, 8]", "y = Gather (w, ids)", w=noise(ROWS, 8)),
    "table, int32 ids": table("float[1, 8, 8]", "y = Gather (w, ids)", ids=np.int32, w=noise(ROWS, 8)),
    "table, opset 10": table("float[1, 8, 8]", "y = Gather (w, ids)", opset=10, w=noise(ROWS, 8)),
    "table by columns": table("float[4, 1, 8]", "y = Gather <axis = 1> (w, ids)", w=noise(4, ROWS)),
    "float16 table": table("float16[1, 8, 8]", "y = Gather (w, ids)", w=noise(ROWS, 8, kind=np.float16)),
    "int32 table": table("int32[1, 8, 8]", "y = Gather (w, ids)", w=octets(ROWS, 8, kind=np.int32)),
    "uint8 table": table(
        "float[1, 8, 32]", "q = Gather (w, ids)  y = DequantizeLinear (q, ws, wz)", w=octets(ROWS, 32), **PER_TENSOR
    ),
    "dequantized table": table(
        "float[1, 8, 32]", "v = DequantizeLinear (w, ws, wz)  y = Gather (v, ids)", w=octets(ROWS, 32), **PER_TENSOR
    ),
    "QDQ table": table(
        "uint8[1, 8, 32]",
        "v = DequantizeLinear (w, ws, wz)  p = Gather (v, ids)  y = QuantizeLinear (p, ws, wz)",
        w=octets(ROWS, 32),
        **PER_TENSOR,
    ),
    "int4 blocks": quantized_table(nibbles(ROWS, 64, element=TensorProto.INT4), s=noise(ROWS, 2)),
    "uint4 blocks": quantized_table(
        nibbles(ROWS, 64, element=TensorProto.UINT4), s=noise(ROWS, 2), z=nibbles(ROWS, 2, element=TensorProto.UINT4)
    ),
    "packed blocks": quantized_table(octets(ROWS, 32), ", bits = 4", s=noise(ROWS, 2)),
    "packed blocks, int32 ids": quantized_table(octets(ROWS, 32), ids=np.int32, s=noise(ROWS, 2)),
    "8-bit blocks": quantized_table(octets(ROWS, 64), ", bits = 8", s=noise(ROWS, 2)),
    "MatMul": product("MatMul", noise(4, 32), "float[4, 96]", "y = MatMul (x, w)", w=noise(32, 96)),
    "MatMul by rows": product("MatMul", noise(32, 4), "float[96, 4]", "y = MatMul (w, x)", w=noise(96, 32)),
    "tied MatMul": product(
        "MatMul", noise(4, 32), "float[4, 96]", "t = Transpose (w)  y = MatMul (x, t)", w=noise(96, 32)
    ),
    "float16 MatMul": product(
        "MatMul", noise(4, 32, kind=np.float16), "float16[4, 96]", "y = MatMul (x, w)", w=noise(32, 96, kind=np.float16)
    ),
    "Gemm": product(
        "Gemm", noise(4, 32), "float[4, 96]", "y = Gemm <transB = 1> (x, w, b)", w=noise(96, 32), b=noise(96)
    ),
    "Conv": product(
        "Conv", noise(1, 8, 6, 6), "float[1, 48, 4, 4]", "y = Conv (x, w, b)", w=noise(48, 8, 3, 3), b=noise(48)
    ),
    "MatMulNBits": product(
        "MatMulNBits",
        noise(4, 64),
        "float[4, 96]",
        "y = com.microsoft.MatMulNBits <K = 64, N = 96, bits = 4, block_size = 32> (x, w, s)",
        w=octets(96, 2, 16),
        s=scales(96, 2),
    ),
    "MatMulInteger": product(
        "MatMulInteger", octets(4, 32), "int32[4, 96]", "y = MatMulInteger (x, w)", w=octets(32, 96)
    ),
    "MatMulIntegerToFloat": product(
        "MatMulIntegerToFloat",
        octets(4, 32),
        "float[4, 96]",
        "y = com.microsoft.MatMulIntegerToFloat (x, w, s, ws)",
        w=octets(32, 96),
        s=np.float32(0.02),
        ws=scales(96),
    ),
    "DynamicQuantizeMatMul": product(
        "DynamicQuantizeMatMul",
        noise(4, 32),
        "float[4, 96]",
        "y = com.microsoft.DynamicQuantizeMatMul (x, w, ws)",
        w=octets(32, 96),
        ws=scales(96),
    ),
    "QLinearMatMul": product(
        "QLinearMatMul",
        octets(4, 32),
        "uint8[4, 96]",
        "y = QLinearMatMul (x, s, z, w, ws, wz, s, z)",
        w=octets(32, 96),
        **QLINEAR,
    ),
    "ConvInteger": product(
        "ConvInteger", octets(1, 8, 6, 6), "int32[1, 48, 4, 4]", "y = ConvInteger (x, w)", w=octets(48, 8, 3, 3)
    ),
    "QLinearConv": product(
        "QLinearConv",
        octets(1, 8, 6, 6),
        "uint8[1, 48, 4, 4]",
        "y = QLinearConv (x, s, z, w, ws, wz, s, z)",
        w=octets(48, 8, 3, 3),
        **QLINEAR,
    ),
    "QLinearConv, channels last": product(
        "QLinearConv",
        octets(1, 6, 6, 8),
        "uint8[1, 4, 4, 48]",
        "y = com.microsoft.QLinearConv <channels_last = 1> (x, s, z, w, ws, wz, s, z)",
        w=octets(48, 8, 3, 3),
        **QLINEAR,
    ),
    "QDQ MatMul": qdq("MatMul", octets(4, 32), "uint8[4, 96]", "p = MatMul (a, v)", w=octets(32, 96), **PER_TENSOR),
    "QDQ MatMul and bias": qdq(
        "MatMul",
        octets(4, 32),
        "uint8[4, 96]",
        "m = MatMul (a, v)  c = DequantizeLinear (b, bs)  p = Add (m, c)",
        w=octets(32, 96),
        b=octets(96, kind=np.int32) * 50,
        bs=np.float32(0.02 * 0.003),
        **PER_TENSOR,
    ),
    "QDQ Conv and Relu": qdq(
        "Conv",
        octets(1, 8, 6, 6),
        "uint8[1, 48, 4, 4]",
        "c = DequantizeLinear <axis = 0> (b, bs)  m = Conv (a, v, c)  p = Relu (m)",
        w=octets(48, 8, 3, 3, kind=np.int8) - 50,
        ws=np.full(48, 0.003, np.float32),
        wz=np.zeros(48, np.int8),
        b=octets(48, kind=np.int32) * 50,
        bs=np.full(48, 0.02 * 0.003, np.float32),
    ),
}
