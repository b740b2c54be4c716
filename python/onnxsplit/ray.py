"""A folder of shards as a pipeline of Ray actors, on the cluster that the caller has started.

with RayPipeline("shards") as pipeline:
    outputs = pipeline.run(None, feed)
"""

import itertools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from onnxsplit import _sequence
from onnxsplit._cache import Cache, checked_cache
from onnxsplit._errors import UsageError
from onnxsplit._pipeline import providers_by_shard
from onnxsplit._ray_cluster import Cluster, Resources, resources_by_shard, with_gpus
from onnxsplit._ray_orders import Order, Turn, orders_for
from onnxsplit._route import NodeArg, Route
from onnxsplit._sequence import GrowingCache, Values
from onnxsplit._session import Provider

__all__ = ["RayPipeline", "RaySequence"]


class RayPipeline:
    """Runs a folder of shards as one model, with a Ray actor for each shard.

    Threads may share it, and their requests then overlap in the stages. Close it, or use it in a `with` block.

    Args:
        folder: What `split` wrote. A node that does not see it is sent the files of its own shard.
        providers: As for `InferenceSession`, or a list that has one such list for each shard.
        variant: The name of a variant in the manifest. Default: the first.
        resources: What each actor reserves, such as `{"CPU": 4, "GPU": 1}`, or a list that has one such dict for
            each shard. Default: as much memory as its files hold. Ray spreads the actors over the nodes that fit.
            A shard with a GPU provider also reserves a GPU, unless its dict has the key "GPU".
        max_in_flight: How many requests may be in the stages at once; more wait. Default: two for each shard.
        placement_timeout: How many seconds Ray may take to find room for the actors and start them.
        sess_options: A function that returns an `onnxruntime.SessionOptions`. Each actor calls it.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        providers: Sequence[Provider] | Sequence[Sequence[Provider]] | None = None,
        *,
        variant: str | None = None,
        resources: Resources | Sequence[Resources] | None = None,
        max_in_flight: int | None = None,
        placement_timeout: float = 120,
        sess_options: Callable[[], Any] | None = None,
    ) -> None:
        if max_in_flight is not None and (not isinstance(max_in_flight, int) or max_in_flight < 1):
            raise UsageError(f"max_in_flight must be a whole number of 1 or more, not {max_in_flight!r}")
        if not isinstance(placement_timeout, int | float) or not 0 < placement_timeout < float("inf"):
            raise UsageError(f"placement_timeout must be a number of seconds above 0, not {placement_timeout!r}")
        if sess_options is not None and not callable(sess_options):
            raise UsageError("a SessionOptions cannot be sent to a node; give sess_options a function that makes one")

        path = Path(folder).absolute()
        self._route = Route(path, variant)
        count = len(self._route.shards)
        each_providers = providers_by_shard(providers, count)
        each_resources = with_gpus(resources_by_shard(resources, self._route.shards), each_providers)

        self._cluster = Cluster(self._route.shards, max_in_flight or 2 * count)
        self._sequence_numbers = itertools.count()
        # The actors hold each other's handles, so Ray would not free them by itself.
        weakref.finalize(self, self._cluster.close)
        try:
            self._cluster.place(each_resources, placement_timeout)
            self._defaulted = self._cluster.load(path, each_providers, sess_options)
        except BaseException:
            self.close()
            raise

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[Any]:
        """Run the shards that these outputs need, and return the outputs in the same order.

        Args:
            output_names: Outputs of the model, or tensors that cross a cut. None asks for all of `get_outputs()`.
            input_feed: The model's inputs by name. Those that no needed shard takes may be left out.
        """
        wanted = self._route.wanted(output_names)
        orders = orders_for(self._route, wanted, cache={})
        self._route.check_feed(input_feed)

        values = self._cluster.run(orders, input_feed)
        return [values[name] for name in wanted]

    def new_sequence(self, cache: Mapping[str, str | None] | None = None) -> "RaySequence":
        """Start a series of runs, such as the tokens of one text, whose cache stays with the shards.

        Args:
            cache: Each input of the cache, with the output that is its next value, or None if it does not change.
                Default: the inputs named `past…`, with the outputs named `present…`.
        """
        pairs = checked_cache(self._route, cache)
        return RaySequence(self._route, pairs, _CacheOnStages(self, pairs))

    def get_inputs(self) -> list[NodeArg]:
        """Return the model's inputs, but for those that have a default."""
        return self._route.list_inputs(self._defaulted, with_default=False)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Return the model's inputs that have a default."""
        return self._route.list_inputs(self._defaulted, with_default=True)

    def get_outputs(self) -> list[NodeArg]:
        """Return the model's outputs."""
        return [NodeArg.of(tensor) for tensor in self._route.outputs]

    def get_providers(self) -> list[list[str]]:
        """Return the providers that each stage has got, which may be fewer than it asked for."""
        return [list(providers) for providers in self._cluster.providers]

    def close(self) -> None:
        """End the actors, and give their resources back. A request that is in flight fails."""
        self._cluster.close()

    def __enter__(self) -> "RayPipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class RaySequence(_sequence.Sequence):
    """A series of runs whose cache stays with the shards. `RayPipeline.new_sequence` makes one."""


class _CacheOnStages(GrowingCache):
    def __init__(self, pipeline: RayPipeline, cache: Cache) -> None:
        super().__init__(pipeline._route, cache, pipeline._defaulted)
        self._pipeline = pipeline  # its actors live as long as it does
        self._cluster = pipeline._cluster
        self._orders: dict[tuple[str, ...], list[Order]] = {}
        self._turn = Turn(sequence=next(pipeline._sequence_numbers), count=0)
        self._drop = weakref.finalize(self, self._cluster.forget_later, self._turn.sequence)

    def run(self, wanted: list[str], feed: Values) -> Values:
        if tuple(wanted) not in self._orders:
            self._orders[tuple(wanted)] = orders_for(self.route, wanted, self.cache)
        values = self._cluster.run(self._orders[tuple(wanted)], feed, self._turn)
        self._turn = self._turn.next()
        return values

    def close(self) -> None:
        self._drop()
        self._cluster.forget_now()
