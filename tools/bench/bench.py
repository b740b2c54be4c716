"""Time onnxsplit beside cp, a bare threaded copy and whichever peers are installed. Prints Markdown tables."""

import argparse
import importlib.util
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
PEERS = ("onnx.utils", "onnx_ir", "olive")
EXTRACTORS = ("onnx.utils", "onnx_ir", "polygraphy")
TOOL = BUILD / "bin/onnxsplit"
MODELS = {
    "external": "--layers 22 --width 2048 --weights external",
    "embedded": "--layers 24 --width 1024",
    "typed": "--layers 6 --width 1024 --weights typed",
    "nodes": "--layers 1000 --words 64",
    "nodes_x10": "--layers 10000 --words 64",
    "nameless": "--layers 1000 --words 64 --no-names",
    "nameless_x10": "--layers 10000 --words 64 --no-names",
    "shallow": "--layers 4 --width 768 --words 64",
    "deep": "--layers 40 --width 768 --words 64",
    "graph_only": "--layers 22 --width 256 --weights sparse",
    "sparse": "--layers 22 --width 19200 --weights sparse",
}


MODEL_OF = {
    "merge": "external",
    "prove": "external",
    "extract": "external",
    "divide": "embedded",
    "devices": "nodes",
    "variants": "embedded",
    "layers": "deep",
}

# Each is a dry run on a chain of 1,000 layers and on one of 10,000: its weights, its flags and its exit code.
GROWTH = {
    "--max-size, a shard for each layer": ("own", "--max-size 1kB", 0),
    "--max-size, naming the smallest limit": ("own", "--max-size 100", 1),
    "--balance bytes, a shard for 10 layers": ("own", "-n {shards} --balance bytes", 0),
    "--balance bytes, no weights": ("none", "-n {shards} --balance bytes", 0),
    "a list of ops, a shard for each run of them": ("own", "--dim n=1 --supported-ops MatMul", 0),
    "a list of ops, 3 shards": ("own", "--dim n=1 --supported-ops MatMul -n 3", 0),
    "shared constants, 4 shards": ("shared", "-n 4", 0),
    "shared constants, naming a limit": ("shared", "--max-size 1kB", 1),
}


