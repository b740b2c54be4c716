"""One shard in ONNX Runtime, with errors that name it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from onnxsplit._binding import Bind, Pointer, onto
from onnxsplit._errors import Error, FileError, ModelError, UsageError
from onnxsplit._protos import model_of_strings
from onnxsplit._results import Shard, Tensor
from onnxsplit._route import describe_shard

Provider: TypeAlias = str | tuple[str, dict[str, Any]]

# After a run, a session's threads spin in wait for the next, on the cores that the next shard needs.
_STOP_SPINNING = "session.force_spinning_stop"

# The providers whose tensors can stay with them, each with ONNX Runtime's name for its memory.
_DEVICES = {
    "CUDAExecutionProvider": "cuda",
    "TensorrtExecutionProvider": "cuda",
    "NvTensorRTRTXExecutionProvider": "cuda",
    "WebGpuExecutionProvider": "webgpu",
}

# ONNX's names for the types that NumPy has, with NumPy's.
DTYPES = {
    "float": "float32",
    "double": "float64",
    **{name: name for name in ("bool", "float16", "complex64", "complex128")},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


def import_runtime() -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        advice = "`pip install onnxruntime`, or another build of it such as onnxruntime-gpu"
        raise Error(f"running shards needs ONNX Runtime; {advice}") from error
    return onnxruntime


def session_options(given: Any, shard: Shard, *, saves_memory: bool) -> Any:
    """The caller's options cannot be copied, so they are changed in place."""
    options = given
    if options is None:
        options = import_runtime().SessionOptions()
        # An output would keep its session's whole arena alive, after the session is closed.
        options.enable_cpu_mem_arena = not saves_memory
    if shard.peak_bytes is not None:
        options.enable_mem_pattern = False  # its one large block would come on top of what the first run took
    set_default(options, _STOP_SPINNING, "1")
    return options


def set_default(options: Any, key: str, value: str) -> None:
    try:
        options.get_session_config_entry(key)
    except RuntimeError:
        options.add_session_config_entry(key, value)


def require_files(folder: Path, index: int, shard: Shard) -> None:
    """A shard may have been optimized since, and have other data files now; ONNX Runtime looks for those."""
    if not (folder / shard.file).is_file():
        raise FileError(f"{describe_shard(index, shard)} is missing from {folder}; split the model again")


