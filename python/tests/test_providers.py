"""Needs the plugins for WebGPU and QNN: `.ci/run readers`. The program runs them, as a plugin may load only once."""

import json
from importlib.util import find_spec

import pytest

import onnxsplit
from layered import quantize, scale_weight, write_network
from support import command, write_model

pytestmark = pytest.mark.skipif(
    not (find_spec("onnxruntime_qnn") and find_spec("onnxruntime_ep_webgpu")), reason="needs the plugins"
)

QNN = "QNN:backend_type=htp,soc_model=60"


def program(*words):
    return command(*words, check=False, ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER="1")


@pytest.mark.parametrize("provider", ["WebGpu", QNN])
def test_the_ops_that_fall_back_are_counted(provider):
    model = write_model("g (float[2, 4, 4] x) => (float[2] y) { a = Relu (x)  b = Tanh (a)  y = Det (b) }")
    onnxsplit.split(model, "shards", cut_at="a")
    done = program("verify", model, "shards", "--provider", provider, "--atol", "0.02", "--json")
    assert done.returncode == 0, done.stderr
    shards = json.loads(done.stdout)["runs"][0]["shards"]
    assert [(shard["on_provider"], shard["on_cpu"]) for shard in shards] == [
        ({"Relu": 1}, {}),
        ({"Tanh": 1}, {"Det": 1}),
    ]


@pytest.mark.parametrize("provider", ["WebGpu", QNN])
@pytest.mark.parametrize("flags", [[], ["--layers"]])
def test_a_provider_that_takes_no_node_is_an_error(provider, flags):
    model = write_model("g (float[4, 4] x) => (float y) { y = Det (x) }")
    done = program("verify", model, "--provider", provider, *flags)
    assert done.returncode == 1 and "took no node" in done.stderr


def test_a_provider_that_does_not_start_is_an_error():
    done = program("verify", write_network("float.onnx"), "--provider", "QNN")
    assert done.returncode == 1 and "does not start" in done.stderr


def test_a_split_is_verified_on_a_provider_within_a_tolerance():
    flags = [write_network("float.onnx"), "-n", "2", "--verify", "--provider", QNN]
    assert program(*flags).returncode == 3  # the NPU computes in float16
    assert program(*flags, "--atol", "0.1").returncode == 0


def test_the_worst_layer_is_found_on_the_npu():
    faulty = scale_weight(quantize(write_network("float.onnx"), "qdq.onnx"), "/blocks.2/Relu_out_scale", 0.1)
    done = program("verify", "float.onnx", faulty, "--layers", "--provider", QNN, "--inputs", "image.npz", "--json")
    report = json.loads(done.stdout)
    assert report["worst_layer"] == "blocks.2"
    assert not any("Conv" in layer["on_cpu"] for layer in report["layers"])
