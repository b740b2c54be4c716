"""The sessions of a pipeline: which are open, with which options, and which have their weights in memory."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from onnxsplit import _paging
from onnxsplit._commands import merge
from onnxsplit._protos import idle_inputs
from onnxsplit._results import Shard, Tensor
from onnxsplit._session import Provider, ShardSession, set_default


class ShardPool:
    """Its caller lets one thread open a session at a time."""

    def __init__(
        self, folder: Path, providers: list[Sequence[Provider] | None], options: list[Any], resident: int | None
    ) -> None:
        self._folder = folder
        self.providers, self.options = providers, options
        self._resident = resident
        self._falls_back = True

        # Each by the shard's file.
        self._sessions: dict[str, ShardSession] = {}  # those that count as loaded, in the order of their loading
        self._paged: dict[str, _paging.PagedSession] = {}
        self._additions: dict[str, bytes] = {}
        self._profiled: list[tuple[int, Any]] = []

    def session(self, index: int, shard: Shard) -> ShardSession:
        if shard.file not in self._sessions:
            # Shards run in a cycle. Dropping the oldest would drop each just before it is needed again.
            if len(self._sessions) == self._resident and (paged := self._paged.get(self._sessions.popitem()[0])):
                paged.release()
            self._sessions[shard.file] = self._load(index, shard)
        return self._sessions[shard.file]

    def expect(self, shard: Shard) -> None:
        """Have the system read a shard's files while the one before it runs."""
        if self._resident and shard.file not in self._sessions:
            _paging.prefetch(self._folder, shard)

    def accept_inputs(self, index: int, shard: Shard, tensors: Sequence[Tensor], refusing: ShardSession) -> bool:
        """Have a shard take these too, and ignore them. False if the session that refused one was given that."""
        if shard.file in self._additions:
            return refusing is not self._sessions.get(shard.file)
        own = {tensor.name for tensor in shard.inputs}
        self._additions[shard.file] = idle_inputs(tensor for tensor in tensors if tensor.name not in own)
        set_default(self.options[index], "session.model_external_initializers_file_folder_path", str(self._folder))
        self._sessions.pop(shard.file, None)
        self._paged.pop(shard.file, None)
        return True

    def set_fallback(self, falls_back: bool) -> None:
        self._falls_back = falls_back
        for opened in self._sessions.values():
            (opened.session.enable_fallback if falls_back and not self._resident else opened.session.disable_fallback)()

    def close_all(self) -> None:
        self._sessions.clear()
        self._paged.clear()

    def save_optimized(self, shards: Sequence[Shard], path: str) -> None:
        """As one model, which is what a session would save."""
        with tempfile.TemporaryDirectory(dir=Path(path).absolute().parent) as folder:
            for index, shard in enumerate(shards):
                self._open(index, shard, optimized=str(Path(folder, shard.file)))
            merge([Path(folder, shard.file) for shard in shards], path)

    def end_profiling(self) -> str:
        """Join the sessions' profiles into one, with a process for each shard."""
        profiled, self._profiled = self._profiled, []
        if not profiled:
            return ""

        first_start = profiled[0][1].get_profiling_start_time_ns()
        events = []
        for index, session in profiled:
            path = Path(session.end_profiling())
            delay = (session.get_profiling_start_time_ns() - first_start) // 1000
            events += [event | {"pid": index, "ts": event["ts"] + delay} for event in json.loads(path.read_bytes())]
            path.unlink()

        joined = Path(f"{self.options[0].profile_file_prefix}_{first_start}.json")
        joined.write_text(json.dumps(events))
        return str(joined)

    def _load(self, index: int, shard: Shard) -> ShardSession:
        if shard.file in self._paged:
            return self._paged[shard.file].opened
        if not self._resident:
            return self._open(index, shard)

        paged = _paging.PagedSession(self._folder, shard, lambda: self._open(index, shard))
        if paged.can_stay:
            self._paged[shard.file] = paged
        return paged.opened

    def _open(self, index: int, shard: Shard, optimized: str = "") -> ShardSession:
        options = self.options[index]
        profiles = options.enable_profiling and not optimized
        prefix = f"{options.profile_file_prefix}_{len(self._profiled)}"
        with _changed(
            options, optimized_model_filepath=optimized, profile_file_prefix=prefix, enable_profiling=profiles
        ):
            opened = ShardSession(
                self._folder, index, shard, self.providers[index], options, self._additions.get(shard.file, b"")
            )
        if not self._falls_back:
            opened.session.disable_fallback()
        if profiles:
            self._profiled.append((index, opened.session))
        return opened


@contextlib.contextmanager
def _changed(options: Any, **values: Any) -> Iterator[None]:
    """Options cannot be copied."""
    former = {name: getattr(options, name) for name in values}
    try:
        for name, value in values.items():
            setattr(options, name, value)
        yield
    finally:
        for name, value in former.items():
            setattr(options, name, value)
