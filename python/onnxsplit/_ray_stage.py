"""The actor that holds one shard.

The caller gives each stage its order and its share of the feed at once. A stage then waits for the stages before it,
which call it with their results. Handing Ray's references from task to task would be simpler, but Ray returns a result
of under 100 kB to whoever asked for it, so every token's hidden state would pass through the caller.

A stage that fails still calls its readers, with nothing, so that none of them waits for ever.
"""

import asyncio
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import ray

from onnxsplit._errors import UsageError
from onnxsplit._ray_files import Stamp, stamps, write_chunk
from onnxsplit._ray_orders import Order, Turn
from onnxsplit._ray_values import pack, unpack
from onnxsplit._results import Shard
from onnxsplit._session import Provider, ShardSession, import_runtime, require_files, session_options

Values: TypeAlias = dict[str, Any]


class Unreachable(Exception):
    """Its arguments are the index of a stage that did not take a call, and Ray's reason."""


class Stage:
    """All but the shard's own run happens in the actor's event loop, so nothing here needs a lock."""

    def __init__(self, index: int, shard: Shard) -> None:
        self._index, self._shard = index, shard
        self._peers: Sequence[Any] = []
        self._copies: Path | None = None  # where the files that it was sent are
        self._runner = ThreadPoolExecutor(1)  # the loop goes on receiving and sending while the shard runs

        self._inboxes: dict[int, asyncio.Queue[Values | None]] = defaultdict(asyncio.Queue)  # by request
        self._caches: dict[Turn, Values] = defaultdict(dict)  # by the turn that will read it

    async def join(self, peers: Sequence[Any]) -> str:
        """Return the node's address."""
        self._peers = peers
        return str(ray.util.get_node_ip_address())

    async def stamps(self, folder: Path, names: list[str]) -> dict[str, Stamp]:
        return stamps(folder, names)

    async def expect_files(self) -> tuple[str, Path]:
        """Return the node's id, and the folder on it that will hold them."""
        self._copies = Path(tempfile.mkdtemp(prefix="onnxsplit-"))
        return ray.get_runtime_context().get_node_id(), self._copies

    async def store(self, path: Path, offset: int, content: bytes) -> None:
        write_chunk(path, offset, content)

    async def open(
        self, folder: Path, providers: Sequence[Provider] | None, make_options: Callable[[], Any] | None, threads: int
    ) -> tuple[set[str], list[str]]:
        """Return the inputs that have a default, and the providers that the session has got."""
        options = make_options() if make_options else import_runtime().SessionOptions()
        if not isinstance(options, import_runtime().SessionOptions):
            raise UsageError(f"sess_options must return an onnxruntime.SessionOptions, not {options!r}")
        options.intra_op_num_threads = options.intra_op_num_threads or threads
        options = session_options(options, self._shard, saves_memory=False)

        folder = self._copies or folder
        require_files(folder, self._index, self._shard)
        self._session = ShardSession(folder, self._index, self._shard, providers, options)
        if self._copies:  # the session has read or mapped them, and an actor that is killed cannot clean up
            shutil.rmtree(self._copies, ignore_errors=True)
        return self._session.defaulted, self._session.session.get_providers()

    async def run(self, request: int, order: Order, feed: Values, turn: Turn | None) -> Values | None:
        """Return what the caller wants of this shard, or None if a stage before it has failed."""
        parcels = [await self._inboxes[request].get() for _ in order.senders]
        self._inboxes.pop(request, None)
        inputs = self._caches.pop(turn, {}) if turn else {}
        for parcel in [feed, *parcels]:
            inputs.update(parcel or {})

        results = None
        try:
            if None not in parcels:
                results = await asyncio.get_running_loop().run_in_executor(self._runner, self._compute, order, inputs)
        finally:
            await self._send(request, order, results)
        if results is None:
            return None

        if turn:
            await self._renew(turn.next(), order, inputs, results)
        return {name: results[name] for name in order.returns}

    async def receive(self, request: int, parcel: Values | None) -> None:
        self._inboxes[request].put_nowait(parcel)

    async def keep(self, turn: Turn, values: Values) -> None:
        self._caches[turn].update(values)

    async def forget(self, sequence: int) -> None:
        for turn in [turn for turn in self._caches if turn.sequence == sequence]:
            del self._caches[turn]

    def _compute(self, order: Order, inputs: Values) -> Values:
        results = self._session.run(order.gives, {name: unpack(value) for name, value in inputs.items()})
        return {name: pack(name, value) for name, value in zip(order.gives, results, strict=True)}

    async def _send(self, request: int, order: Order, results: Values | None) -> None:
        calls = {}
        for reader, names in order.sends.items():
            parcel = None if results is None else {name: results[name] for name in names}
            calls[reader] = self._peers[reader].receive.remote(request, parcel)
        await _all_taken(calls)

    async def _renew(self, turn: Turn, order: Order, inputs: Values, results: Values) -> None:
        await self.keep(turn, {name: inputs[name] for name in order.holds if name in inputs})
        calls = {}
        for reader, pairs in order.renews.items():
            values = {name: results[output] for name, output in pairs.items()}
            if reader == self._index:
                await self.keep(turn, values)
            else:  # a cut lies between where this part of the cache is read and where it is written
                calls[reader] = self._peers[reader].keep.remote(turn, values)
        await _all_taken(calls)


async def _all_taken(calls: dict[int, Any]) -> None:
    """A stage answers only once its readers have its results. So if they are lost, the caller hears of it."""
    for reader, call in calls.items():
        try:
            await call
        except ray.exceptions.RayError as error:
            raise Unreachable(reader, str(error)) from None
