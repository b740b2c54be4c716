"""A session whose weights are mapped from its files can stay open, while the memory for them is given back."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnxsplit import _core
from onnxsplit._results import Shard
from onnxsplit._session import ShardSession, set_default

# A session that has copied more of its weights than this is closed after its turn.
_MOST_COPIED = 0.1

# The mappings that are new after a session has opened are taken to be its own.
_OPENING = threading.Lock()


def can_page(shard: Shard) -> bool:
    """Unless they are packed, int4 weights are expanded anew in each run."""
    return bool(shard.data_files) and not any("NBits" in op for op in shard.ops)


def keep_weights_mapped(options: Any) -> None:
    set_default(options, "session.disable_prepacking", "1")


def prefetch(folder: Path, shard: Shard) -> None:
    for name in shard.data_files:
        _core.prefetch(folder / name)


class PagedSession:
    def __init__(self, folder: Path, shard: Shard, open_session: Callable[[], ShardSession]) -> None:
        def mappings() -> set[tuple[int, int]]:
            return {found for name in shard.data_files for found in _core.find_mappings(folder / name)}

        with _OPENING:
            before = mappings()
            self.opened = open_session()
            self._mappings = sorted(mappings() - before)

        mapped = sum(size for _, size in self._mappings)
        self.can_stay = bool(mapped) and mapped >= (1 - _MOST_COPIED) * shard.weight_bytes
        self.opened.session.disable_fallback()  # which would open it anew, and map it elsewhere

    def release(self) -> None:
        _core.release_pages(self._mappings)
