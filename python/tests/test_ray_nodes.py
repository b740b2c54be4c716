"""RayPipeline on two nodes, whose networks are joined only to each other. The far one cannot see the tests' files."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import ray

import onnxsplit
from onnxsplit._ray_files import CHUNK_BYTES
from onnxsplit.ray import RayPipeline
from ray_support import (
    STORE_BYTES,
    eventually,
    generate_on_ray,
    generate_whole,
    inside,
    sample_cache,
    start_ray,
    token_feed,
)
from support import SAMPLE, assert_same_results, change_a_weight, run, sample_feed, unoptimized, write_model

NEAR_ADDRESS, FAR_ADDRESS = "10.0.0.1", "10.0.0.2"
NEAR, FAR = {f"node:{NEAR_ADDRESS}": 0.01}, {f"node:{FAR_ADDRESS}": 0.01}

# Its arguments are the folder to hide, the head's address and Python. Its input ends once it has its link.
FAR_NODE = f"""
    mount -t tmpfs none "$1" && mount -t tmpfs none /dev/shm && cd "$1"
    echo && cat
    ip link set lo up && ip address add {FAR_ADDRESS}/24 dev far && ip link set far up
    TMPDIR=$1 "$3" -m ray.scripts.scripts start --block --address="$2" --node-ip-address={FAR_ADDRESS} \
        --num-cpus=2 --object-store-memory={STORE_BYTES} >&2
