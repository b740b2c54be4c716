from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from onnxsplit._listener import Listener

# Takes the arguments of the function of the same name in _commands.py, and returns the result as JSON.
Command: TypeAlias = Callable[[dict[str, Any], Listener], bytes]

version: str
split: Command
inspect: Command
shapes: Command
extract: Command
merge: Command
check: Command
verify: Command
prove: Command

# See include/onnxsplit/paging.h. A mapping is an address and a size.
def find_mappings(file: Path) -> list[tuple[int, int]]: ...
def release_pages(mappings: list[tuple[int, int]]) -> None: ...
def prefetch(file: Path) -> None: ...
