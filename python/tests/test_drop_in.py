"""The rest of InferenceSession's interface."""

import json
import queue
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import onnxsplit
from onnxsplit import Pipeline
from support import BRANCHES, assert_same_results, write_model

SCALED = """g (float[3] x, float[3] p, float[3] q) => (float[3] a, float[3] y)
    <float[3] p = {2, 2, 2}, float[3] q = {3, 3, 3}> { a = Mul (x, p)  y = Mul (a, q) }"""
X = np.array([1, -2, 3], np.float32)
CPU = "CPUExecutionProvider"


@pytest.fixture
def folder():
    onnxsplit.split(write_model(SCALED), "shards", cut_at="a")
    return "shards"


def test_it_takes_and_gives_ort_values(folder):
    (y,) = Pipeline(folder).run_with_ort_values(["y"], {"x": ort.OrtValue.ortvalue_from_numpy(X)})
    np.testing.assert_equal(y.numpy(), 6 * X)


@pytest.mark.parametrize("resident", [None, 1])
def test_a_binding_reads_and_writes_the_callers_memory(folder, resident):
    pipeline, x, a = Pipeline(folder, resident=resident), X.copy(), np.zeros(3, np.float32)
    binding = pipeline.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, [3], x.ctypes.data)
    binding.bind_output("y")
    binding.bind_output("a", "cpu", 0, np.float32, [3], a.ctypes.data)
    for factor in 1, 5:
        x[:] = factor * X
        pipeline.run_with_iobinding(binding)
        np.testing.assert_equal(binding.copy_outputs_to_cpu(), [6 * x, 2 * x])
        np.testing.assert_equal(a, 2 * x)


def test_an_asynchronous_run_ends_in_its_callback(folder):
    pipeline, ends = Pipeline(folder), queue.Queue()
    for x, is_right in (X, True), (X[:2], False):
        pipeline.run_async(["y"], {"x": x}, lambda *told: ends.put(told), "mine")
        outputs, data, error = ends.get(timeout=60)
        np.testing.assert_equal(outputs, [6 * X] if is_right else [])
        assert (data, "shard 0" in error) == ("mine", not is_right)


@pytest.mark.parametrize("resident", [None, 1])
def test_a_lora_adapter_reaches_each_shard(folder, resident):
    tens, adapter = np.full(3, 10, np.float32), ort.AdapterFormat()
    parameters = {name: ort.OrtValue.ortvalue_from_numpy(tens) for name in "pq"}
    adapter.set_parameters(parameters)
    adapter.export_adapter("tens.onnx_adapter")
    lora, adapted = ort.LoraAdapter(), ort.RunOptions()
    lora.Load("tens.onnx_adapter")
    adapted.add_active_adapter(lora)

    pipeline = Pipeline(folder, resident=resident)
    np.testing.assert_equal(pipeline.run(["y"], {"x": X}, adapted), [100 * X])
    np.testing.assert_equal(pipeline.run(["y"], {"x": X}), [6 * X])
    assert [value.name for value in pipeline.get_overridable_initializers()] == ["p", "q"]


def test_the_profile_and_the_optimized_model_are_of_all_shards(folder):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, "profile"
    options.optimized_model_filepath = "optimized.onnx"
    pipeline = Pipeline(folder, sess_options=options)
    pipeline.run(None, {"x": X})

    path = Path(pipeline.end_profiling())
    assert list(Path().glob("profile*")) == [path]
    assert {event["pid"] for event in json.loads(path.read_text()) if event["cat"] == "Node"} == {0, 1}
    assert [node.op_type for node in onnx.load("optimized.onnx").graph.node] == ["Mul", "Mul"]
    assert (options.optimized_model_filepath, pipeline.get_session_options()) == ("optimized.onnx", options)


def test_providers_have_options_and_can_be_changed(folder):
    pipeline = Pipeline(folder, [CPU], provider_options=[{}], sess_options=[ort.SessionOptions(), None])
    pipeline.disable_fallback()
    pipeline.set_providers([CPU], [{}])
    assert list(pipeline.get_provider_options()) == [CPU]
    np.testing.assert_equal(pipeline.run(["y"], {"x": X.tolist()}), [6 * X])


@pytest.mark.parametrize(
    "call",
    [
        lambda folder: Pipeline(None),
        lambda folder: Pipeline(folder, sess_options={}),
        lambda folder: Pipeline(folder, [CPU], provider_options={}),
        lambda folder: Pipeline(folder, [CPU], provider_options=[{}, {}]),
        lambda folder: Pipeline(folder).run(None, [X]),
        lambda folder: Pipeline(folder).run(3, {"x": X}),
        lambda folder: Pipeline(folder).run(None, {"x": X}, {}),
        lambda folder: Pipeline(folder).run_async(None, {"x": X}, None, None),
        lambda folder: Pipeline(folder).run_with_iobinding(ort.InferenceSession("model.onnx").io_binding()),
        lambda folder: Pipeline(folder).io_binding().get_outputs(),
    ],
)
def test_a_wrong_argument_is_a_usage_error(folder, call):
    with pytest.raises(onnxsplit.UsageError):
        call(folder)


def test_a_run_takes_the_variant_that_its_feed_fits():
    variant = {"twice": {"doubles": True, "n": 3}, "short": {"doubles": True, "n": 1}, "minus": {"doubles": False}}
    onnxsplit.split(write_model(BRANCHES), "shards", num_splits=1, variant=variant)
    pipeline = Pipeline("shards")
    for x, doubles in (X, True), (X[:1], True), (X[:2], False):
        assert_same_results(pipeline, "model.onnx", {"x": x, "doubles": np.array([doubles])})
    with pytest.raises(onnxsplit.UsageError, match=r"takes 'x' as float32\[3\]"):
        pipeline.run(None, {"x": X[:2], "doubles": np.array([True])})


def test_strings_and_lists_reach_a_shard_that_gives_what_numpy_lacks():
    graph = """g (string[2] s, float[2] x) => (float[2] y) {
        f = Cast <to = 1> (s)  g = Add (f, x)  a = Cast <to = 16> (g)  y = Cast <to = 1> (a) }"""
    onnxsplit.split(write_model(graph), "shards", cut_at="a")
    assert Pipeline("shards").run(None, {"s": np.array(["1.5", "2"]), "x": [1, 2]})[0].tolist() == [2.5, 4]


def test_a_folder_in_place_of_a_model_lists_its_models():
    with pytest.raises(onnxsplit.FileError, match="is a folder; .*'./model.onnx'"):
        onnxsplit.split(".", "shards", num_splits=2)