class ShardSession:
    """An open shard."""

    def __init__(
        self,
        folder: Path,
        index: int,
        shard: Shard,
        providers: Sequence[Provider] | None,
        options: Any,
        addition: bytes = b"",
    ) -> None:
        """`addition` goes behind the bytes of the shard's file."""
        self._runtime = import_runtime()
        self._shard = shard
        self._title = describe_shard(index, shard)
        try:
            path = folder / shard.file
            self.session = self._runtime.InferenceSession(
                path.read_bytes() + addition if addition else str(path), options, providers
            )
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            for name in shard.data_files:
                if not (folder / name).is_file():
                    raise FileError(f"{self._title} needs {name}, which is missing from {folder}") from error
            raise ModelError(f"ONNX Runtime cannot open {self._title} in {folder}: {error}") from error

        inputs = self.session.get_inputs()
        self.defaulted = {value.name for value in self.session.get_overridable_initializers()}
        self._required = [value.name for value in inputs if not value.type.startswith("optional")]
        self._require_same("take", shard.inputs, {value.name for value in inputs} | self.defaulted, self._required)
        self._require_same("give", shard.outputs, {value.name for value in self.session.get_outputs()}, [])

        # Such as bfloat16 and int4. They pass from shard to shard in ONNX Runtime's own values.
        self._opaque = {tensor.name for tensor in shard.outputs if not _fits_numpy(tensor)}
        self._types = {tensor.name: tensor.type or "" for tensor in shard.inputs}

        provider = self.session.get_providers()[0]
        device_id = int(self.session.get_provider_options().get(provider, {}).get("device_id", 0))
        can_bind = all(_holds_numbers(tensor) for tensor in [*shard.inputs, *shard.outputs])
        self.device = (_DEVICES[provider], device_id) if provider in _DEVICES and can_bind else None

    def run(
        self,
        names: list[str],
        feed: Mapping[str, Any],
        run_options: Any = None,
        targets: Mapping[str, Bind] | None = None,
    ) -> list[Any]:
        """An output that has a target goes there, and is returned as an OrtValue.

        The arrays that ONNX Runtime returns wrap its buffers, and it reads those that it is fed in place.
        """
        try:
            if targets or any(isinstance(value, Pointer) for value in feed.values()):
                results = self._run_bound(names, feed, run_options, targets or {})
            elif self._opaque.isdisjoint(names):
                return list(self.session.run(names, feed, run_options))
            else:
                results = self.session.run_with_ort_values(names, self._as_values(feed), run_options)
        except Exception as error:
            raise self._explain(feed, error) from error

        kept = {*self._opaque, *(targets or ())}
        return [
            value if name in kept or not value.is_tensor() else value.numpy().copy()
            for name, value in zip(names, results, strict=True)
        ]

    def _run_bound(
        self, names: list[str], feed: Mapping[str, Any], run_options: Any, targets: Mapping[str, Bind]
    ) -> Any:
        binding = self.session.io_binding()
        values = self._as_values(feed)  # the binding does not keep them alive
        for name, value in values.items():
            if isinstance(value, Pointer):
                value.bind(binding, name)
            else:
                binding.bind_ortvalue_input(name, value)
        for name in names:
            targets.get(name, onto("cpu"))(binding, name)

        binding.synchronize_inputs()
        self.session.run_with_iobinding(binding, run_options)
        binding.synchronize_outputs()
        results = binding.get_outputs()
        if self.device:
            # A result holds the binding, with its inputs. To free a device's memory after its session would crash.
            owners = {self.session}.union(*(getattr(value, "owners", ()) for value in values.values()))
            for value in results:
                value.owners = owners
        return results

    def _as_values(self, feed: Mapping[str, Any]) -> dict[str, Any]:
        import numpy as np  # ONNX Runtime brings it, and the rest of the package needs neither

        def as_value(name: str, value: Any) -> Any:
            if isinstance(value, self._runtime.OrtValue | Pointer):
                return value
            if self._types[name] == "string":
                texts = (text if isinstance(text, bytes) else str(text).encode() for text in np.ravel(value))
                maker = self._runtime.InferenceSession(
                    model_of_strings(np.shape(value), texts), None, ["CPUExecutionProvider"]
                )
                return maker.run_with_ort_values(None, {})[0]
            dtype = None if hasattr(value, "dtype") else DTYPES.get(self._types[name])
            return self._runtime.OrtValue.ortvalue_from_numpy(np.asarray(value, dtype, order="C"))

        return {name: as_value(name, value) for name, value in feed.items()}

    def _require_same(self, verb: str, listed: Sequence[Tensor], actual: set[str], required: list[str]) -> None:
        names = {tensor.name for tensor in listed}
        faults = [f"it does not {verb} {name!r}" for name in sorted(names - actual)]
        faults += [f"it also {verb}s {name!r}" for name in required if name not in names]
        if faults:
            raise ModelError(f"{self._title} is not what the manifest says: {faults[0]}; split the model again")

    def _explain(self, feed: Mapping[str, Any], error: Exception) -> Error:
        """Inputs are examined only once a run has failed, so that a good run pays nothing."""
        for name in self._required:
            if name not in feed:
                return UsageError(f"the input {name!r} is missing, and {self._title} takes it")

        fed = [(tensor, feed[tensor.name]) for tensor in self._shard.inputs if hasattr(feed.get(tensor.name), "ndim")]
        for tensor, array in fed:
            if not _fits(array, tensor):
                return UsageError(f"{self._title} takes {_declared(tensor)}, and is fed {_actual(array)}")
        if clash := _clashing_sizes(fed):
            return UsageError(f"{self._title} is fed sizes that disagree: {clash}")

        sizes = "; ".join(f"{_declared(tensor)} = {list(array.shape)}" for tensor, array in fed[:8])
        return Error(f"{self._title} failed: {str(error).strip()} It was fed {sizes or 'no arrays'}")


def _fits_numpy(tensor: Tensor) -> bool:
    return tensor.type is None or tensor.type in DTYPES or tensor.type == "string" or "(" in tensor.type


def _holds_numbers(tensor: Tensor) -> bool:
    return tensor.type is not None and tensor.type != "string" and "(" not in tensor.type


def _fits(array: Any, tensor: Tensor) -> bool:
    if tensor.type in DTYPES and str(array.dtype) != DTYPES[tensor.type]:
        return False
    if tensor.shape is None:
        return True
    return array.ndim == len(tensor.shape) and all(
        isinstance(declared, str) or declared == size for declared, size in zip(tensor.shape, array.shape, strict=True)
    )


def _clashing_sizes(fed: Sequence[tuple[Tensor, Any]]) -> str | None:
    first_seen: dict[str, tuple[int, str]] = {}
    for tensor, array in fed:
        for symbol, size in zip(tensor.shape or [], array.shape, strict=False):
            if isinstance(symbol, str) and symbol != "?":
                first_size, first_name = first_seen.setdefault(symbol, (size, tensor.name))
                if size != first_size:
                    return f"{symbol} is {first_size} in {first_name!r} and {size} in {tensor.name!r}"
    return None


def _declared(tensor: Tensor) -> str:
    shape = "..." if tensor.shape is None else ", ".join(map(str, tensor.shape))
    return f"{tensor.name!r} as {DTYPES.get(tensor.type or '', tensor.type)}[{shape}]"


def _actual(array: Any) -> str:
    return f"{array.dtype}{list(array.shape)}"
