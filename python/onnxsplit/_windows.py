"""A keeper for static variants, each of which takes a fixed number of tokens and a cache of a fixed length.

Tokens go through them a window at a time, and the last window ends in padding, which no earlier token sees. The cache
is kept at its true length, and padded for each run where the model's attention expects that:

    GroupQueryAttention    past past 0 0 0    it writes the new tokens behind those that the mask counts
    any other              0 0 0 past past    the new tokens are joined on, and the mask hides the padding
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnxsplit._cache import Cache, empty_cache
from onnxsplit._errors import Error, UsageError
from onnxsplit._route import Route
from onnxsplit._sequence import MASK, POSITIONS, TOKENS, Feed, Values
from onnxsplit._session import DTYPES


@dataclass(frozen=True)
class Window:
    route: Route
    tokens: str  # the input's name
    batch: int | None
    length: int
    past: int
    total: int
    writes_in_place: bool

    @staticmethod
    def of(route: Route, cache: Cache) -> "Window | None":
        """None unless the route is that of a static decoder."""

        def size(name: str, axis: int) -> int | None:
            shape = (tensor.shape or []) if (tensor := route.input(name)) else []
            found = shape[axis] if len(shape) > max(axis, -axis - 1) else None
            return found if isinstance(found, int) else None

        tokens = next((name for name in TOKENS if route.input(name)), "")
        length, pasts = size(tokens, 1), {size(name, -2) for name in cache}
        past = pasts.pop() if len(pasts) == 1 else None
        if length is None or past is None or not all(cache.values()):
            return None

        in_place = any(op.endswith("GroupQueryAttention") for shard in route.shards for op in shard.ops)
        total = size(MASK, 1) or (past if in_place else past + length)
        return Window(route, tokens, size(tokens, 0), length, past, total, in_place)

    def can_follow(self, count: int) -> bool:
        if self.writes_in_place:
            return count <= self.past and count + self.length <= self.total

        # Without these two, a model would count the padding among its tokens.
        can_pad = self.route.input(MASK) is not None and self.route.input(POSITIONS) is not None
        return count == self.past or (count < self.past and can_pad)


class Windows:
    def __init__(
        self, windows: Sequence[Window], cache: Cache, run: Callable[[Route, list[str], Values], Values]
    ) -> None:
        self._windows, self._run = windows, run
        self._renewed = {name: output for name, output in cache.items() if output}
        self._kept: Values = {}
        self._count = 0

    def prepare(self, wanted: list[str], feed: Feed) -> Callable[[], Values]:
        first = self._windows[0]
        first.route.check_feed(feed)
        tokens = np.asarray(feed.get(first.tokens))
        if tokens.ndim < 2 or tokens.shape[1] == 0:
            raise UsageError(f"a sequence needs {first.tokens!r}, with a batch and one token or more")
        if POSITIONS in feed or not np.all(feed.get(MASK, 1)) or not self._renewed.keys().isdisjoint(feed):
            raise UsageError(
                "a sequence over static variants makes the cache, the mask and the positions itself; "
                f"feed only {first.tokens!r}"
            )
        plan = self._plan(*tokens.shape[:2])

        def run() -> Values:
            parts, start = [], 0
            for window in plan:
                own = tokens[:, start : start + window.length]
                parts.append(self._run_window(window, wanted, {**feed, first.tokens: own}, is_alone=len(plan) == 1))
                start += window.length

            cache = {output: self._kept[name] for name, output in self._renewed.items()}
            if len(parts) == 1:
                return parts[0] | cache
            return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]} | cache

        return run

    def close(self) -> None:
        self._kept = {}

    def _plan(self, batch: int, new: int) -> list[Window]:
        """Each time the shortest window that holds the rest, or else the longest."""
        plan, count, end = [], self._count, self._count + new
        fitting = [window for window in self._windows if window.batch in (batch, None)] or self._windows
        while count < end:
            usable = sorted((window for window in fitting if window.can_follow(count)), key=lambda w: w.length)
            if not usable:
                raise Error(
                    f"the cache is full: no variant has room for its window after {count} tokens, "
                    f"and this run needs {end}; split again with a longer past"
                )
            plan.append(next((window for window in usable if window.length >= end - count), usable[-1]))
            count += plan[-1].length
        return plan

    def _run_window(self, window: Window, wanted: list[str], feed: Values, *, is_alone: bool) -> Values:
        batch, real = feed[window.tokens].shape[:2]
        feed[window.tokens] = _padded(feed[window.tokens], 1, 0, window.length - real)
        gap = window.past - self._count
        before = 0 if window.writes_in_place else gap

        for tensor in window.route.inputs:
            if tensor.name in self._renewed:
                kept = self._kept[tensor.name] if self._kept else empty_cache(window.route, tensor, batch)
                feed[tensor.name] = _padded(kept, -2, before, gap - before)
            elif (made := self._made_up(tensor.name, window, before)) is not None:
                open_sizes = (batch, window.total)
                shape = [
                    size if isinstance(size, int) else open_sizes[axis] for axis, size in enumerate(tensor.shape or [])
                ]
                feed[tensor.name] = np.broadcast_to(made, shape).astype(DTYPES[tensor.type or "int64"], order="C")

        values = self._run(window.route, list(dict.fromkeys([*wanted, *self._renewed.values()])), feed)
        self._count += real
        self._kept = {
            name: values.pop(output)[..., before : before + self._count, :] for name, output in self._renewed.items()
        }
        if is_alone and real == window.length:
            return values

        for name, value in values.items():
            if value.shape[1:2] != (window.length,):
                raise UsageError(
                    f"{name!r} has no entry for each token, so windows cannot make it up; "
                    f"feed {window.length} tokens at a time"
                )
        return {name: value[:, :real] for name, value in values.items()}

    def _made_up(self, name: str, window: Window, padding: int) -> Any:
        end = self._count + window.length
        if name == MASK:
            return _padded(np.ones(end), 0, padding, window.total - padding - end)
        return {POSITIONS: np.arange(self._count, end), "past_seq_len": end - 1, "total_seq_len": window.total}.get(
            name
        )


def _padded(array: Any, axis: int, before: int, after: int) -> Any:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (before, after)
    return np.pad(array, widths)
