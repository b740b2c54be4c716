"""A folder of shards behind the interface of ONNX Runtime's InferenceSession."""

import contextlib
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onnxsplit._errors import UsageError
from onnxsplit._route import NodeArg, Route
from onnxsplit._session import Provider, ShardSession, require_files, session_options


class Pipeline:
    """Runs a folder of shards as one model, in place of an `onnxruntime.InferenceSession`.

    Args:
        folder: What `split` wrote.
        providers: As for `InferenceSession`, or a list that has one such list for each shard.
        resident: Keep at most this many shards loaded, and load the others when their turn comes. Default: all.
        variant: The name of a variant in the manifest. Default: the first.
        sess_options: An `onnxruntime.SessionOptions` for every shard.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        providers: Sequence[Provider] | Sequence[Sequence[Provider]] | None = None,
        resident: int | None = None,
        variant: str | None = None,
        *,
        sess_options: Any = None,
    ) -> None:
        if resident is not None and (not isinstance(resident, int) or resident < 1):
            raise UsageError(f"resident must be a whole number of 1 or more, not {resident!r}")
        self._folder = Path(folder).absolute()  # shards may be opened after the current folder has changed
        self._route = Route(self._folder, variant)
        count = len(self._route.shards)
        for index, shard in enumerate(self._route.shards):
            require_files(self._folder, index, shard)

        self._resident = min(resident or count, count)
        takes_turns = self._resident < count
        self._providers = providers_by_shard(providers, count)
        self._options = session_options(sess_options, self._route.shards[0], saves_memory=takes_turns)
        # While one thread runs a shard, another must not load the next beside it.
        self._turn = threading.Lock() if takes_turns else contextlib.nullcontext()

        self._sessions: dict[int, ShardSession] = {}  # in the order in which they were loaded
        self._defaulted: dict[int, set[str]] = {}  # of each shard that has ever been open
        if not takes_turns:
            self._sessions = {index: self._open(index) for index in range(count)}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """Run the shards that these outputs need, and return the outputs in the same order.

        Args:
            output_names: Outputs of the model, or tensors that cross a cut. None asks for all of `get_outputs()`.
            input_feed: The model's inputs by name. Those that no needed shard takes may be left out.
            run_options: An `onnxruntime.RunOptions` for every shard.
        """
        wanted = self._route.wanted(output_names)
        steps = self._route.steps_for(wanted)
        self._route.check_feed(input_feed)

        values = dict(input_feed)
        with self._turn:
            for step in steps:
                feed = {name: values[name] for name in step.takes if name in values}
                values.update(
                    zip(step.gives, self._session(step.index).run(step.gives, feed, run_options), strict=True)
                )
                for name in step.frees:
                    values.pop(name, None)
        return [values[name] for name in wanted]

    def get_inputs(self) -> list[NodeArg]:
        """Return the model's inputs, but for those that have a default."""
        return self._route.list_inputs(self._inputs_with_defaults(), with_default=False)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Return the model's inputs that have a default."""
        return self._route.list_inputs(self._inputs_with_defaults(), with_default=True)

    def get_outputs(self) -> list[NodeArg]:
        """Return the model's outputs."""
        return [NodeArg.of(tensor) for tensor in self._route.outputs]

    def get_providers(self) -> list[str]:
        """Return the providers of the first shard, which takes the model's first inputs."""
        with self._turn:
            return list(self._session(0).session.get_providers())

    def get_modelmeta(self) -> Any:
        """Return the model's metadata, which every shard has."""
        with self._turn:
            return self._session(0).session.get_modelmeta()

    def _inputs_with_defaults(self) -> set[str]:
        """Only a shard's own file says which they are, so this opens those that have never been open."""
        with self._turn:
            for index, shard in enumerate(self._route.shards):
                if index not in self._defaulted and any(tensor.from_ is None for tensor in shard.inputs):
                    self._session(index)
            return set().union(*self._defaulted.values())

    def _session(self, index: int) -> ShardSession:
        if index not in self._sessions:
            # Shards run in a cycle. Dropping the oldest would drop each just before it is needed again.
            if len(self._sessions) == self._resident:
                self._sessions.popitem()
            self._sessions[index] = self._open(index)
        return self._sessions[index]

    def _open(self, index: int) -> ShardSession:
        session = ShardSession(self._folder, index, self._route.shards[index], self._providers[index], self._options)
        self._defaulted[index] = session.defaulted
        return session


def providers_by_shard(providers: Sequence[Any] | None, count: int) -> list[Sequence[Provider] | None]:
    if providers is not None and not isinstance(providers, list | tuple):
        raise UsageError(f"providers must be a list, such as ['CPUExecutionProvider'], not {providers!r}")
    if not providers or all(map(_is_provider, providers)):
        return [providers] * count

    if len(providers) != count or any(map(_is_provider, providers)):
        raise UsageError(f"providers must be one list for all shards, or a list of {count} lists, one for each shard")
    return list(providers)


def _is_provider(entry: object) -> bool:
    has_options = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], dict)
    return has_options or isinstance(entry, str)
