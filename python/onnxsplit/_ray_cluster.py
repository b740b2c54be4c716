"""The caller's side of the actors: placing them, loading them, calling them, and naming the one that is lost."""

import contextlib
import itertools
import math
import shutil
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ModuleNotFoundError as error:
    advice = "install onnxsplit with its extra `ray`, or `pip install ray`"
    raise ModuleNotFoundError(f"onnxsplit.ray needs Ray; {advice}", name=error.name) from error

from onnxsplit._errors import Error, FileError, UsageError
from onnxsplit._ray_files import files_to_send, listed_files, read_chunks, stamps
from onnxsplit._ray_orders import Order, Turn
from onnxsplit._ray_stage import Stage, Unreachable, Values
from onnxsplit._ray_values import pack_input, unpack_for_caller
from onnxsplit._results import Shard
from onnxsplit._route import describe_shard, read_manifest
from onnxsplit._session import Provider

Resources: TypeAlias = Mapping[str, float]

# Enough to keep a link busy, and it bounds the memory that sending a file of any size takes.
_CHUNKS_IN_FLIGHT = 3
# Calls that an actor takes beside the runs that wait in it. Those that bring tensors must never queue behind them.
_SPARE_CALLS = 1000
# How long a failed start waits for the nodes to remove what they were sent.
_CLEANUP_SECONDS = 30


class Cluster:
    """The stages of one pipeline. Once one is lost all are ended, which fails every request that waits on them."""

    def __init__(self, shards: list[Shard], max_in_flight: int) -> None:
        if not ray.is_initialized():
            raise UsageError("Ray is not running in this process; call ray.init() first")
        self._connection = _current_connection()
        self._shards = shards
        self._titles = [describe_shard(index, shard) for index, shard in enumerate(shards)]
        self._stages: list[Any] = []
        self._threads: list[int] = []
        self._copies: list[tuple[str, Path]] = []  # each node that was sent files, with their folder there

        self._max_in_flight = max_in_flight
        self._slots = threading.Semaphore(max_in_flight)
        self._requests = itertools.count()
        self._dropped: deque[int] = deque()  # sequences whose caches are still on the stages
        self._ended: str | None = None  # why

    def place(self, resources: Sequence[Resources], timeout: float) -> None:
        actor = ray.remote(Stage)
        for index, asked in enumerate(resources):
            options = _actor_options(asked) | {"max_concurrency": self._max_in_flight + _SPARE_CALLS}
            try:
                self._stages.append(actor.options(**options).remote(index, self._shards[index]))
            except ValueError as error:
                raise UsageError(f"Ray refuses the resources {dict(asked)} of {self._titles[index]}: {error}") from None
            self._threads.append(math.ceil(asked.get("CPU", 0)))

        calls = [stage.join.remote(self._stages) for stage in self._stages]
        started, _ = ray.wait(calls, num_returns=len(calls), timeout=timeout)
        for index, call in enumerate(calls):
            if call not in started:
                raise Error(
                    f"Ray has not started {self._titles[index]} in {timeout:g} s: it asks for "
                    f"{dict(resources[index])} on one node, and the cluster has {ray.available_resources()} free; "
                    "change resources, add a node, or raise placement_timeout"
                )
            try:
                self._titles[index] += f" on {ray.get(call)}"
            except ray.exceptions.RayError as error:
                advice = "each node needs the same onnxsplit as this one"
                raise Error(f"{self._titles[index]} could not start; {advice}. Ray says: {error}") from error

    def load(
        self, folder: Path, providers: Sequence[Sequence[Provider] | None], make_options: Callable[[], Any] | None
    ) -> set[str]:
        """Open all shards at once. Return the inputs that have a default."""
        self.providers: list[list[str]] = [[] for _ in self._stages]

        def load_one(index: int) -> set[str]:
            self._provide_files(index, folder)
            call = self._stages[index].open.remote(folder, providers[index], make_options, self._threads[index])
            defaulted, self.providers[index] = self._answer_at_start(index, call)
            return set(defaulted)

        threads = ThreadPoolExecutor(len(self._stages))
        try:
            loads = [threads.submit(load_one, index) for index in range(len(self._stages))]
            return set().union(*(load.result() for load in as_completed(loads)))
        except BaseException:
            self.close()
            threads.shutdown()
            self._remove_copies()
            raise

    def run(self, orders: Sequence[Order], feed: Mapping[str, Any], turn: Turn | None = None) -> Values:
        feeds = [{name: pack_input(name, feed[name]) for name in order.fed if name in feed} for order in orders]
        with self._slots:
            self._require_running()
            self.forget_now()
            answers = self._answers(self._dispatch(orders, feeds, turn))
        return {name: unpack_for_caller(value) for answer in answers for name, value in answer.items()}

    def forget_later(self, sequence: int) -> None:
        """The garbage collector calls this, perhaps in the middle of a call to Ray."""
        self._dropped.append(sequence)

    def forget_now(self) -> None:
        with contextlib.suppress(IndexError):  # another thread took the last
            while self._dropped and not self._ended and self._is_connected():
                sequence = self._dropped.popleft()
                for stage in self._stages:
                    stage.forget.remote(sequence)

    def close(self, reason: str = "the pipeline is closed; make a new RayPipeline") -> None:
        self._ended = self._ended or reason
        if self._is_connected():
            for stage in self._stages:
                ray.kill(stage)

    def _provide_files(self, index: int, folder: Path) -> None:
        shard, stage = self._shards[index], self._stages[index]
        here = stamps(folder, listed_files(shard))
        there = self._answer_at_start(index, stage.stamps.remote(folder, listed_files(shard)))
        # A shard that the caller does not have must have been put on its node.
        if here == there or shard.file not in here:
            return

        node, copies = self._answer_at_start(index, stage.expect_files.remote())
        self._copies.append((node, copies))
        calls: deque[Any] = deque()
        try:
            for name in files_to_send(folder, read_manifest(folder), shard):
                for offset, content in read_chunks(folder / name):
                    self._require_running()
                    calls.append(stage.store.remote(copies / name, offset, content))
                    if len(calls) == _CHUNKS_IN_FLIGHT:
                        self._answer_at_start(index, calls.popleft())
        except Error:
            raise
        except OSError as error:
            raise FileError(f"cannot read {error.filename} for {self._titles[index]}: {error.strerror}") from None
        for call in calls:
            self._answer_at_start(index, call)

    def _remove_copies(self) -> None:
        """Not by the stages: one that ran out of memory as it opened a large shard is gone."""
        if self._copies and self._is_connected():
            remove = ray.remote(lambda folder: shutil.rmtree(folder, ignore_errors=True))
            calls = []
            for node, folder in self._copies:
                there = NodeAffinitySchedulingStrategy(node, soft=False)
                calls.append(remove.options(num_cpus=0, scheduling_strategy=there).remote(folder))
            ray.wait(calls, num_returns=len(calls), timeout=_CLEANUP_SECONDS)

    def _dispatch(self, orders: Sequence[Order], feeds: Sequence[Values], turn: Turn | None) -> dict[int, Any]:
        request = next(self._requests)
        return {
            order.index: self._stages[order.index].run.remote(request, order, feed, turn)
            for order, feed in zip(orders, feeds, strict=True)
        }

    def _answers(self, calls: Mapping[int, Any]) -> list[Values]:
        """A stage waits only for earlier ones. So in running order, a lost stage comes before any that waits for it."""
        answers, failures = [], []
        for index, call in calls.items():
            try:
                answers.append(self._answer(index, call))
            except Error as error:
                if self._ended:
                    raise
                failures.append(error)  # the request keeps its slot until it has left every stage
        if failures:
            raise failures[0]
        return answers

    def _answer(self, index: int, call: Any) -> Any:
        try:
            return ray.get(call)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, Error):
                raise error.cause from None
            if isinstance(error.cause, Unreachable):
                self._lose(*error.cause.args)
            self._lose(index, str(error))  # it may have left its readers waiting
        except ray.exceptions.RayError as error:
            self._lose(index, str(error))

    def _answer_at_start(self, index: int, call: Any) -> Any:
        """What goes wrong now may be the fault of one node, so the error names it."""
        try:
            return self._answer(index, call)
        except Error as error:
            if self._ended:
                raise
            raise type(error)(f"loading {self._titles[index]}: {error}") from None

    def _lose(self, index: int, reason: str) -> NoReturn:
        self.close(f"{self._titles[index]} was lost; make a new RayPipeline. Ray says: {reason.strip()}")
        raise Error(self._ended) from None

    def _require_running(self) -> None:
        if self._ended:
            raise Error(self._ended)
        if not self._is_connected():
            raise Error("Ray was shut down, and the actors with it; call ray.init() and make a new RayPipeline")

    def _is_connected(self) -> bool:
        """After a shutdown, most calls to Ray would start a new one."""
        return bool(ray.is_initialized()) and _current_connection() == self._connection


