"""Real Olive runs. Olive brings PyTorch, so only `.ci/run olive` installs it."""

import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

from onnxsplit import Pipeline
from support import SAMPLE, assert_same_results, run, sample_feed, unoptimized

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("olive"), reason="needs the extra `olive`")


def workflow(**passes):
    return {"input_model": {"type": "ONNXModel", "model_path": "model.onnx"}, "passes": passes, "output_dir": "out"}


def test_a_later_pass_takes_the_shards():
    passes = workflow(split={"type": "OnnxSplit", "num_splits": 3}, quantize={"type": "OnnxDynamicQuantization"})
    Path("workflow.json").write_text(json.dumps(passes))
    Path("passes.json").write_text(run(sys.executable, "-m", "onnxsplit.olive").stdout)
    run(sys.executable, "-m", "olive", "run", "--config", "workflow.json", "--package-config", "passes.json")

    shards = sorted(Path("out").rglob("*.onnx"))
    assert len(shards) == 3
    for shard in shards:
        assert "MatMulInteger" in {node.op_type for node in onnx.load(shard).graph.node}

    (logits,) = Pipeline("out").run(["logits"], sample_feed())
    (expected,) = ort.InferenceSession(str(SAMPLE)).run(["logits"], sample_feed())
    np.testing.assert_allclose(logits, expected, atol=0.1 * np.abs(expected).max())


def test_as_the_last_pass_it_leaves_a_folder_for_pipeline():
    from olive.workflows import run as run_olive

    from onnxsplit.olive import package_config

    split = {
        "type": "OnnxSplit",
        "max_size": "150kB",
        "weights": "external",
        "dim": {"batch_size": 1},
        "block": ["layers"],
    }
    run_olive(workflow(split=split), package_config=package_config())

    assert_same_results(Pipeline("out", sess_options=unoptimized()), SAMPLE, sample_feed())
