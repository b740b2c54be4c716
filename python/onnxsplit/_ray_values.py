"""Tensors in a form that Ray can carry. It takes NumPy's arrays as they are, but not ONNX Runtime's own values."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnxsplit._errors import UsageError
from onnxsplit._session import import_runtime


@dataclass(frozen=True)
class _RawTensor:
    """An OrtValue, which is how a type that NumPy lacks, such as bfloat16 or int4, passes between shards."""

    element_type: int
    shape: list[int]
    content: bytes


def pack(name: str, value: Any) -> Any:
    if type(value).__name__ != "OrtValue":  # the caller's machine may have no ONNX Runtime to import
        return value
    if not value.is_tensor() or value.device_name() != "cpu" or value.data_type() == "tensor(string)":
        raise UsageError(f"{name!r} is an OrtValue that holds no numbers in the CPU's memory, so Ray cannot carry it")

    size = value.tensor_size_in_bytes()
    content = bytes((ctypes.c_char * size).from_address(value.data_ptr())) if size else b""
    return _RawTensor(value.element_type(), value.shape(), content)


def pack_input(name: str, value: Any) -> Any:
    """What Ray could not send must be refused before any stage has begun the request."""
    packed = pack(name, value)
    if packed is None or isinstance(packed, _RawTensor | np.ndarray | np.generic | list | dict):
        return packed
    raise UsageError(f"the input {name!r} is a {type(value).__name__}; feed a NumPy array")


def unpack(value: Any) -> Any:
    if not isinstance(value, _RawTensor):
        return value
    tensor = import_runtime().OrtValue.ortvalue_from_shape_and_type(value.shape, value.element_type)
    if value.content:
        ctypes.memmove(tensor.data_ptr(), value.content, len(value.content))
    return tensor


def unpack_for_caller(value: Any) -> Any:
    """Ray's arrays are read-only and pin its store. Those of an InferenceSession are the caller's own."""
    if isinstance(value, list):
        return [unpack_for_caller(item) for item in value]
    return value.copy() if isinstance(value, np.ndarray) else unpack(value)
