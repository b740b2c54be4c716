"""Which shards a run needs, and where each tensor goes, from the manifest alone. It needs no runtime."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnxsplit._errors import FileError, ModelError, UsageError
from onnxsplit._record import read_record
from onnxsplit._results import Manifest, Shard, Tensor, Variant

FORMAT_VERSION = 1

# A manifest has a fixed input's value as it was typed.
_TRUTH_WORDS = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(["false", "f", "no", "n"], "0")


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as ONNX Runtime describes one: the type is "tensor(float)", and an unknown size None."""

    name: str
    type: str
    shape: list[int | str | None]

    @staticmethod
    def of(tensor: Tensor) -> "NodeArg":
        spelled = (tensor.type or "undefined").replace(" ", "")
        if spelled.startswith("sparse("):
            spelled = spelled.replace("sparse", "sparse_tensor")
        else:
            # The innermost word is a tensor's element type.
            spelled = re.sub(r"(\w+)(\)*)$", r"tensor(\1)\2", spelled)
        return NodeArg(tensor.name, spelled, [None if size == "?" else size for size in tensor.shape or []])


@dataclass(frozen=True)
class Step:
    """One shard's part in a run."""

    index: int
    takes: list[str]
    gives: list[str]  # only what is wanted, or read later
    frees: list[str]  # what no later step reads


class Route:
    """The shards of a folder, or of one variant in it, seen as one model."""

    def __init__(self, folder: Path, variant: str | None = None, manifest: Manifest | None = None) -> None:
        manifest = manifest or read_manifest(folder)
        chosen = _choose_variant(manifest, variant)
        self.shards = chosen.shards
        self.fixed: dict[str, str] = chosen.settings.get("fix_input", {})
        self._givers = _givers_in(self.shards, _names(manifest.outputs), folder)
        self._steps: dict[tuple[str, ...], list[Step]] = {}

        read = [tensor for shard in self.shards for tensor in shard.inputs if tensor.from_ is None]
        given = [tensor for shard in self.shards for tensor in shard.outputs if tensor.model_output]
        self.inputs = _as_the_shards_declare(manifest.inputs, read)
        self.outputs = _as_the_shards_declare(manifest.outputs, given)
        self._accepted = {*_names(self.inputs), *self.fixed}
        self._unread_defaults = manifest.unread_defaults
        self.implied_sizes = manifest.implied_sizes

    def input(self, name: str) -> Tensor | None:
        return next((tensor for tensor in self.inputs if tensor.name == name), None)

    def has_values_of(self, feed: Mapping[str, Any]) -> bool:
        return all(name not in feed or _is_fixed_value(feed[name], fixed) for name, fixed in self.fixed.items())

    def has_sizes_of(self, feed: Mapping[str, Any]) -> bool:
        read = (tensor for shard in self.shards for tensor in shard.inputs if tensor.from_ is None)
        return all(tensor.name not in feed or _has_sizes(feed[tensor.name], tensor) for tensor in read)

    def list_inputs(self, defaulted: Set[str], *, with_default: bool) -> list[NodeArg]:
        """The inputs that have a default, or the others. `defaulted` are those that the shards hold one for."""
        optional = {*defaulted, *self._unread_defaults}
        return [NodeArg.of(tensor) for tensor in self.inputs if (tensor.name in optional) == with_default]

    def wanted(self, output_names: Sequence[str] | None) -> list[str]:
        """What the first argument of `run` asks for."""
        if isinstance(output_names, str):
            raise UsageError(f"output_names must be a list, such as [{output_names!r}], or None")
        if not isinstance(output_names, Collection | None) or not all(
            isinstance(name, str) for name in output_names or ()
        ):
            raise UsageError(f"output_names must be a list of names, or None, not {output_names!r:.80}")
        return list(output_names or _names(self.outputs))

    def steps_for(self, wanted: Sequence[str]) -> list[Step]:
        key = tuple(wanted)
        if key not in self._steps:
            self._steps[key] = self._plan(wanted)
        return self._steps[key]

    def check_feed(self, feed: Mapping[str, Any]) -> None:
        """Refuse a name that is no input, and another value for an input that was fixed."""
        if not isinstance(feed, Mapping):
            raise UsageError(f"input_feed must be a dict from names to arrays, not {feed!r:.80}")
        if not self._accepted.issuperset(feed):
            name = next(name for name in feed if name not in self._accepted)
            unfed = [tensor.name for tensor in self.inputs if tensor.name not in feed]
            raise UsageError(f"the model has no input {name!r}{self._hint(name, unfed)}; get_inputs() lists them")

        for name, fixed in self.fixed.items():
            if name in feed and not _is_fixed_value(feed[name], fixed):
                raise UsageError(
                    f"the shards were made for {name!r} = {fixed}, and it is fed {feed[name]}; "
                    "split again with that in fix_input"
                )

    def _hint(self, name: str, unfed: list[str]) -> str:
        for meant in difflib.get_close_matches(str(name), unfed, n=1):
            for index, shard in enumerate(self.shards):
                if any(tensor.name == meant for tensor in shard.inputs):
                    return f" (did you mean {meant!r}, which {describe_shard(index, shard)} takes?)"
        return ""

    def _plan(self, wanted: Sequence[str]) -> list[Step]:
        for name in wanted:
            if name not in self._givers:
                close = difflib.get_close_matches(str(name), [tensor.name for tensor in self.outputs], n=1)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise UsageError(f"no shard gives {name!r}{hint}; get_outputs() lists the model's outputs")

        # Walking backwards, the first reader that we meet is the last to run.
        needed = set(wanted)
        sources: set[tuple[int | None, str]] = {(self._givers[name], name) for name in wanted}
        steps = []
        for index, shard in reversed(list(enumerate(self.shards))):
            gives = [name for name in _names(shard.outputs) if (index, name) in sources]
            if gives:
                takes = _names(shard.inputs)
                steps.append(Step(index, takes, gives, frees=[name for name in takes if name not in needed]))
                needed.update(takes)
                sources.update((tensor.from_, tensor.name) for tensor in shard.inputs)
        return steps[::-1]


