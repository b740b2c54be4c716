"""Holds what two builds of the program write and print against each other, byte for byte."""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMMANDS = [
    "MODEL -n 3 -o ö模/even --report ö模/plan.html --prove",
    "MODEL -n 2 -o ö模/divided --balance bytes --weights external --max-tensor-size 16kB --json",
    "MODEL -o ö模/npu --unsupported-ops Softmax --json",
    "merge ö模/even -o ö模/merged.onnx",
    "shapes MODEL --json",
    "inspect MODEL --cuts --json",
]


def results_of(program, model):
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(model.parent, Path(scratch, "é 源"))
        for command in COMMANDS:
            words = [f"é 源/{model.name}" if word == "MODEL" else word for word in command.split()]
            done = subprocess.run([program, *words], cwd=scratch, capture_output=True, stdin=subprocess.DEVNULL)
            results[command] = (done.returncode, done.stdout, done.stderr)
        for path in Path(scratch, "ö模").rglob("*"):
            if path.is_file():
                results[str(path.relative_to(scratch))] = hashlib.sha256(path.read_bytes()).digest()
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs=2, type=lambda text: Path(text).absolute())
    parser.add_argument("models", nargs="+", type=Path)
    arguments = parser.parse_args()

    def compare(model):
        ours, theirs = (results_of(program, model) for program in arguments.programs)
        different = sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key))
        if different:
            print(f"{model} differs in {different}", flush=True)
        return len(ours) - len(COMMANDS), len(different)

    with ThreadPoolExecutor(2) as threads:
        files, differences = map(sum, zip(*threads.map(compare, arguments.models), strict=True))
    print(f"{len(arguments.models)} models, {files} files, {differences} differences")
    sys.exit(differences > 0 or files == 0)


if __name__ == "__main__":
    main()