def resources_by_shard(resources: Any, shards: Sequence[Shard]) -> list[Resources]:
    if resources is None:
        # Ray puts an actor that asks for nothing on any node at random, however full.
        return [{"memory": shard.file_bytes} for shard in shards]

    count = len(shards)
    each = [resources] * count if isinstance(resources, Mapping) else resources
    if not isinstance(each, list | tuple) or len(each) != count:
        raise UsageError(f"resources must be one dict for all shards, or a list of {count} dicts, one for each shard")

    for asked in each:
        if not isinstance(asked, Mapping) or not all(_is_resource(*entry) for entry in asked.items()):
            raise UsageError(f"resources must be names with amounts, such as {{'CPU': 4, 'GPU': 1}}, not {asked!r}")
        for option, name in (("num_cpus", "CPU"), ("num_gpus", "GPU")):
            if option in asked:
                raise UsageError(f"resources has {option!r}, which no node offers; write {name!r}")
    return list(each)


def with_gpus(resources: Sequence[Resources], providers: Sequence[Sequence[Provider] | None]) -> list[Resources]:
    """Ray hides all GPUs from an actor that reserves none."""

    def wants_gpu(own: Sequence[Provider] | None) -> bool:
        names = (provider if isinstance(provider, str) else provider[0] for provider in own or ())
        return any(name.startswith(("CUDA", "Tensorrt", "NvTensorRT", "ROCM", "MIGraphX")) for name in names)

    return [{"GPU": 1, **asked} if wants_gpu(own) else asked for asked, own in zip(resources, providers, strict=True)]


def _is_resource(name: object, amount: object) -> bool:
    return isinstance(name, str) and isinstance(amount, int | float) and 0 <= amount < math.inf


def _actor_options(asked: Resources) -> dict[str, Any]:
    custom = dict(asked)
    return {
        "num_cpus": custom.pop("CPU", 0),
        "num_gpus": custom.pop("GPU", None),
        "memory": custom.pop("memory", None),
        "resources": custom,
        "max_restarts": 0,  # a new actor would have neither its shard nor the caches
        "scheduling_strategy": "SPREAD",
    }


def _current_connection() -> tuple[str, str]:
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()
