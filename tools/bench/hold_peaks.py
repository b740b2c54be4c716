"""Hold each shard's peak_bytes against the memory that it takes in ONNX Runtime, on Linux.

Each shard runs in a process of its own, on inputs of ones and with the memory pattern off.
"""

import argparse
import json
import multiprocessing
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

Sizes = dict[str, int]


def status(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def ones(tensor: dict[str, Any], sizes: Sizes) -> Any:
    shape = [eval(str(dim), {"__builtins__": {"min": min, "max": max}}, dict(sizes)) for dim in tensor["shape"]]
    element = onnx.TensorProto.DataType.Value(tensor["type"].upper())
    return np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(element))


def measure(folder: Path, shard: dict[str, Any], runs: list[Sizes], keeps_cache: bool) -> int:
    """By how much the peak of resident memory grows, once the runtime itself has started."""
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) { y = Neg (x) }'
    ort.InferenceSession(onnx.parser.parse_model(text).SerializeToString()).run(None, {"x": np.ones(1, np.float32)})
    before = status("VmRSS")

    options = ort.SessionOptions()
    options.enable_mem_pattern = False
    session = ort.InferenceSession(folder / shard["file"], options, providers=["CPUExecutionProvider"])
    names = [output["name"] for output in shard["outputs"]]
    cache: dict[str, Any] = {}
    for sizes in runs:
        if sizes == runs[0]:
            cache = {}
        feed = {
            tensor["name"]: cache.pop(tensor["name"]) if tensor["name"] in cache else ones(tensor, sizes)
            for tensor in shard["inputs"]
        }
        given = dict(zip(names, session.run(names, feed), strict=True))
        if keeps_cache:
            cache = {name.replace("present", "past_key_values"): given[name] for name in names if "present" in name}
        del feed, given
    return status("VmHWM") - before


def generating(prompt: Sizes, tokens: int) -> list[Sizes]:
    """The sizes of a decoder's runs, under the names that Optimum and GenAI give them."""
    lengths = range(prompt["sequence_length"], prompt["sequence_length"] + tokens)
    steps = [
        {"sequence_length": 1, "past_sequence_length": past, "total_sequence_length": past + 1} for past in lengths
    ]
    return [prompt, *(prompt | step for step in steps), prompt]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="shards that were planned with a workload")
    parser.add_argument(
        "--tokens", type=int, help="run the first workload as a prompt, then so many tokens, then it again"
    )
    args = parser.parse_args()
    manifest = json.loads((args.folder / "manifest.json").read_text())
    workloads = manifest.get("workloads", {"": manifest["workload"]}).values()
    runs = generating(manifest["workload"], args.tokens) if args.tokens else 3 * list(workloads)

    print("| Shard | Layers | `peak_bytes`, MB | Measured, MB | Ratio |\n|---|--:|--:|--:|--:|")
    for shard in manifest["shards"]:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            measured = process.apply(measure, (args.folder, shard, runs, bool(args.tokens)))
        planned = shard["peak_bytes"]
        figures = f"{planned / 1e6:.0f} | {measured / 1e6:.0f} | {planned / measured:.2f}"
        print(f"| {shard['file']} | {len(shard['layers'])} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