"""


@pytest.fixture(scope="module", autouse=True)
def nodes(tmp_path_factory):
    # Ray's defaults take about a minute to give up on a silent node.
    impatient = {"health_check_period_ms": 1000, "health_check_timeout_ms": 3000, "health_check_failure_threshold": 4}
    run("ip", "address", "add", f"{NEAR_ADDRESS}/32", "dev", "lo")
    head = start_ray(_node_ip_address=NEAR_ADDRESS, _system_config=impatient).address_info["gcs_address"]

    apart = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", "bash", "-ec", FAR_NODE, "far"]
    arguments = [tmp_path_factory.getbasetemp(), head, sys.executable]
    with subprocess.Popen([*apart, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as far:
        try:
            far.stdout.readline()
            run("ip", "link", "add", "name", "near", "type", "veth", "peer", "name", "far", "netns", str(far.pid))
            run("ip", "link", "set", "near", "up")
            run("ip", "route", "add", FAR_ADDRESS, "dev", "near", "src", NEAR_ADDRESS)
            far.stdin.close()
            eventually(lambda: FAR.keys() <= ray.cluster_resources().keys())
            yield
        finally:
            ray.shutdown()
            far.kill()


def on_far_node(function):
    return ray.get(ray.remote(function).options(num_cpus=0, resources=FAR).remote())


def put_on_far_node(folder, names):
    """At the same path as here."""
    files = {Path(folder, name).absolute(): Path(folder, name).read_bytes() for name in names}

    def write():
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    on_far_node(write)


def bytes_on_link():
    counts = json.loads(run("ip", "-json", "-statistics", "link", "show", "near").stdout)[0]["stats64"]
    return counts["rx"]["bytes"] + counts["tx"]["bytes"]


def write_lookups(columns, path="model.onnx"):
    """Three stages with a table each, of which the first and the last also share one."""
    model = onnx.load(
        write_model(
            """g (int64[n] ids) => (float[n, m] y) {
                a0 = Gather (first, ids)  a1 = Gather (tied, ids)  a = Add (a0, a1)
                b0 = Gather (second, ids)  b = Mul (a, b0)
                back = Neg (ids)  c0 = Gather (tied, back)  y = Add (b, c0)
            }""",
            path,
        )
    )
    for seed, name in enumerate(["first", "tied", "second"]):
        table = np.random.default_rng(seed).standard_normal((1024, columns), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(table, name))
    onnx.save(model, path)
    return {"ids": np.array([0, 1, 511, 1023])}


def test_a_node_is_sent_only_its_own_files_however_large():
    columns = CHUNK_BYTES // 4096 + 100
    feed, table_bytes = write_lookups(columns), 4096 * columns
    manifest = onnxsplit.split("model.onnx", "shards", cut_at=["a", "b"], weights="shared")
    assert set(manifest.shards[0].data_files) & set(manifest.shards[2].data_files)

    before, folder = bytes_on_link(), Path("shards").absolute()
    with RayPipeline("shards", resources=[NEAR, NEAR, FAR], sess_options=unoptimized) as pipeline:
        assert table_bytes < bytes_on_link() - before < 1.5 * table_bytes
        assert_same_results(pipeline, "model.onnx", feed)

        assert inside(pipeline, 0, lambda stage: stage._copies is None)
        assert inside(pipeline, 2, lambda stage: [folder.exists(), stage._copies.exists()]) == [False] * 2


def test_a_variant_runs_from_data_files_that_the_manifest_does_not_list():
    feed = write_lookups(columns=8)
    variants = {}
    for name, size in (("long", 4), ("short", 1)):
        variant = onnxsplit.split("model.onnx", name, cut_at="a", dim={"n": size}).to_dict()
        for index, shard in enumerate(variant["shards"]):
            model, shard["file"] = onnx.load(Path(name, shard["file"])), f"split_{index}.{name}.onnx"
            onnx.save(model, f"long/{shard['file']}", save_as_external_data=True, location=f"{index}.{name}.bin")
        variants[name] = {"settings": variant["settings"], "shards": variant["shards"]}
    Path("long/manifest.json").write_text(json.dumps(variant | variants["long"] | {"variants": variants}))

    with RayPipeline("long", variant="short", resources=FAR, sess_options=unoptimized) as pipeline:
        assert pipeline.get_inputs()[0].shape == [1]
        assert_same_results(pipeline, "model.onnx", {"ids": feed["ids"][2:3]})


def test_a_stale_copy_on_a_node_is_not_used():
    onnxsplit.split("model.onnx", "shards", num_splits=1)
    put_on_far_node("shards", ["split_0.onnx"])
    change_a_weight("model.onnx")
    onnxsplit.split("model.onnx", "shards", num_splits=1)
    with RayPipeline("shards", resources=FAR, sess_options=unoptimized) as pipeline:
        assert_same_results(pipeline, "model.onnx", sample_feed())


def test_a_shard_that_the_caller_lacks_must_be_on_its_node():
    files = ["split_1.onnx", "split_1.onnx.data"]
    onnxsplit.split("model.onnx", "shards", num_splits=2, weights="external")
    shutil.copytree("shards", "lacking", ignore=lambda *_: files)
    with pytest.raises(onnxsplit.FileError, match=rf"shard 1 \(split_1.onnx\) on {FAR_ADDRESS}: .* is missing"):
        RayPipeline("lacking", resources=[NEAR, FAR])

    put_on_far_node("shards", files)
    for name in files:
        Path("shards", name).unlink()
    with RayPipeline("shards", resources=[NEAR, FAR], sess_options=unoptimized) as pipeline:
        assert_same_results(pipeline, "model.onnx", sample_feed())


def test_a_stage_that_dies_as_it_loads_is_named_and_leaves_no_files():
    def copies():
        return list(Path(tempfile.gettempdir()).glob("onnxsplit-*/*.onnx"))

    onnxsplit.split(SAMPLE, "shards", num_splits=2)
    with pytest.raises(onnxsplit.Error, match=rf"shard 1 \(split_1.onnx\) on {FAR_ADDRESS} was lost"):
        RayPipeline("shards", resources=[NEAR, FAR], sess_options=lambda: os._exit(1) if copies() else unoptimized())
    assert on_far_node(copies) == []


def test_tensors_do_not_pass_through_the_caller():
    """Both stages are far, so all that crosses the link is to or from the caller."""
    graph = """g (float[1] x, int64[1] size) => (float[1] y) { wide = Expand (x, size)  y = ReduceSum (wide) }"""
    onnxsplit.split(write_model(graph), "shards", cut_at="wide")
    with RayPipeline("shards", resources=FAR, sess_options=unoptimized) as pipeline:
        for size in (20_000, 200_000):  # on both sides of the 100 kB from which Ray uses its store
            before = bytes_on_link()
            for _ in range(10):
                assert_same_results(pipeline, "model.onnx", {"x": np.ones(1, np.float32), "size": np.array([size])})
            assert (bytes_on_link() - before) / 10 < 4 * size / 2


def test_by_default_the_stages_are_spread_and_the_cache_stays_with_them():
    onnxsplit.split(SAMPLE, "shards", num_splits=2)
    whole = ort.InferenceSession(str(SAMPLE), unoptimized())
    with RayPipeline("shards", sess_options=unoptimized) as pipeline:
        addresses = {inside(pipeline, index, lambda stage: ray.util.get_node_ip_address()) for index in range(2)}
        assert addresses == {NEAR_ADDRESS, FAR_ADDRESS}
        prompt = [3, 1, 4]
        ours = generate_on_ray(pipeline, prompt, sample_cache(), 8)
        np.testing.assert_equal(ours, generate_whole(whole, prompt, sample_cache(), 8))

        feed, past = sample_feed(length=1, past=900), 901
        far_cache_bytes = sum(feed[name].nbytes for name in sample_cache()) / 2
        with pipeline.new_sequence() as sequence:
            sequence.run(None, feed)
            before = bytes_on_link()
            for count in range(1, 11):
                sequence.run(None, token_feed([5], past + count))
            assert (bytes_on_link() - before) / 10 < far_cache_bytes / 10


@pytest.mark.skipif("ONNXSPLIT_DECODER" not in os.environ, reason="set ONNXSPLIT_DECODER to a folder of GenAI's")
def test_a_real_decoder_generates_its_own_tokens():
    source = Path(os.environ["ONNXSPLIT_DECODER"])
    config = json.loads((source / "genai_config.json").read_text())["model"]["decoder"]
    model = source / config["filename"]
    whole = ort.InferenceSession(str(model))
    empty = np.zeros((1, config["num_key_value_heads"], 0, config["head_size"]), np.float32)
    cache = {value.name: empty for value in whole.get_inputs() if value.name.startswith("past")}
    prompt = [504, 3575, 282, 4649, 314]

    onnxsplit.split(model, "shards", num_splits=2)
    with RayPipeline("shards", resources=[NEAR, FAR]) as pipeline:
        before = bytes_on_link()
        tokens, _ = generate_on_ray(pipeline, prompt, cache, 64)
        print(f"{(bytes_on_link() - before) // 64} bytes on the link for a token: {tokens}")
    assert tokens == generate_whole(whole, prompt, cache, 64)[0]
    assert len(set(tokens)) > 1


def test_a_node_that_falls_silent_is_named():
    """This comes last, since the node does not come back."""
    onnxsplit.split(SAMPLE, "shards", num_splits=3)
    with ThreadPoolExecutor(1) as threads, RayPipeline("shards", resources=[NEAR, FAR, NEAR]) as pipeline:
        pipeline.run(None, sample_feed())
        run("ip", "link", "set", "near", "down")
        with pytest.raises(onnxsplit.Error, match=rf"shard 1 \(split_1.onnx\) on {FAR_ADDRESS} was lost"):
            threads.submit(pipeline.run, None, sample_feed()).result(timeout=120)