@dataclass
class Entrant:
    name: str
    command: list[str | Path]
    reads: list[Path]
    times_itself: bool = False
    exit_code: int = 0
    seconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output = folder / "output"

    def files(self, model: str) -> list[Path]:
        folder = self.folder / model
        if not (folder / "model.onnx").exists():
            subprocess.run([sys.executable, HERE / "make_model.py", folder, *MODELS[model].split()], check=True)
        return sorted(folder.glob("model.onnx*"))

    def ours(self, model: str, *flags: str | Path, name: str = "onnxsplit") -> Entrant:
        files = self.files(model)
        output = [] if "-o" in flags else ["-o", str(self.output)]
        reads = files[:1] if flags else files
        return Entrant(name, [TOOL, files[0], "-n", "4", "-q", *output, *flags], reads)

    def copies(self, model: str) -> list[Entrant]:
        files = self.files(model)
        return [
            Entrant("cp", ["cp", *files, self.output], files),
            Entrant("threaded copy", [BUILD / "bin/range_copy", files[-1], self.output], files),
        ]

    def peers(self, model: str) -> list[Entrant]:
        files, plan = self.files(model), self.folder / model / "plan.json"
        plan.write_bytes(subprocess.check_output(self.ours(model, "--dry-run", "--json").command))
        return self.following(plan, files, PEERS)

    def following(self, plan: Path, files: list[Path], peers: tuple[str, ...]) -> list[Entrant]:
        return [
            Entrant(peer, [sys.executable, HERE / "peers.py", peer, files[0], plan, self.output], files, True)
            for peer in peers
            if importlib.util.find_spec(peer.split(".")[0])
        ]

    def shards(self) -> tuple[Path, list[Path]]:
        """A folder with the external model in 4 shards, and its files."""
        folder = self.folder / "shards"
        subprocess.run(self.ours("external", "-o", folder).command, check=True)
        return folder, sorted(folder.iterdir())

    def merging(self) -> list[Entrant]:
        folder, files = self.shards()
        merge: list[str | Path] = [TOOL, "merge", folder, "-q", "-o", self.output / "merged.onnx"]
        return [Entrant("cp", ["cp", *files, self.output], files), Entrant("onnxsplit merge", merge, files)]

    def proving(self) -> list[Entrant]:
        source, (folder, files) = self.files("external"), self.shards()
        copy = self.folder / "copy.data"
        shutil.copyfile(source[-1], copy)
        return [
            Entrant("cmp", ["cmp", source[-1], copy], [source[-1], copy]),
            Entrant("onnxsplit prove", [TOOL, "prove", source[0], folder, "-q"], [*source, *files]),
        ]

    def extracting(self) -> list[Entrant]:
        files, plan = self.files("external"), self.folder / "part.json"
        layer = ["--from", "model.layers.5", "--to", "model.layers.5"]
        command: list[str | Path] = [TOOL, "extract", files[0], *layer, "-q", "-o", self.output / "layer.onnx"]
        plan.write_text(json.dumps({"shards": [json.loads(subprocess.check_output([*command, "--json"]))]}))
        return [Entrant("onnxsplit extract", command, files), *self.following(plan, files, EXTRACTORS)]

    def dividing(self) -> list[Entrant]:
        files = self.files("embedded")
        divide: list[str | Path] = [TOOL, files[0], "--max-size", "40MB", "-q", "-o", self.output]
        flags: list[str | Path] = ["--weights", "reference", "-o", self.folder / "embedded"]
        return [
            self.copies("embedded")[0],
            Entrant("onnxsplit --max-size 40MB", divide, files),
            self.ours("embedded", *flags, name="onnxsplit --weights reference"),
        ]

    def variants(self) -> list[Entrant]:
        files = self.files(MODEL_OF["variants"])
        split: list[str | Path] = [TOOL, files[0], "-n", "4", "-q", "-o", self.output, "--dim", "batch=1"]
        prefill, decode = "length=128,past=0", "length=1,past=128"
        both = [f"--variant=prefill:{prefill}", f"--variant=decode:{decode}"]
        return [Entrant("--dim", [*split, "--dim", prefill], files), Entrant("two variants", [*split, *both], files)]

    def by_size(self, model: str) -> Entrant:
        files = self.files(model)
        limit = files[0].stat().st_size * 3 // 10  # four shards
        return Entrant("onnxsplit --max-size", [TOOL, files[0], f"--max-size={limit}", "-q", "-o", self.output], files)

    def planning(self, model: str) -> Entrant:
        files = self.files(model)
        sizes = "batch=1,length=512,past=0"
        flags = ["--devices", "80GB@3,20GB,20GB", "--workload", sizes]
        return Entrant(f"--devices, {model}", [TOOL, files[0], *flags, "--dry-run", "-q"], files[:1])

    def verifying(self, model: str, *flags: str) -> Entrant:
        files = self.files(model)
        command: list[str | Path] = [TOOL, "verify", files[0], files[0], "--dim=batch=1,length=16,past=0", "-q", *flags]
        return Entrant(" ".join(["verify", *flags, model]), command, files)

    def growing(self, name: str, layers: int) -> Entrant:
        weights, flags, exit_code = GROWTH[name]
        model = self.folder / f"chain_{weights}_{layers}" / "model.onnx"
        if not model.exists():
            options = ["--layers", str(layers), "--weights", weights]
            subprocess.run([sys.executable, HERE / "make_chain.py", model.parent, *options], check=True)
        command: list[str | Path] = [TOOL, model, *flags.format(shards=layers // 10).split(), "--dry-run", "-q"]
        return Entrant(name, command, [model], exit_code=exit_code)

    def entrants(self, work: str) -> list[Entrant]:
        """The first is what the others are measured against."""
        if work in ("merge", "prove", "extract"):
            return {"merge": self.merging, "prove": self.proving, "extract": self.extracting}[work]()
        if work == "growth":
            return [self.growing(name, layers) for name in GROWTH for layers in (1000, 10000)]
        if work == "layers":
            return [self.verifying(model, *flags) for flags in (["--layers"], []) for model in ("shallow", "deep")]
        if work == "divide":
            return self.dividing()
        if work == "devices":
            return [self.planning("nodes"), self.planning("nodes_x10")]
        if work == "variants":
            return self.variants()
        if work == "external":
            dry_run = self.ours(work, "--dry-run", name="onnxsplit --dry-run")
            flags: list[str | Path] = ["--weights", "reference", "-o", self.folder / work]
            reference = self.ours(work, *flags, name="onnxsplit --weights reference")
            return [*self.copies(work), self.ours(work), dry_run, reference, *self.peers(work)]
        if work in ("embedded", "typed"):
            return [*self.copies(work), self.ours(work), *(self.peers(work) if work == "embedded" else [])]
        if work == "sparse":
            return [self.ours(model, "--dry-run", name=f"--dry-run, {model}") for model in ("graph_only", work)]
        larger = self.ours(f"{work}_x10", name="onnxsplit, ten times the nodes")
        return [self.ours(work), self.by_size(work), larger, *(self.peers(work) if work == "nodes" else [])]

    def run(self, entrant: Entrant) -> None:
        # Each run starts with an empty output folder, no writes pending, and its source in the page cache.
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        os.sync()
        subprocess.run(["cat", *entrant.reads], stdout=subprocess.DEVNULL, check=True)
        start = time.perf_counter()
        errors = subprocess.DEVNULL if entrant.exit_code else None
        with subprocess.Popen(entrant.command, stdout=subprocess.PIPE, stderr=errors) as process:
            printed = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        if (code := os.waitstatus_to_exitcode(status)) != entrant.exit_code:
            raise SystemExit(f"{entrant.name} exited with {code}, not {entrant.exit_code}")
        entrant.seconds.append(float(printed.split()[-1]) if entrant.times_itself else elapsed)
        entrant.megabytes.append(usage.ru_maxrss * 1024 / 1e6)


def print_table(title: str, entrants: list[Entrant]) -> None:
    base = statistics.median(entrants[0].seconds)
    print(f"\n| {title} | Median | Range | Ratio | Peak memory |\n|---|--:|--:|--:|--:|")
    for entrant in entrants:
        median, spread = statistics.median(entrant.seconds), f"{min(entrant.seconds):.2f}-{max(entrant.seconds):.2f}"
        print(f"| {entrant.name} | {median:.3f} s | {spread} | {median / base:.3f} | {max(entrant.megabytes):.0f} MB |")
    sys.stdout.flush()


def print_growth(entrants: list[Entrant]) -> None:
    """They come in pairs: the small model, and the large one."""
    print("\n| growth | 1,000 layers | 10,000 layers | Time ratio | Memory ratio |\n|---|--:|--:|--:|--:|")
    for pair in zip(entrants[::2], entrants[1::2], strict=True):
        seconds = [statistics.median(entrant.seconds) for entrant in pair]
        memory = [max(entrant.megabytes) for entrant in pair]
        costs = " | ".join(f"{took:.2f} s, {peak:.0f} MB" for took, peak in zip(seconds, memory, strict=True))
        print(f"| {pair[0].name} | {costs} | {seconds[1] / seconds[0]:.1f} | {memory[1] / memory[0]:.1f} |")
    sys.stdout.flush()


def main() -> None:
    works = ["external", "embedded", "typed", "nodes", "nameless", "sparse", "growth", *MODEL_OF]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=works, default=works)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--skip", nargs="+", choices=sorted({*PEERS, *EXTRACTORS}), default=[], help="peers to leave out"
    )
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="needs 25 GB; models there are reused")
    args = parser.parse_args()
    bench, order = Bench(args.folder), random.Random(0)
    for work in args.only:
        entrants = [entrant for entrant in bench.entrants(work) if entrant.name not in args.skip]
        for _ in range(args.runs):
            for entrant in order.sample(entrants, len(entrants)):
                bench.run(entrant)
        if work == "growth":
            print_growth(entrants)
            continue
        files = bench.files(MODEL_OF.get(work, work))
        print_table(f"{work}, {sum(file.stat().st_size for file in files) / 1e9:.2f} GB", entrants)
    shutil.rmtree(bench.output)


if __name__ == "__main__":
    main()
