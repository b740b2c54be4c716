"""Which files a shard needs on its node, and whether the node sees them already."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from onnxsplit._errors import FileError, ModelError
from onnxsplit._results import Manifest, Shard

CHUNK_BYTES = 16 << 20

Stamp: TypeAlias = tuple[int, int, int]


def stamps(folder: Path, names: list[str]) -> dict[str, Stamp]:
    """Equal stamps on two machines mean one file. No copy keeps the time of change, so a stale one cannot pass."""
    found = {}
    for name in names:
        try:
            status = (folder / name).stat()
        except OSError:
            continue
        if os.access(folder / name, os.R_OK):
            found[name] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return found


def listed_files(shard: Shard) -> list[str]:
    return [shard.file, *shard.data_files]


def files_to_send(folder: Path, manifest: Manifest, shard: Shard) -> list[str]:
    """A missing data file is left out. If the shard still reads it, opening the shard says so."""
    variants = [manifest.shards, *(variant.shards for variant in manifest.variants.values())]
    listed = {name for shards in variants for other in shards for name in listed_files(other)}
    others = sorted({*manifest.extra_files, *os.listdir(folder)} - listed)

    names = [*listed_files(shard), *_named_in(folder / shard.file, others)]
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ModelError(f"the manifest in {folder} names {name!r}, which is outside it; split the model again")
    return [name for name in names if (folder / name).is_file()]


def _named_in(model: Path, names: list[str]) -> list[str]:
    """The manifest does not say who reads an EPContext's side file, or a data file that a later tool has written."""
    if model.stat().st_size == 0:
        return []
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [name for name in names if content.find(_as_protobuf_string(name)) >= 0]


def _as_protobuf_string(name: str) -> bytes:
    """With its length in front, so that 1.bin is not found in 11.bin. A path is short enough for two bytes."""
    text = os.fsencode(name)
    high, low = divmod(len(text), 128)
    return bytes([128 | low, high] if high else [low]) + text


def read_chunks(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each with its offset. An empty file has one chunk too."""
    with path.open("rb") as file:
        for offset in range(0, max(path.stat().st_size, 1), CHUNK_BYTES):
            yield offset, file.read(CHUNK_BYTES)


def write_chunk(path: Path, offset: int, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(content)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}; start Ray there with another TMPDIR") from None
