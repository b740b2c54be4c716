"""What a caller has bound to a pipeline's inputs and outputs. Each shard's own binding is made from it in a run."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from onnxsplit._errors import UsageError

# Binds one tensor, by its name, in one of ONNX Runtime's own bindings.
Bind: TypeAlias = Callable[[Any, str], None]

# ONNX's numbers for the types of an input that can be fixed.
_DTYPES_BY_NUMBER = {
    1: "f4",
    2: "u1",
    3: "i1",
    4: "u2",
    5: "i2",
    6: "i4",
    7: "i8",
    9: "?",
    11: "f8",
    12: "u4",
    13: "u8",
}


@dataclass(frozen=True)
class Pointer:
    """An input in memory that is the caller's."""

    bind: Bind
    shape: Any
    dtype: Any
    address: int | None  # None unless it is in the CPU's memory

    def numpy(self) -> Any:
        """The value of an input may choose the variant."""
        import numpy as np

        if self.address is None:
            raise UsageError("an input that chooses the variant must be in the CPU's memory; use bind_cpu_input for it")
        dtype = np.dtype(_DTYPES_BY_NUMBER.get(self.dtype, self.dtype))
        return np.frombuffer(ctypes.string_at(self.address, int(np.prod(self.shape)) * dtype.itemsize), dtype)


def onto(device_type: str, device_id: int = 0) -> Bind:
    """For an output that ONNX Runtime allocates."""
    return lambda binding, name: binding.bind_output(name, device_type, device_id)


class IOBinding:
    """As ONNX Runtime's class of this name. `Pipeline.io_binding` makes one."""

    def __init__(self) -> None:
        self._inputs: dict[str, Any] = {}
        self._targets: dict[str, Bind] = {}
        self._results: list[Any] | None = None

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: Any) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Any, buffer_ptr: int
    ) -> None:
        place = (device_type, device_id, element_type, shape, buffer_ptr)
        address = buffer_ptr if device_type == "cpu" else None
        self._inputs[name] = Pointer(
            lambda binding, name: binding.bind_input(name, *place), shape, element_type, address
        )

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Any = None,
        buffer_ptr: int | None = None,
    ) -> None:
        place = (device_type, device_id, element_type, shape, buffer_ptr)
        self._targets[name] = lambda binding, name: binding.bind_output(name, *place)

    def bind_ortvalue_output(self, name: str, ortvalue: Any) -> None:
        self._targets[name] = lambda binding, name: binding.bind_ortvalue_output(name, ortvalue)

    def get_outputs(self) -> list[Any]:
        if self._results is None:
            raise UsageError("the binding has no outputs yet; call run_with_iobinding first")
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value.numpy().copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results = None

    def synchronize_inputs(self) -> None:
        """A run does this for each shard."""

    def synchronize_outputs(self) -> None:
        """A run does this for each shard."""
