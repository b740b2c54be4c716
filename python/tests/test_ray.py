"""RayPipeline on one node. An actor takes a second or two to start, so the tests share pipelines where they can."""

import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
import ray

import onnxsplit
from onnxsplit.ray import RayPipeline
from ray_support import eventually, generate_on_ray, generate_whole, inside, sample_cache, start_ray, token_feed
from support import SAMPLE, assert_same_results, python, sample_feed, unoptimized, write_model

CHAIN = "g (float[n] x) => (float[n] y) { a = Neg (x)  b = Abs (a)  y = Exp (b) }"
X = np.array([1, -2, 3], np.float32)
IN_FLIGHT = 3


@pytest.fixture(scope="module", autouse=True)
def node():
    start_ray(resources={"slot": 2})
    yield
    ray.shutdown()


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    """In three shards, so that the mask skips one on its way."""
    folder = tmp_path_factory.mktemp("decoder")
    onnxsplit.split(SAMPLE, folder, num_splits=3)
    with RayPipeline(folder, max_in_flight=IN_FLIGHT, sess_options=unoptimized) as pipeline:
        yield pipeline


@pytest.fixture(scope="module")
def whole():
    return ort.InferenceSession(str(SAMPLE), unoptimized())


def pipeline_of(graph, cut_at, **keywords):
    onnxsplit.split(write_model(graph), "shards", cut_at=cut_at)
    return RayPipeline("shards", sess_options=unoptimized, **keywords)


def hold_up(pipeline, index):
    """The shard runs nothing more until the file that this returns exists."""
    gate = Path("gate").absolute()

    def wait():
        while not gate.exists():
            threading.Event().wait(0.01)

    inside(pipeline, index, lambda stage: bool(stage._runner.submit(wait)))
    return gate


def waiting_in(pipeline, index):
    return inside(pipeline, index, lambda stage: stage._runner._work_queue.qsize())


def leftovers(pipeline):
    stages = range(len(pipeline._cluster._stages))
    return sum(inside(pipeline, index, lambda stage: len(stage._inboxes) + len(stage._caches)) for index in stages)


def test_it_stands_in_for_a_session(decoder, whole):
    for ours, theirs in ((decoder.get_inputs(), whole.get_inputs()), (decoder.get_outputs(), whole.get_outputs())):
        assert [(x.name, x.type, x.shape) for x in ours] == [(x.name, x.type, x.shape) for x in theirs]

    # Ray carries what is over 100 kB in another way, as it does the last cache.
    for feed in (sample_feed(length=3, past=0), sample_feed(length=1, past=3), sample_feed(length=40, past=900)):
        results = decoder.run(None, feed)
        np.testing.assert_equal(results, whole.run(None, feed))
        assert all(result.flags.writeable for result in results)


def test_only_the_needed_shards_run(decoder, whole):
    names = ["present.1.key", "present.0.key", "present.1.key"]
    early = {name: value for name, value in sample_feed().items() if ".7." not in name}
    np.testing.assert_equal(decoder.run(names, early), whole.run(names, sample_feed()))
    assert leftovers(decoder) == 0


def test_requests_overlap_up_to_the_bound(decoder, whole):
    feeds = [sample_feed(length) for length in range(1, 9)]
    gate = hold_up(decoder, 2)
    with ThreadPoolExecutor(len(feeds)) as threads:
        try:
            results = [threads.submit(decoder.run, None, feed) for feed in feeds]
            eventually(lambda: waiting_in(decoder, 2) >= IN_FLIGHT and all(result.running() for result in results))
            assert (leftovers(decoder), waiting_in(decoder, 2)) == (0, IN_FLIGHT)
        finally:
            gate.touch()
    np.testing.assert_equal([result.result() for result in results], [whole.run(None, feed) for feed in feeds])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input_ids": None}, r"'input_ids' is missing, and shard 0 \(split_0.onnx\)"),
        ({"past_key_values.4.key": X}, r"shard 1 .* takes 'past_key_values.4.key' as .* fed float32\[3\]"),
        ({"past_key_values.7.key": np.ones((1, 4, 2, 8))}, "shard 2 .* fed float64"),
        ({"input_id": X}, "no input 'input_id'"),
        ({"past_key_values.7.key": threading.Lock()}, "'past_key_values.7.key' is a lock; feed a NumPy array"),
    ],
)
def test_a_wrong_input_is_named_and_harms_no_later_request(decoder, changes, message):
    feed = {name: value for name, value in (sample_feed() | changes).items() if value is not None}
    with pytest.raises(onnxsplit.UsageError, match=message):
        decoder.run(None, feed)
    assert_same_results(decoder, SAMPLE, sample_feed())
    assert leftovers(decoder) == 0


def test_sequences_generate_the_models_tokens_side_by_side(decoder, whole):
    prompts = [[1, 2, 3], [9], [4, 4, 7, 1], [5, 6], [1, 2, 3]]
    with ThreadPoolExecutor(len(prompts)) as threads:
        results = list(threads.map(lambda prompt: generate_on_ray(decoder, prompt, sample_cache(), 8), prompts))
    np.testing.assert_equal(results, [generate_whole(whole, prompt, sample_cache(), 8) for prompt in prompts])
    eventually(lambda: leftovers(decoder) == 0)


