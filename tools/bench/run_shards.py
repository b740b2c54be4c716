"""Time a token through `Pipeline` against the whole model, and its time and memory with `resident=1`.

It runs on a generated decoder, and on any decoders that are named. Prints Markdown tables.
"""

import argparse
import multiprocessing
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

import onnxsplit

HERE = Path(__file__).resolve().parent
GENERATED = "--layers 32 --width 512 --weights external"
SHARDS = 16
SHARDS_IN_TURN = 8
CACHED_TOKENS = 64
TOKENS_IN_A_TURN = 8
# Longer than a session's threads spin after a run, so that they do not slow the next entrant down.
PAUSE_SECONDS = 0.3

Feed = dict[str, Any]


def generate(folder: Path) -> None:
    subprocess.run([sys.executable, HERE / "make_model.py", folder, *GENERATED.split()], check=True)
    # Its layers all have the same weights. One session would keep them once, and run from the CPU's cache.
    weights = np.memmap(folder / "model.onnx.data", np.float32, "r+")
    np.random.default_rng(0).standard_normal(dtype=np.float32, out=weights)
    weights /= 50
    weights.flush()


def feed_for(session: Any, sizes: dict[str, int]) -> Feed:
    """One new token behind a cache. Sizes and inputs are known by the names that exporters give them."""

    def size(dimension: int | str, is_mask: bool) -> int:
        if isinstance(dimension, int):
            return dimension
        if dimension in sizes:
            return sizes[dimension]
        if "total" in dimension or "+" in dimension or (is_mask and "batch" not in dimension):
            return CACHED_TOKENS + 1
        return CACHED_TOKENS if "past" in dimension else 1

    feed = {}
    for value in session.get_inputs():
        shape = [size(dimension, "mask" in value.name) for dimension in value.shape]
        feed[value.name] = np.ones(shape, value.type.removeprefix("tensor(").rstrip(")").replace("float", "float32"))
    return feed


def seconds_for_a_token(session: Any, feed: Feed) -> float:
    """The median over a turn of tokens in a row, as in generation."""
    time.sleep(PAUSE_SECONDS)
    session.run(None, feed)
    times = []
    for _ in range(TOKENS_IN_A_TURN):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_row(model: Path, folder: Path, feed: Feed, turns: int, resident: int | None = None) -> str:
    whole, pipeline = ort.InferenceSession(str(model)), onnxsplit.Pipeline(folder, resident=resident)
    pairs = [(seconds_for_a_token(whole, feed), seconds_for_a_token(pipeline, feed)) for _ in range(turns)]

    whole_ms, pipeline_ms = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    low, middle, high = statistics.quantiles(ours / theirs for theirs, ours in pairs)
    return f"{whole_ms:.1f} ms | {pipeline_ms:.1f} ms | {middle:.2f} | {low:.2f}-{high:.2f}"


def memory(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def peak_of_session(path: Path, feed: Feed) -> int:
    idle = memory("VmRSS")
    ort.InferenceSession(str(path)).run(None, feed)
    return memory("VmHWM") - idle


def peak_of_pipeline(folder: Path, feed: Feed) -> int:
    idle = memory("VmRSS")
    pipeline = onnxsplit.Pipeline(folder, resident=1)
    for _ in range(3):  # what is not given back would add up
        pipeline.run(None, feed)
    return memory("VmHWM") - idle


def in_a_new_process(measure: Callable[[Path, Feed], int], path: Path, feed: Feed) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, path, feed).result() / 1e6


def memory_row(model: Path, folder: Path, feed: Feed, manifest: onnxsplit.Manifest) -> str:
    crossing = [tensor.name for shard in manifest.shards for tensor in shard.outputs if tensor.to]
    values = feed | dict(zip(crossing, onnxsplit.Pipeline(folder).run(crossing, feed), strict=True))

    alone = max(
        in_a_new_process(peak_of_session, folder / shard.file, {t.name: values[t.name] for t in shard.inputs})
        for shard in manifest.shards
    )
    whole = in_a_new_process(peak_of_session, model, feed)
    ours = in_a_new_process(peak_of_pipeline, folder, feed)
    return f"{whole:.0f} MB | {alone:.0f} MB | {ours:.0f} MB | {ours / alone:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="float32 decoders with a cache, such as SmolLM2-135M")
    parser.add_argument("--turns", type=int, default=15, help="how often each entrant is timed")
    parser.add_argument("--folder", type=Path, default=HERE.parents[1] / "build/bench/run_shards")
    parser.add_argument("--dim", action="append", default=[], metavar="NAME=SIZE", help="such as kv_cache_dim=64")
    args = parser.parse_args()
    sizes = {name: int(size) for name, size in (dim.split("=") for dim in args.dim)}

    generated = args.folder / "generated/model.onnx"
    if not generated.exists():
        generate(generated.parent)

    times = ["| A token | Whole | Pipeline | Ratio | Its quartiles |", "|---|--:|--:|--:|--:|"]
    peaks = ["| Peak memory | Whole | Largest shard alone | `resident=1` | Ratio |", "|---|--:|--:|--:|--:|"]
    for model in [generated, *args.models]:
        folder = args.folder / "shards"
        onnxsplit.split(model, folder, num_splits=SHARDS)
        feed = feed_for(onnxsplit.Pipeline(folder), sizes)
        times.append(f"| {model.parent.name}, {SHARDS} shards | {time_row(model, folder, feed, args.turns)} |")

        manifest = onnxsplit.split(model, folder, num_splits=SHARDS_IN_TURN, balance="bytes", weights="external")
        times.append(f"| {model.parent.name}, `resident=1` | {time_row(model, folder, feed, args.turns, 1)} |")
        peaks.append(f"| {model.parent.name} | {memory_row(model, folder, feed, manifest)} |")
    print(*times, "", *peaks, sep="\n")


if __name__ == "__main__":
    main()
