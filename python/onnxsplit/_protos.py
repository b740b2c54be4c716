"""The two bits of ONNX that a pipeline writes. It does not depend on the onnx package for these."""

from collections.abc import Iterable, Sequence

from onnxsplit._results import Tensor

# ONNX's numbers for the types that an adapter can hold.
_ELEMENT_TYPES = {"float": 1, "uint8": 2, "int8": 3, "float16": 10, "double": 11, "bfloat16": 16}


def idle_inputs(tensors: Iterable[Tensor]) -> bytes:
    """Put behind a model's bytes, this gives its graph more inputs, each with an empty default.

    A LoRA adapter feeds all its parameters to every session, and ONNX Runtime refuses a name that a model lacks.
    """
    graph = b""
    for tensor in tensors:
        if element := _ELEMENT_TYPES.get(tensor.type or ""):
            name = tensor.name.encode()
            graph += _field(5, _number(1, 0) + _number(2, element) + _field(8, name))  # initializer: dims, type, name
            graph += _field(11, _field(1, name) + _field(2, _field(1, _number(1, element))))  # input, of any shape
    return _field(7, graph)


def model_of_strings(shape: Sequence[int], texts: Iterable[bytes]) -> bytes:
    """Its one output is these texts. Only a run makes an OrtValue of strings."""
    string = _number(2, 8)
    tensor = b"".join([*(_number(1, size) for size in shape), string, *(_field(6, text) for text in texts)])
    output = _field(1, b"y") + _field(2, _field(1, _number(1, 8)))
    graph = _field(2, b"g") + _field(5, tensor + _field(8, b"y")) + _field(12, output)
    return _number(1, 8) + _field(8, _number(2, 17)) + _field(7, graph)  # IR version, opset and graph


def _number(field: int, value: int) -> bytes:
    return bytes([field << 3]) + _varint(value)


def _field(field: int, content: bytes) -> bytes:
    return bytes([field << 3 | 2]) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