def test_a_sequence_returns_its_cache_only_if_asked(decoder, whole):
    with decoder.new_sequence() as sequence:
        logits, *cache = whole.run(None, sample_feed(length=3, past=2))
        np.testing.assert_equal(sequence.run(None, sample_feed(length=3, past=2)), [logits])

        feed = token_feed([7], total=6)
        expected = whole.run(["present.3.key"], feed | dict(zip(sample_cache(), cache, strict=True)))
        np.testing.assert_equal(sequence.run(["present.3.key"], feed), expected)
    with pytest.raises(onnxsplit.Error, match="this sequence is closed"):
        sequence.run(None, feed)


def test_a_sequence_that_failed_halfway_goes_no_further(decoder):
    with decoder.new_sequence() as sequence:
        with pytest.raises(onnxsplit.UsageError, match="first run .* must feed 'past_key_values.0.key'"):
            sequence.run(None, {})
        sequence.run(None, sample_feed(length=1, past=0))

        with pytest.raises(onnxsplit.UsageError, match="shard 2"):
            sequence.run(None, token_feed([1], total=2) | {"past_key_values.7.key": X})
        with pytest.raises(onnxsplit.Error, match="an earlier run of this sequence failed"):
            sequence.run(None, token_feed([1], total=2))
    eventually(lambda: leftovers(decoder) == 0)


def test_a_sequence_that_is_dropped_frees_its_cache(decoder):
    sequence = decoder.new_sequence()
    sequence.run(None, sample_feed())
    assert leftovers(decoder) == 3
    del sequence
    decoder.run(None, sample_feed())
    eventually(lambda: leftovers(decoder) == 0)


@pytest.mark.parametrize(
    ("cache", "message"),
    [
        ({"present.0.key": "past_key_values.0.key"}, "the key 'present.0.key', which is no input"),
        ({"past_key_values.0.key": "present"}, "'present', which is no output"),
        (["past_key_values.0.key"], "cache must be a dict"),
    ],
)
def test_a_wrong_cache_is_refused(decoder, cache, message):
    with pytest.raises(onnxsplit.UsageError, match=message):
        decoder.new_sequence(cache)


def test_a_state_may_be_read_and_written_in_different_shards_or_not_change():
    graph = """g (float[3] x, float[3] past_sum, float[3] past_last, float[3] "past.encoder.gain")
            => (float[3] y, float[3] present_sum, float[3] present_last, float[3] "present.encoder.gain") {
        a = Add (x, past_sum)  present_last = Neg (a)
        present_sum = Mul (a, "past.encoder.gain")  b = Add (present_sum, past_last)  y = Add (b, past_sum)
        "present.encoder.gain" = Sub (y, y)
    }"""
    with pipeline_of(graph, [["a", "present_last"]]) as pipeline:
        model = ort.InferenceSession("model.onnx", unoptimized())
        named = {"past_sum": "present_sum", "past_last": "present_last", "past.encoder.gain": None}
        for sequence in (pipeline.new_sequence(), pipeline.new_sequence(named)):
            state = dict.fromkeys(named, X)
            for turn in range(3):
                y, *new = model.run(["y", "present_sum", "present_last"], {"x": X} | state)
                np.testing.assert_equal(sequence.run(["y"], {"x": X} | ({} if turn else state)), [y])
                state.update(past_sum=new[0], past_last=new[1])


def test_what_is_no_numpy_array_crosses_a_cut_and_defaults_hold():
    graph = """g (float[n] x, float[1] gain, float[1] idle) => (float[n] y, float[n] z, float[m] w)
    <float[1] gain = {2}, float[1] idle = {0}> {
        half = Cast <to = 16> (x)  text = Cast <to = 8> (x)  both = SequenceConstruct (x, x)
        wide = Cast <to = 1> (half)  y = Mul (wide, gain)  z = Cast <to = 1> (text)
        w = ConcatFromSequence <axis = 0> (both)
    }"""
    with pipeline_of(graph, ["half", ["text", "both"]]) as pipeline:
        assert [value.name for value in pipeline.get_inputs()] == ["x"]
        assert [value.name for value in pipeline.get_overridable_initializers()] == ["gain", "idle"]
        for feed in ({"x": X}, {"x": X[:0]}, {"x": X[::-1], "gain": X[2:], "idle": X[2:]}):
            assert_same_results(pipeline, "model.onnx", feed)
        with pytest.raises(onnxsplit.UsageError, match="no input named past"):
            pipeline.new_sequence()


