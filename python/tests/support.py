import hashlib
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "tests/models/tiny_decoder.onnx"
COMMAND = Path(sysconfig.get_path("scripts"), "onnxsplit")

BRANCHES = """
    g (float[n] x, bool[1] doubles) => (float[n] y) {
        y = If (doubles) <
            then_branch = a () => (float[n] twice) { sum = Add (x, x)  twice = Relu (sum) },
            else_branch = b () => (float[n] minus) { minus = Neg (x) }>
    }
"""


def run(*words, check=True, **variables):
    """In a new process, which has to find ONNX Runtime by itself."""
    inherited = {name: value for name, value in os.environ.items() if name != "ONNXSPLIT_ONNXRUNTIME"}
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", env=inherited | variables
    )
    assert done.returncode == 0 or not check, done.stderr
    return done


def command(*arguments, **options):
    return run(COMMAND, *arguments, **options)


def python(code, **options):
    return run(sys.executable, "-X", "utf8", "-c", code, **options)


def write_model(graph, path="model.onnx"):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]> {graph}'), path)
    return path


def change_a_weight(path):
    model = onnx.load(path)
    weight = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weight.raw_data = (2 * onnx.numpy_helper.to_array(weight)).tobytes()
    onnx.save(model, path)


def sample_feed(length=3, past=2):
    random = np.random.default_rng(0)
    feed = {"input_ids": random.integers(0, 16, (1, length)), "attention_mask": np.ones((1, past + length), np.int64)}
    for layer in range(8):
        for part in ("key", "value"):
            feed[f"past_key_values.{layer}.{part}"] = random.standard_normal((1, 4, past, 8), np.float32)
    return feed


def unoptimized():
    """An optimizer may fuse nodes that a cut parts, and change the last bits."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def assert_same_results(pipeline, model, feed):
    whole = ort.InferenceSession(str(model), unoptimized())
    names = [value.name for value in whole.get_outputs()]
    np.testing.assert_equal(pipeline.run(names, feed), whole.run(names, feed))


def contents(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in Path(folder).iterdir()}


def keyword_for(flag):
    name = flag.removeprefix("--").replace("-", "_")
    return "from_" if name == "from" else name