def routes_in(folder: Path, variant: str | None) -> list[Route]:
    """That of one variant, or those of all, with the manifest's first at the front."""
    manifest = read_manifest(folder)
    others = (
        []
        if variant is not None
        else [name for name, other in manifest.variants.items() if other.shards != manifest.shards]
    )
    return [Route(folder, name, manifest) for name in [variant, *others]]


def route_for(routes: Sequence[Route], feed: Mapping[str, Any]) -> Route:
    """The first that the feed fits. If it fits none, the nearest, whose run will say what is wrong."""
    if len(routes) == 1 or not isinstance(feed, Mapping):
        return routes[0]
    near = [route for route in routes if route.has_values_of(feed)] or routes
    return next((route for route in near if route.has_sizes_of(feed)), near[0])


def describe_shard(index: int, shard: Shard) -> str:
    return f"shard {index} ({shard.file})"


def read_manifest(folder: Path) -> Manifest:
    path = folder / "manifest.json"
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ModelError(f"{path} has format_version {version}, which is newer than this onnxsplit; update it")
        return read_record(Manifest, content)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}; give a folder that split() has written") from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is not a valid manifest ({error}); split the model again") from None


def _choose_variant(manifest: Manifest, name: str | None) -> Variant:
    if name is None:
        return Variant(settings=manifest.settings, shards=manifest.shards)
    if name not in manifest.variants:
        known = ", ".join(map(repr, manifest.variants))
        advice = f"choose one of {known}" if known else "they were split without any, so drop variant"
        raise UsageError(f"the shards have no variant {name!r}; {advice}")
    return manifest.variants[name]


def _givers_in(shards: list[Shard], outputs: list[str], folder: Path) -> dict[str, int]:
    """Each tensor with the first shard that gives it. Refuses a manifest whose shards do not fit together."""

    def refuse(fault: str) -> ModelError:
        return ModelError(f"{folder / 'manifest.json'} is not a valid manifest ({fault}); split the model again")

    if not shards:
        raise refuse("it lists no shards")
    givers: dict[str, int] = {}
    given: set[tuple[int, str]] = set()
    for index, shard in enumerate(shards):
        if Path(shard.file).name != shard.file:
            raise refuse(f"{shard.file!r} is not the name of a file in the folder")
        for tensor in shard.inputs:
            if tensor.from_ is not None and (tensor.from_, tensor.name) not in given:
                taker = describe_shard(index, shard)
                raise refuse(f"{taker} takes {tensor.name!r} from shard {tensor.from_}, which does not give it first")
        for name in _names(shard.outputs):
            givers.setdefault(name, index)
            given.add((index, name))

    for name in outputs:
        if name not in givers:
            raise refuse(f"no shard gives the model's output {name!r}")
    return givers


def _names(tensors: Iterable[Tensor]) -> list[str]:
    return [tensor.name for tensor in tensors]


def _as_the_shards_declare(whole: Sequence[Tensor], parts: Sequence[Tensor]) -> list[Tensor]:
    """The whole model's list gives the order, and what no shard has. An older manifest has no such list."""
    return list({tensor.name: tensor for tensor in [*whole, *parts]}.values())


def shape_of(value: Any) -> tuple[int, ...]:
    import numpy as np  # ONNX Runtime brings it, and the rest of the package needs neither

    return tuple(value.shape() if callable(getattr(value, "shape", None)) else np.shape(value))


def _has_sizes(value: Any, tensor: Tensor) -> bool:
    if tensor.shape is None or "(" in (tensor.type or ""):
        return True
    shape = shape_of(value)
    return len(shape) == len(tensor.shape) and all(
        isinstance(declared, str) or declared == size for declared, size in zip(tensor.shape, shape, strict=True)
    )


def _is_fixed_value(value: Any, fixed: str) -> bool:
    import numpy as np

    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    numbers = [float(_TRUTH_WORDS.get(word, word)) for word in re.findall(r"[^][,\s]+", fixed.lower())]
    expected = np.array(numbers, array.dtype if array.dtype.kind == "f" else None)
    return bool(np.array_equal(array.ravel(), expected))
