import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

import onnxsplit
from layered import IMAGE, LAYERS, quantize, scale_weight, write_network
from support import COMMAND, unoptimized


def by_layer(other, **options):
    return onnxsplit.verify("float.onnx", other, layers=True, inputs="image.npz", **options)


def run(path, feed):
    return ort.InferenceSession(path, unoptimized()).run(None, feed)[0]


def decibels(got, wanted):
    return 10 * np.log10(np.sum(wanted.astype("f8") ** 2) / np.sum((got.astype("f8") - wanted) ** 2))


@pytest.fixture
def qdq():
    return quantize(write_network("float.onnx"), "qdq.onnx")


def test_right_shards_are_equal_in_each_layer():
    onnxsplit.split(write_network("float.onnx"), "shards", num_splits=3)
    report = by_layer("shards")
    assert report.ok and report.worst_layer is None
    assert [(layer.name, layer.snr_db) for layer in report.layers] == [
        (n, 200) for n in ["embeddings", *LAYERS, "head"]
    ]


def test_the_last_figure_is_that_of_the_two_whole_models(qdq):
    assert "Relu" not in {node.op_type for node in onnx.load(qdq).graph.node}
    layers = by_layer(qdq).layers
    assert layers[-1].snr_db == pytest.approx(decibels(run(qdq, {"x": IMAGE}), run("float.onnx", {"x": IMAGE})))
    assert all(layer.own_snr_db > 30 for layer in layers)
    assert layers[-1].own_snr_db > layers[-1].snr_db


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("scale", ["Relu_out_scale", "Relu_1_out_scale", "b.weight_scale"])
def test_a_bad_scale_shows_only_in_its_own_layer(qdq, layer, scale):
    report = by_layer(scale_weight(qdq, f"/{layer}/{scale}", 0.1))
    assert report.worst_layer == layer
    assert [found.name for found in report.layers if found.own_snr_db < 25] == [layer]


def test_each_of_a_tensors_qdq_pairs_is_run():
    quantize(write_network("float.onnx"), "qdq.onnx", extra_options={"DedicatedQDQPair": True})
    model = onnx.load("qdq.onnx")
    second = [node for node in model.graph.node if node.input[0] == "/blocks.1/Relu_1_out"][1]
    second.input[1] = "bad_scale"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1), "bad_scale"))
    onnx.save(model, "faulty.onnx")

    report = by_layer("faulty.onnx")
    assert report.worst_layer == "blocks.1"
    wanted = run("float.onnx", {"x": IMAGE})
    assert report.layers[-1].snr_db == pytest.approx(decibels(run("faulty.onnx", {"x": IMAGE}), wanted))


@pytest.mark.parametrize("keeps_types", [False, True])
def test_the_layer_that_overflows_in_float16_is_named(keeps_types):
    half = convert_float_to_float16(onnx.load(write_network("float.onnx")), keep_io_types=keeps_types)
    onnx.save(half, "half.onnx")
    assert by_layer("half.onnx", atol=0.1).ok
    assert by_layer(scale_weight("half.onnx", "/blocks.2/a.weight", 6e4)).worst_layer == "blocks.2"


def test_layers_with_no_tensor_in_common_count_as_one(caplog):
    model = onnx.load(write_network("float.onnx"))
    for node in model.graph.node:
        node.name = ""
        for names in node.input, node.output:
            names[:] = ["lost" if name == "/blocks.1/Relu_1_out" else name for name in names]
    onnx.save(model, "renamed.onnx")

    report = by_layer(scale_weight("renamed.onnx", "/blocks.1/a.weight", 2))
    assert report.worst_layer == "blocks.1 to blocks.2"
    assert "'/blocks.1/Relu_1_out' could not be paired" in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="the command is for a POSIX shell")
def test_the_worst_layer_of_shards_is_extracted_with_its_inputs():
    onnxsplit.split(
        write_network("float.onnx"), "my shards", num_splits=2, verify=True, inputs="image.npz", save_inputs="fed"
    )
    for index in range(2):
        shard = f"my shards/split_{index}.onnx"
        quantize(shard, shard, dict(np.load(f"fed/split_{index}.npz")))
    assert onnxsplit.check("my shards")
    scale_weight(shard, "/blocks.3/b.weight_scale", 0.1, shard)

    report = by_layer("my shards", save_inputs="worst")
    path = os.pathsep.join([str(COMMAND.parent), os.environ["PATH"]])
    subprocess.run(report.extract_command, shell=True, check=True, env=os.environ | {"PATH": path})
    feed = dict(np.load("worst/worst_layer.npz"))

    source = onnxsplit.extract("float.onnx", "source_layer.onnx", from_="blocks.3", to="blocks.3")
    wanted = run("source_layer.onnx", {source.inputs[0].name: next(iter(feed.values()))})
    assert decibels(run("worst_layer.onnx", feed), wanted) == pytest.approx(report.layers[4].own_snr_db)


def test_a_folder_gives_a_run_for_each_of_its_files():
    write_network("float.onnx")
    Path("real").mkdir()
    with pytest.raises(onnxsplit.FileError, match="holds no .npz file"):
        onnxsplit.verify("float.onnx", "float.onnx", inputs="real")

    for name in "b.npz", "a.npz", "._a.npz":
        np.savez(Path("real", name), x=IMAGE)
    Path("real/notes.txt").touch()
    runs = onnxsplit.verify("float.onnx", "float.onnx", inputs="real").runs
    assert [run.inputs for run in runs] == ["real/a.npz", "real/b.npz"]
