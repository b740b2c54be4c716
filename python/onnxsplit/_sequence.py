"""A series of runs that share a cache, wherever the shards run."""

import threading
from collections import abc
from typing import Any, Protocol, TypeAlias, TypeVar

from onnxsplit._cache import Cache, empty_cache, must_feed
from onnxsplit._errors import Error, UsageError
from onnxsplit._route import Route, shape_of
from onnxsplit._session import DTYPES

Values: TypeAlias = dict[str, Any]
Feed: TypeAlias = abc.Mapping[str, Any]
S = TypeVar("S", bound="Sequence")

# The names that exporters give a decoder's inputs.
TOKENS = ("input_ids", "inputs_embeds")
MASK = "attention_mask"
POSITIONS = "position_ids"
SWITCH = "use_cache_branch"


class Keeper(Protocol):
    """Runs the shards, and keeps the cache from one run to the next."""

    def prepare(self, wanted: list[str], feed: Feed) -> abc.Callable[[], Values]:
        """Raise for what is wrong before any shard runs, and return the run."""

    def close(self) -> None: ...


class Sequence:
    """A series of runs, such as the tokens of one text, that keeps their cache. `new_sequence` makes one."""

    def __init__(self, route: Route, cache: Cache, keeper: Keeper) -> None:
        self._route, self._cache, self._keeper = route, cache, keeper
        self._one_at_a_time = threading.Lock()
        self._refusal: str | None = None

    def run(self, output_names: abc.Sequence[str] | None, input_feed: Feed) -> list[Any]:
        """Run all shards on the next tokens, and keep the new cache.

        Args:
            output_names: As for the pipeline's `run`, but None leaves out the outputs of the cache.
            input_feed: The new tokens, and any other inputs. The empty cache, the mask and the positions are made up
                unless they are fed.
        """
        wanted = self._route.wanted(output_names)
        if not output_names:
            renewed = set(self._cache.values())
            wanted = [name for name in wanted if name not in renewed]
        self._route.steps_for(wanted)

        with self._one_at_a_time:
            if self._refusal:
                raise Error(f"{self._refusal}; start another with new_sequence()")
            run = self._keeper.prepare(wanted, input_feed)
            self._check_types(input_feed)

            # Should this run fail or be interrupted, some shards may be a token ahead of the others.
            self._refusal = "an earlier run of this sequence failed, so its cache is lost"
            values = run()
            self._refusal = None
        return [values[name] for name in wanted]

    def close(self) -> None:
        """Free the cache."""
        with self._one_at_a_time:
            self._refusal = "this sequence is closed"
            self._keeper.close()

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_types(self, feed: Feed) -> None:
        """A shard would refuse these too, but at the cost of the cache."""
        for tensor in self._route.inputs:
            expected, fed = DTYPES.get(tensor.type or ""), getattr(feed.get(tensor.name), "dtype", None)
            if expected and fed is not None and str(fed) != expected:
                raise UsageError(f"the model takes {tensor.name!r} as {expected}, and is fed {fed}")


class GrowingCache:
    """A keeper for shards whose cache grows with each run. A subclass says where it is kept."""

    def __init__(self, route: Route, cache: Cache, defaulted: abc.Set[str]) -> None:
        self.route, self.cache = route, cache
        self._defaulted = defaulted
        self.has_run = False
        self._mask: Any = None  # of all tokens so far
        self._offset: Any = 0  # of the positions that were fed, against those that the mask gives

    def run(self, wanted: list[str], feed: Values) -> Values:
        raise NotImplementedError

    def check_feed(self, feed: Feed) -> None:
        self.route.check_feed(feed)

    def prepare(self, wanted: list[str], feed: Feed) -> abc.Callable[[], Values]:
        self.check_feed(feed)
        whole = dict(feed)
        tokens = next((shape_of(feed[name]) for name in TOKENS if name in feed), ())
        if not self.has_run:
            self._add_empty_cache(whole, tokens[0] if len(tokens) > 1 else None)
        mask, offset = self._add_mask_and_positions(whole, *tokens[:2]) if len(tokens) > 1 else (None, 0)

        def run() -> Values:
            values = self.run(wanted, whole)
            self.has_run, self._mask, self._offset = True, mask, offset
            return values

        return run

    def _add_empty_cache(self, feed: Values, batch: int | None) -> None:
        read = {tensor.name for shard in self.route.shards for tensor in shard.inputs}
        for tensor in self.route.inputs:
            if tensor.name in self.cache and tensor.name in read - feed.keys() - self._defaulted:
                grows = (
                    self.cache[tensor.name]
                    and len(tensor.shape or []) > 2
                    and isinstance((tensor.shape or [])[-2], str)
                )
                if not grows or batch is None:
                    raise must_feed(tensor)
                feed[tensor.name] = empty_cache(self.route, tensor, batch)

    def _add_mask_and_positions(self, feed: Values, batch: int, count: int) -> tuple[Any, Any]:
        """Return the mask and the offset that the next run goes on from."""
        import numpy as np

        fed = next((shape_of(feed[name]) for name, output in self.cache.items() if output and name in feed), ())
        goes_on = self._mask is not None and not fed
        past = self._mask if goes_on else np.ones((batch, fed[-2] if len(fed) > 2 else 0), np.int64)
        mask = _array(feed[MASK]) if MASK in feed else np.pad(past, [(0, 0), (0, count)], constant_values=1)
        if mask.ndim != 2:
            return None, 0
        if goes_on and mask.shape[1] == count:
            raise UsageError(f"{MASK!r} covers only the new tokens, and not the {past.shape[1]} before; leave it out")

        counted = np.maximum(mask.cumsum(axis=1) - 1, 0)[:, -count:]
        offset = self._offset if goes_on else 0
        if POSITIONS in feed and shape_of(feed[POSITIONS]) == counted.shape:
            offset = (_array(feed[POSITIONS]) - counted)[:, -1:]

        for name, value in (MASK, mask), (POSITIONS, counted + offset):
            tensor = self.route.input(name)
            if tensor and name not in feed and name not in self._defaulted and len(tensor.shape or []) == 2:
                feed[name] = value.astype(DTYPES[tensor.type or "int64"])
        return mask, offset


def _array(value: Any) -> Any:
    import numpy as np

    return np.asarray(value.numpy() if hasattr(value, "numpy") else value)
