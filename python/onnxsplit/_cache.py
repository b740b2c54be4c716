"""Which inputs of a model are its cache, and what they are before the first run."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from onnxsplit._errors import UsageError
from onnxsplit._results import Tensor
from onnxsplit._route import Route
from onnxsplit._session import DTYPES

# Each input of a cache with the output that is its next value, or None if it does not change.
Cache: TypeAlias = Mapping[str, str | None]


def empty_cache(route: Route, tensor: Tensor, batch: int) -> Any:
    """Its batch is the first axis that is open, and its length the last but one."""
    import numpy as np

    shape = [route.implied_sizes.get(size, size) if isinstance(size, str) else size for size in tensor.shape or []]
    if len(shape) > 2:
        shape[-2] = 0
        if first_open := [axis for axis, size in enumerate(shape[:2]) if isinstance(size, str)][:1]:
            shape[first_open[0]] = batch
    sizes = [size for size in shape if isinstance(size, int)]
    if len(shape) < 3 or sizes != shape or tensor.type not in DTYPES:
        raise must_feed(tensor)
    return np.zeros(sizes, DTYPES[tensor.type])


def must_feed(tensor: Tensor) -> UsageError:
    return UsageError(
        f"the first run of a sequence must feed {tensor.name!r}, as its first value does not follow from the model; "
        f"feed an array of the shape {tensor.shape}, with a length of 0 if there is no past"
    )


def checked_cache(route: Route, given: Cache | None) -> Cache:
    inputs, outputs = [tensor.name for tensor in route.inputs], route.wanted(None)
    if given is None:
        return _cache_by_names(inputs, outputs)

    if not isinstance(given, Mapping) or not given:
        raise UsageError(f"cache must be a dict of inputs and outputs, such as {{'state': 'new_state'}}, not {given!r}")
    for name, output in given.items():
        if name not in inputs:
            raise UsageError(f"cache has the key {name!r}, which is no input of the model; get_inputs() lists them")
        if output is not None and output not in outputs:
            raise UsageError(f"cache pairs {name!r} with {output!r}, which is no output; get_outputs() lists them")
    return dict(given)


def present_of(name: str, outputs: list[str]) -> str | None:
    """Exporters pair past_key_values.0.key with present.0.key, and past_key_0 with present_key_0."""
    spellings = (re.sub("^past(_key_values)?", "present", name), name.replace("past", "present", 1))
    return next((spelling for spelling in spellings if spelling in outputs), None)


def _cache_by_names(inputs: list[str], outputs: list[str]) -> Cache:
    advice = "name the cache, as in new_sequence(cache={'state': 'new_state'})"
    cache: dict[str, str | None] = {}
    for name in inputs:
        if not name.startswith("past"):
            continue
        output = present_of(name, outputs)

        # The encoder's keys and values do not change, and a merged decoder gives only a placeholder for them.
        if ".encoder." in name:
            cache[name] = None
        elif output:
            cache[name] = output
        # An input such as past_sequence_length has no output, and is the caller's to feed in each run.

    if not any(cache.values()):
        raise UsageError(f"the model has no input named past… with an output named present…; {advice}")
    return cache
