"""The C++ library, through the few C functions of python/src/module.cpp."""

import contextlib
import ctypes
import json
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsFloat, SupportsIndex

from onnxsplit._listener import Listener

_MOST_SHOWN = 80  # a whole model may have been passed for its path
_DEEPEST = 64

_library = ctypes.CDLL(str(next(Path(__file__).with_name("_native").glob("onnxsplit_core.*"))))
for _name, _result, _arguments in [
    ("start", ctypes.c_void_p, [ctypes.c_char_p, ctypes.c_char_p]),
    ("next", ctypes.c_void_p, [ctypes.c_void_p, ctypes.c_void_p]),
    ("end", None, [ctypes.c_void_p]),
    ("release_pages", None, [ctypes.c_size_t, ctypes.c_size_t]),
    ("prefetch", None, [ctypes.c_char_p]),
]:
    _function = getattr(_library, f"onnxsplit_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


def run(command: str, **arguments: Any) -> bytes:
    """Return the command's result. Whatever is raised before that, as by `progress` or Ctrl-C, cancels it."""
    listener = Listener(arguments.get("progress"))
    described = [_describe(value) | {"key": _hex(name), "shown": _shown(value)} for name, value in arguments.items()]
    call = _library.onnxsplit_start(command.encode(), json.dumps({"kind": "dict", "items": described}).encode())
    if call is None:
        raise MemoryError

    try:
        size = ctypes.c_size_t()
        while True:
            address = _library.onnxsplit_next(call, ctypes.byref(size))
            event, _, text = ctypes.string_at(address, size.value).partition(b" ")
            if event == b"result":
                return text
            listener.hear(event.decode(), text)
    finally:
        _library.onnxsplit_end(call)


def version() -> str:
    return run("version").decode()


def runtime_form(path: Path) -> Path:
    """On Windows a long path needs another form, for Python as for a runtime."""
    return Path(os.fsdecode(run("runtime_form", path=path)))


# See src/base/paging.h. A mapping is an address and a size.
def find_mappings(file: Path) -> list[tuple[int, int]]:
    return [(address, size) for address, size in json.loads(run("find_mappings", path=file))]


def release_pages(mappings: list[tuple[int, int]]) -> None:
    for mapping in mappings:
        _library.onnxsplit_release_pages(*mapping)


def prefetch(file: Path) -> None:
    _library.onnxsplit_prefetch(os.fsencode(file))


def _describe(value: Any, depth: int = 0) -> dict[str, Any]:
    """A `Given` of python/src/arguments.h."""
    if hasattr(value, "tolist") and not isinstance(value, type):  # as NumPy's arrays and numbers have
        value = value.tolist()
    kind = _kind_of(value) if depth < _DEEPEST else "other"
    if kind == "dict":
        return {"kind": kind, "items": [_describe(item, depth + 1) | {"key": _hex(key)} for key, item in value.items()]}
    if kind == "list":
        return {"kind": kind, "items": [_describe(item, depth + 1) for item in value]}

    # An enum's member, say, stands for its value.
    spellers: dict[str, Any] = {"str": str.__str__, "int": operator.index, "float": float}
    described: dict[str, Any] = {"kind": kind, "items": [], "text": _hex(str(spellers.get(kind, str)(value)))}
    if kind in ("str", "path"):
        with contextlib.suppress(UnicodeEncodeError):  # a name need not be one that a file could have
            described["file"] = os.fsencode(value).hex()
    return described


def _kind_of(value: Any) -> str:
    if isinstance(value, Mapping):
        return "dict" if all(isinstance(key, str) for key in value) else "other"
    kinds: dict[str, Any] = {
        "none": type(None),
        "bool": bool,
        "int": SupportsIndex,
        "float": SupportsFloat,
        "str": str,
        "path": (os.PathLike, bytes),
        "list": Sequence,
    }
    return next((kind for kind, types in kinds.items() if isinstance(value, types)), "other")


def _shown(value: Any) -> str:
    text = repr(value)
    return _hex(text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}...")


def _hex(text: str) -> str:
    return text.encode(errors="surrogatepass").hex()