@pytest.mark.parametrize(("victim", "is_busy"), [(0, True), (1, True), (1, False)])
def test_a_stage_that_dies_is_named_and_the_others_are_freed(victim, is_busy):
    message = rf"shard {victim} \(split_{victim}.onnx\) on \S+ was lost"
    with ThreadPoolExecutor(3) as threads, pipeline_of(CHAIN, "a", resources={"slot": 1}, max_in_flight=2) as pipeline:
        process = inside(pipeline, victim, lambda stage: os.getpid())
        requests = []
        if is_busy:
            hold_up(pipeline, victim)
            requests = [threads.submit(pipeline.run, None, {"x": X}) for _ in range(3)]
            eventually(lambda: waiting_in(pipeline, victim) == 2)
        os.kill(process, signal.SIGKILL)

        for request in [*requests, threads.submit(pipeline.run, None, {"x": X})]:
            with pytest.raises(onnxsplit.Error, match=message):
                request.result(timeout=60)
        eventually(lambda: ray.available_resources().get("slot") == 2)


def test_closing_ends_the_actors_and_what_is_in_flight():
    with ThreadPoolExecutor(1) as threads, pipeline_of(CHAIN, "a", resources={"CPU": 1, "slot": 1}) as pipeline:
        eventually(lambda: "slot" not in ray.available_resources())
        threads_of_shard = inside(
            pipeline, 0, lambda stage: stage._session.session.get_session_options().intra_op_num_threads
        )
        assert threads_of_shard == 1
        processes = [inside(pipeline, index, lambda stage: os.getpid()) for index in range(2)]
        hold_up(pipeline, 0)
        request = threads.submit(pipeline.run, None, {"x": X})
        eventually(lambda: waiting_in(pipeline, 0) == 1)

    for use in (request.result, lambda: pipeline.run(None, {"x": X})):
        with pytest.raises(onnxsplit.Error, match="the pipeline is closed"):
            use()
    eventually(lambda: not any(Path(f"/proc/{process}").exists() for process in processes))
    eventually(lambda: ray.available_resources().get("slot") == 2)


def test_a_pipeline_that_is_dropped_frees_its_actors():
    pipeline = pipeline_of(CHAIN, "a", resources={"slot": 1})
    eventually(lambda: "slot" not in ray.available_resources())
    del pipeline
    gc.collect()
    eventually(lambda: ray.available_resources().get("slot") == 2)


def test_a_stage_says_its_providers_and_reserves_a_gpu_for_one_that_needs_it(shards):
    with RayPipeline(shards, ["CPUExecutionProvider"]) as pipeline:
        assert pipeline.get_providers() == [["CPUExecutionProvider"]] * 4

    gpu = [("CUDAExecutionProvider", {}), "CPUExecutionProvider"]
    with pytest.raises(onnxsplit.Error, match="asks for {'GPU': 1"):
        RayPipeline(shards, gpu, placement_timeout=1)
    with RayPipeline(shards, gpu, resources={"GPU": 0}) as pipeline:
        assert pipeline.get_providers()[0] == ["CPUExecutionProvider"]


def test_a_shard_that_has_no_room_is_named():
    with pytest.raises(onnxsplit.Error, match=r"not started shard 0 .* asks for {'GPU': 1} .*'CPU': 2"):
        pipeline_of(CHAIN, "a", resources={"GPU": 1}, placement_timeout=0.5)


def test_a_damaged_shard_is_named_and_the_others_are_freed():
    onnxsplit.split(write_model(CHAIN), "shards", cut_at="a")
    Path("shards/split_1.onnx").write_text("junk")
    with pytest.raises(onnxsplit.ModelError, match="cannot open shard 1"):
        RayPipeline("shards", resources={"slot": 1})
    eventually(lambda: ray.available_resources().get("slot") == 2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"resources": [{"CPU": 1}]}, "a list of 4 dicts"),
        ({"resources": {"CPU": "1"}}, "names with amounts"),
        ({"resources": {"CPU": -1}}, "names with amounts"),
        ({"resources": {"num_gpus": 1}}, "write 'GPU'"),
        ({"resources": {"CPU": 1e-9}}, "Ray refuses the resources .* of shard 0"),
        ({"max_in_flight": 0}, "max_in_flight must be"),
        ({"placement_timeout": 0}, "placement_timeout must be"),
        ({"sess_options": unoptimized()}, "a function that makes one"),
        ({"providers": "CPUExecutionProvider"}, "providers must be"),
        ({"variant": "decode"}, "no variant 'decode'"),
    ],
)
def test_wrong_arguments_are_refused(shards, keywords, message):
    with pytest.raises(onnxsplit.UsageError, match=message):
        RayPipeline(shards, **keywords)


def test_it_needs_ray_and_does_not_start_it(shards):
    done = python("import sys; sys.modules['ray'] = None; import onnxsplit.ray", check=False)
    assert "install onnxsplit with its extra `ray`" in done.stderr
    done = python("import onnxsplit.ray; onnxsplit.ray.RayPipeline('shards')", check=False)
    assert "UsageError: Ray is not running in this process; call ray.init()" in done.stderr


def test_after_a_shutdown_it_says_so_and_starts_no_other_ray(decoder):
    """This comes last, since it ends the Ray that the others share."""
    ray.shutdown()
    with pytest.raises(onnxsplit.Error, match="Ray was shut down"):
        decoder.run(None, sample_feed())
    decoder.close()
    assert not ray.is_initialized()
