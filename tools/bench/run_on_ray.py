"""Time two stages of `RayPipeline`, with a core each, against the whole model on one core. Prints Markdown tables.

It runs on a generated decoder, or on the one that is named. Start it under tools/isolated, as `make bench-ray` does.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import ray
from run_shards import HERE, Feed, generate

import onnxsplit
from onnxsplit.ray import RayPipeline

PROMPT_TOKENS = 64
NEW_TOKENS = 16
IN_FLIGHT = 4
PROMPTS_IN_A_TURN = 24
HOPS = 4
HOP_REQUESTS = 200


class Decoder:
    """Makes feeds. Sizes and inputs are known by the names that exporters give them."""

    def __init__(self, model: Path, sizes: dict[str, int]) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        self.whole = ort.InferenceSession(str(model), options)
        self._sizes = sizes

        pasts = [value.name for value in self.whole.get_inputs() if value.name.startswith("past")]
        presents = [value.name for value in self.whole.get_outputs() if len(value.shape) == 4]
        self.cache = dict(zip(pasts, presents, strict=True))
        self.logits = [value.name for value in self.whole.get_outputs() if value.name not in presents]

    def feed(self, past: int, length: int) -> Feed:
        """With the cache only if it is empty."""

        def size(dimension: int | str) -> int:
            if isinstance(dimension, int):
                return dimension
            if dimension in self._sizes or "batch" in dimension:
                return self._sizes.get(dimension, 1)
            if "total" in dimension or "+" in dimension:
                return past + length
            return past if "past" in dimension else length

        inputs = [value for value in self.whole.get_inputs() if past == 0 or value.name not in self.cache]
        return {
            value.name: np.ones(list(map(size, value.shape)), np.float32 if "float" in value.type else np.int64)
            for value in inputs
        }

    def token_feeds(self) -> list[Feed]:
        return [self.feed(PROMPT_TOKENS + count, 1) for count in range(NEW_TOKENS)]


def seconds(jobs: list[Callable[[], object]], at_once: int) -> float:
    with ThreadPoolExecutor(at_once) as threads:
        start = time.perf_counter()
        list(threads.map(lambda job: job(), jobs))
        return time.perf_counter() - start


def prompt_rates(decoder: Decoder, pipeline: RayPipeline) -> tuple[float, float]:
    feed = decoder.feed(0, PROMPT_TOKENS)
    whole = seconds([partial(decoder.whole.run, decoder.logits, feed)] * PROMPTS_IN_A_TURN, 1)
    ours = seconds([partial(pipeline.run, decoder.logits, feed)] * PROMPTS_IN_A_TURN, IN_FLIGHT)
    return PROMPTS_IN_A_TURN / whole, PROMPTS_IN_A_TURN / ours


def token_rates(decoder: Decoder, pipeline: RayPipeline, texts: int) -> tuple[float, float]:
    """The prompts are read before the clock starts."""
    prompt, feeds = decoder.feed(0, PROMPT_TOKENS), decoder.token_feeds()
    presents = list(decoder.cache.values())

    def on_whole(cache: list[Any]) -> None:
        for feed in feeds:
            results = decoder.whole.run(presents + decoder.logits, feed | dict(zip(decoder.cache, cache, strict=True)))
            cache = results[: len(presents)]

    def on_ray(sequence: Any) -> None:
        for feed in feeds:
            sequence.run(None, feed)

    sequences = [pipeline.new_sequence(decoder.cache) for _ in range(texts)]
    for sequence in sequences:
        sequence.run(None, prompt)
    whole = seconds([partial(on_whole, decoder.whole.run(presents, prompt))] * texts, 1)
    ours = seconds([partial(on_ray, sequence) for sequence in sequences], texts)
    return texts * NEW_TOKENS / whole, texts * NEW_TOKENS / ours


def rate_row(title: str, measure: Callable[[], tuple[float, float]], turns: int) -> str:
    pairs = [measure() for _ in range(turns)]
    whole, ours = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    ratios = [ours / theirs for theirs, ours in pairs]
    spread = f"{min(ratios):.2f}-{max(ratios):.2f}"
    return f"| {title} | {whole:.1f} | {ours:.1f} | {statistics.median(ratios):.2f} | {spread} |"


def byte_rows(decoder: Decoder, pipeline: RayPipeline, manifest: onnxsplit.Manifest) -> list[str]:
    crossing = [tensor.name for tensor in manifest.shards[0].outputs if tensor.to]
    feed = decoder.token_feeds()[0]
    fed = [feed[tensor.name] for shard in manifest.shards for tensor in shard.inputs if tensor.name in feed]
    names = [*crossing, *decoder.logits, *decoder.cache.values()]
    with pipeline.new_sequence(decoder.cache) as sequence:
        sequence.run(None, decoder.feed(0, PROMPT_TOKENS))
        values = dict(zip(names, sequence.run(names, feed), strict=True))

    parts = {
        "From the caller": fed,
        "From stage to stage": [values[name] for name in crossing],
        "Back to the caller": [values[name] for name in decoder.logits],
        "The cache, which stays": [values[name] for name in decoder.cache.values()],
    }
    return [f"| {title} | {sum(array.nbytes for array in arrays):,} |" for title, arrays in parts.items()]


def milliseconds_for_no_work(folder: Path, stages: int, width: int) -> float:
    """The median for a request through stages that only negate one hidden state."""
    nodes = " ".join(f"x{index + 1} = Neg (x{index})" for index in range(stages))
    graph = f"g (float[{width}] x0) => (float[{width}] x{stages}) {{ {nodes} }}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]> {graph}'), folder / "chain.onnx")
    plan: dict[str, Any] = {"cut_at": [f"x{index}" for index in range(1, stages)]} if stages > 1 else {"num_splits": 1}
    onnxsplit.split(folder / "chain.onnx", folder / "chain", **plan)

    times, feed = [], {"x0": np.ones(width, np.float32)}
    with RayPipeline(folder / "chain") as pipeline:
        for _ in range(HOP_REQUESTS):
            start = time.perf_counter()
            pipeline.run(None, feed)
            times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="a decoder with a float32 cache, such as SmolLM2-135M")
    parser.add_argument("--turns", type=int, default=3, help="how often each entrant is timed")
    parser.add_argument("--folder", type=Path, default=HERE.parents[1] / "build/bench/run_shards")
    parser.add_argument("--dim", action="append", default=[], metavar="NAME=SIZE", help="such as kv_cache_dim=64")
    args = parser.parse_args()
    if not os.environ.get("ONNXSPLIT_ISOLATED"):
        sys.exit("this starts Ray, which needs a network of its own; run it under tools/isolated")
    sizes = {name: int(size) for name, size in (dim.split("=") for dim in args.dim)}

    model = args.model or args.folder / "generated/model.onnx"
    if not args.model and not model.exists():
        generate(model.parent)
    decoder = Decoder(model, sizes)
    manifest = onnxsplit.split(model, args.folder / "stages", num_splits=2, balance="flops")

    ray.init("local", num_cpus=2, include_dashboard=False)
    with RayPipeline(args.folder / "stages", resources={"CPU": 1}, max_in_flight=IN_FLIGHT) as pipeline:
        sent = byte_rows(decoder, pipeline, manifest)
        measures = {
            f"Prompts of {PROMPT_TOKENS} tokens, {IN_FLIGHT} in flight": partial(prompt_rates, decoder, pipeline),
            f"New tokens, {IN_FLIGHT} texts at once": partial(token_rates, decoder, pipeline, IN_FLIGHT),
            "New tokens, one text": partial(token_rates, decoder, pipeline, 1),
        }
        rates = [rate_row(title, measure, args.turns) for title, measure in measures.items()]
    one, many = (milliseconds_for_no_work(args.folder, stages, width=1024) for stages in (1, 1 + HOPS))

    print("| In a second | Whole, one core | Two stages | Ratio | Its range |", "|---|--:|--:|--:|--:|", sep="\n")
    print(*rates, "", f"| A token after {PROMPT_TOKENS} | Bytes of tensors |", "|---|--:|", *sent, "", sep="\n")
    print(f"A request to one stage takes {one:.1f} ms, and each hop of 4 kB adds {(many - one) / HOPS:.1f} ms.")


if __name__ == "__main__":
    main()
