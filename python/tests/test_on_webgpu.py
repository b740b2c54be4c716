"""Needs the WebGPU provider and a driver for it: `.ci/run readers`."""

import os

import numpy as np
import onnxruntime as ort
import pytest

import onnxsplit
from support import write_model

plugin = pytest.importorskip("onnxruntime_ep_webgpu")
os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
ort.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())

X = np.arange(4, dtype=np.float32)


def on_webgpu():
    options = ort.SessionOptions()
    options.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == plugin.get_ep_name()][:1], {})
    return options


@pytest.fixture
def fed(monkeypatch):
    """Where each tensor lies that a shard has been bound to."""
    places, bind = {}, ort.IOBinding.bind_ortvalue_input

    def watch(binding, name, value):
        places[name] = value.device_name()
        bind(binding, name, value)

    monkeypatch.setattr(ort.IOBinding, "bind_ortvalue_input", watch)
    return places


def test_a_tensor_stays_on_the_device_between_two_of_its_shards(fed):
    graph = "g (float[4] x) => (float[4] y) { a = Neg (x)  b = Add (a, a)  c = Abs (b)  y = Mul (c, x) }"
    onnxsplit.split(write_model(graph), "shards", cut_at=["a", "b", "c"])
    pipeline = onnxsplit.Pipeline("shards", sess_options=[on_webgpu(), on_webgpu(), on_webgpu(), None])
    assert pipeline.get_providers()[0] == plugin.get_ep_name()

    np.testing.assert_equal(pipeline.run(None, {"x": X}), [2 * X * X])
    assert fed["a"] != "cpu"
    np.testing.assert_equal(pipeline.run(["y", "a"], {"x": X}), [2 * X * X, -X])


def test_a_sequences_cache_stays_on_the_device(fed):
    graph = """g (float[4] x, float[4] state) => (float[4] y, float[4] next) {
        a = Neg (x)  next = Add (state, a)  y = Abs (next) }"""
    onnxsplit.split(write_model(graph), "shards", cut_at="a")
    sequence = onnxsplit.Pipeline("shards", sess_options=on_webgpu()).new_sequence({"state": "next"})
    sequence.run(None, {"x": X, "state": 0 * X})
    np.testing.assert_equal(sequence.run(None, {"x": X}), [2 * X])
    assert fed["state"] != "cpu"
