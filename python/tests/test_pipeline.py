import json
import re
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import onnxsplit
from onnxsplit import Pipeline
from support import BRANCHES, ROOT, SAMPLE, assert_same_results, command, sample_feed, unoptimized, write_model

CHAIN = "g (float[n] x) => (float[n] y) { a = Neg (x)  b = Abs (a)  c = Sqrt (b)  y = Exp (c) }"
X = np.array([1, -2, 3], np.float32)


class Spy:
    """Watches the real sessions."""

    def __init__(self):
        self.opened, self.ran, self.providers = [], [], []
        self.most_open = 0
        self.before_run = lambda feed: None
        self.given = {}


@pytest.fixture
def spy(monkeypatch):
    seen, alive = Spy(), weakref.WeakSet()

    class Session(ort.InferenceSession):
        def __init__(self, path, options, providers=None):
            self.index = int(Path(path).stem.removeprefix("split_"))
            alive.add(self)
            seen.most_open = max(seen.most_open, len(alive))
            seen.opened.append(self.index)
            seen.providers.append(providers)
            super().__init__(path, options, providers)

        def run(self, names, feed, options=None):
            seen.before_run(feed)
            seen.ran.append(self.index)
            results = super().run(names, feed, options)
            seen.given.update(zip(names, map(weakref.ref, results), strict=True))
            return results

    monkeypatch.setattr(ort, "InferenceSession", Session)
    return seen


def pipeline_of(graph, **keywords):
    onnxsplit.split(write_model(graph), "shards", **keywords)
    return Pipeline("shards", sess_options=unoptimized())


def edit_manifest(folder, edit):
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    edit(manifest)
    Path(folder, "manifest.json").write_text(json.dumps(manifest))


def described(values):
    return [(value.name, value.type, value.shape) for value in values]


@pytest.mark.parametrize("resident", [None, 1, 2, 9])
def test_it_gives_the_models_results(shards, resident):
    pipeline = Pipeline(shards, resident=resident, sess_options=unoptimized())
    assert_same_results(pipeline, SAMPLE, sample_feed(length=3, past=0))
    assert_same_results(pipeline, SAMPLE, sample_feed(length=1, past=3))


@pytest.mark.parametrize("resident", [None, 1])
def test_it_stands_in_for_a_session(shards, resident):
    whole = ort.InferenceSession(str(SAMPLE), unoptimized())
    pipeline = Pipeline(shards, resident=resident, sess_options=unoptimized())

    assert described(pipeline.get_inputs()) == described(whole.get_inputs())
    assert described(pipeline.get_outputs()) == described(whole.get_outputs())
    np.testing.assert_equal(pipeline.run(None, sample_feed(), ort.RunOptions()), whole.run(None, sample_feed()))
    assert pipeline.get_providers() == whole.get_providers()
    assert pipeline.get_modelmeta().producer_name == whole.get_modelmeta().producer_name


def test_it_runs_the_shards_of_the_first_release():
    stored = ROOT / "tests/formats/v1"
    inputs = ort.InferenceSession(str(stored / "model.onnx")).get_inputs()
    feed = {
        value.name: np.ones(
            [size if isinstance(size, int) else 2 for size in value.shape],
            bool if value.type == "tensor(bool)" else np.float32,
        )
        for value in inputs
    }
    assert_same_results(Pipeline(stored / "splits", sess_options=unoptimized()), stored / "model.onnx", feed)


def test_sessions_are_opened_once_and_only_the_needed_shards_run(shards, spy):
    pipeline = Pipeline(shards)
    early = {name: value for name, value in sample_feed().items() if ".7." not in name}
    pipeline.run(["present.2.key"], early)
    pipeline.run(["present.0.key"], early)
    assert (spy.opened, spy.ran) == ([0, 1, 2, 3], [0, 1, 0])


def test_a_tensor_is_passed_on_as_it_is_and_freed_after_its_last_reader(spy):
    held = []

    def look(feed):
        held.append([name for name, array in spy.given.items() if array() is not None])
        assert all(array is spy.given.get(name, lambda: X)() for name, array in feed.items())

    spy.before_run = look
    pipeline_of(CHAIN, cut_at=["a", "b", "c"]).run(None, {"x": X})
    assert held == [[], ["a"], ["b"], ["c"]]


@pytest.mark.parametrize(("resident", "reloaded"), [(1, 4), (3, 2)])
def test_resident_bounds_the_open_shards_and_keeps_what_it_can(shards, spy, resident, reloaded):
    pipeline = Pipeline(shards, resident=resident)
    pipeline.run(None, sample_feed())
    pipeline.run(None, sample_feed())
    assert (spy.most_open, len(spy.opened)) == (resident, 4 + reloaded)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux pages")
def test_resident_keeps_the_sessions_whose_weights_are_mapped_and_gives_their_pages_back(spy):
    model = onnx.load(write_model("g (float[1, 512] x) => (float[1, 512] y) { a = MatMul (x, v)  y = MatMul (a, w) }"))
    for name, factor in ("v", 2), ("w", 3):
        model.graph.initializer.append(onnx.numpy_helper.from_array(factor * np.eye(512, dtype=np.float32), name))
    onnx.save(model, "model.onnx")
    onnxsplit.split("model.onnx", "paged", cut_at="a", weights="external")

    pipeline, x = Pipeline("paged", resident=1), np.ones((1, 512), np.float32)
    for _ in range(2):
        np.testing.assert_equal(pipeline.run(None, {"x": x}), [6 * x])
    assert spy.opened == [0, 1]

    maps = Path("/proc/self/smaps").read_text()
    in_memory = re.findall(rf"{Path.cwd()}/paged/split_(\d).onnx.data\n(?:.*\n)*?Rss: +(\d+)", maps)
    assert {shard for shard, kilobytes in in_memory if int(kilobytes)} == {"1"}


@pytest.mark.parametrize("line", (ROOT / "tests/models/runner_folders.txt").read_text().splitlines())
def test_each_folder_of_the_runners_gives_the_models_results(line):
    command("model.onnx", "-o", *line.split())
    pipeline = Pipeline(line.split()[0], sess_options=unoptimized())
    for length in 3, 1:
        assert_same_results(pipeline, SAMPLE, sample_feed(length))


@pytest.mark.parametrize("resident", [None, 1])
def test_threads_can_share_it(shards, resident):
    pipeline = Pipeline(shards, resident=resident)
    feeds = [sample_feed(length) for length in range(1, 5)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda feed: pipeline.run(None, feed), feeds))
    np.testing.assert_equal(results, [pipeline.run(None, feed) for feed in feeds])


def test_providers_are_for_all_shards_or_for_each(shards, spy):
    plain, tuned = ["CPUExecutionProvider"], [("CPUExecutionProvider", {"use_arena": "0"})]
    Pipeline(shards, providers=tuned)
    Pipeline(shards, providers=[plain, tuned, plain, plain])
    assert spy.providers == [tuned] * 4 + [plain, tuned, plain, plain]

    for wrong in ([plain, plain], "CPUExecutionProvider", [plain, plain, plain, "CPUExecutionProvider"]):
        with pytest.raises(onnxsplit.UsageError, match="providers must be"):
            Pipeline(shards, providers=wrong)


def test_threads_stop_spinning_after_a_shard_unless_the_caller_says_otherwise(shards):
    key, plain, spinning = "session.force_spinning_stop", ort.SessionOptions(), ort.SessionOptions()
    spinning.add_session_config_entry(key, "0")
    Pipeline(shards, sess_options=plain)
    Pipeline(shards, sess_options=spinning)
    assert (plain.get_session_config_entry(key), spinning.get_session_config_entry(key)) == ("1", "0")


@pytest.mark.parametrize("workload", [None, {"batch_size": 1}])
def test_the_memory_pattern_is_off_for_a_plan_with_a_workload(workload):
    onnxsplit.split(SAMPLE, "planned", num_splits=2, workload=workload)
    options = ort.SessionOptions()
    Pipeline("planned", sess_options=options)
    assert options.enable_mem_pattern == (workload is None)


@pytest.mark.parametrize(
    "middle",
    [
        "a = Cast <to = 16> (x)  y = Cast <to = 1> (a)",  # bfloat16
        "a = Cast <to = 17> (x)  y = Cast <to = 1> (a)",  # float8
        "a = Cast <to = 8> (x)  y = Cast <to = 1> (a)",  # string
        "a = SequenceConstruct (x, x)  y = ConcatFromSequence <axis = 0> (a)",
        "a = Optional (x)  y = OptionalGetElement (a)",
    ],
)
def test_what_is_no_numpy_array_crosses_a_cut(middle):
    pipeline = pipeline_of(f"g (float[n] x) => (float[m] y, float[n] z) {{ z = Neg (x)  {middle} }}", cut_at="a")
    assert_same_results(pipeline, "model.onnx", {"x": X})


def test_an_input_with_a_default_may_be_fed_or_not():
    graph = (
        "g (float[3] x, float[3] gain) => (float[3] y) <float[3] gain = {2, 2, 2}> { a = Neg (x)  y = Mul (a, gain) }"
    )
    pipeline = pipeline_of(graph, cut_at="a")
    assert [value.name for value in Pipeline("shards", resident=1).get_inputs()] == ["x"]
    assert [value.name for value in pipeline.get_overridable_initializers()] == ["gain"]
    assert_same_results(pipeline, "model.onnx", {"x": X})
    assert_same_results(pipeline, "model.onnx", {"x": X, "gain": X})


def test_an_input_that_no_shard_reads_may_be_fed_or_not():
    pipeline = pipeline_of(CHAIN.replace("float[n] x", "int64[1] idle, float[n] x"), cut_at="a")
    assert described(pipeline.get_inputs()) == described(ort.InferenceSession("model.onnx").get_inputs())
    assert_same_results(pipeline, "model.onnx", {"x": X, "idle": np.array([1], np.int64)})
    assert len(pipeline.run(None, {"x": X})) == 1


def test_an_input_that_no_shard_reads_keeps_its_default():
    graph = "g (int64 steps, float[n] x) => (float[n] y) <int64 steps = {7}> { a = Neg (x)  y = Abs (a) }"
    pipeline, whole = pipeline_of(graph, cut_at="a"), ort.InferenceSession("model.onnx")
    assert described(pipeline.get_inputs()) == described(whole.get_inputs())
    assert described(pipeline.get_overridable_initializers()) == described(whole.get_overridable_initializers())
    assert_same_results(pipeline, "model.onnx", {"x": X})
    assert_same_results(pipeline, "model.onnx", {"x": X, "steps": np.array(1, np.int64)})


def test_a_fixed_input_may_be_fed_but_only_its_own_value():
    pipeline = pipeline_of(BRANCHES, num_splits=2, fix_input={"doubles": True})
    assert_same_results(pipeline, "model.onnx", {"x": X, "doubles": np.array([True])})
    assert len(pipeline.run(None, {"x": X})) == 1
    with pytest.raises(onnxsplit.UsageError, match="made for 'doubles' = true"):
        pipeline.run(None, {"x": X, "doubles": np.array([False])})


def test_a_variant_is_chosen_by_its_name():
    onnxsplit.split(write_model(CHAIN), "long", cut_at="b", variant={"long": {"n": 3}, "short": {"n": 1}})

    assert Pipeline("long").get_inputs()[0].shape == [3]
    assert_same_results(Pipeline("long", variant="short"), "model.onnx", {"x": X[:1]})
    with pytest.raises(onnxsplit.UsageError, match="no variant 'shrot'; choose one of 'long', 'short'"):
        Pipeline("long", variant="shrot")


def test_each_variant_runs_its_own_branch():
    variant = {"twice": {"doubles": True}, "minus": {"doubles": False, "n": 3}}
    manifest = onnxsplit.split(write_model(BRANCHES), "shards", num_splits=1, variant=variant, prove=True, verify=True)
    assert manifest.variants["minus"].shards[0].file == "split_0.minus.onnx"
    assert [run.variant for run in onnxsplit.verify("model.onnx", "shards").runs] == list(variant)

    for name, fixed in variant.items():
        feed = {"x": X, "doubles": np.array([fixed["doubles"]])}
        assert_same_results(Pipeline("shards", variant=name), "model.onnx", feed)
    with pytest.raises(onnxsplit.UsageError, match="variant must be a dict from names to dicts"):
        onnxsplit.split("model.onnx", "shards", num_splits=1, variant="twice:doubles=true")


LAST_KEY = "past_key_values.7.key"


@pytest.mark.parametrize("resident", [None, 1])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({LAST_KEY: None}, rf"'{LAST_KEY}' is missing, and shard 3 \(split_3.onnx\)"),
        ({LAST_KEY: None, "past_key_value.7.key": X}, rf"no input 'past_key_value.7.key'.*'{LAST_KEY}'.*shard 3"),
        ({LAST_KEY: X}, rf"shard 3 .* takes '{LAST_KEY}' as float32\[batch_size, 4, .* fed float32\[3\]"),
        ({LAST_KEY: np.ones((1, 5, 2, 8), np.float32)}, rf"shard 3 .*'{LAST_KEY}'.* fed float32\[1, 5, 2, 8\]"),
        ({LAST_KEY: np.ones((1, 4, 2, 8))}, rf"shard 3 .*'{LAST_KEY}'.* fed float64"),
        ({LAST_KEY: np.ones((2, 4, 2, 8), np.float32)}, rf"shard 3 .*batch_size is .*2 in '{LAST_KEY}'"),
        ({"attention_mask": np.ones((1, 9), np.int64)}, r"shard 0 .*'attention_mask'.*\[1, 9\]"),
    ],
)
def test_a_wrong_input_is_named_with_its_shard(shards, resident, changes, message):
    feed = {name: value for name, value in (sample_feed() | changes).items() if value is not None}
    with pytest.raises(onnxsplit.Error, match=message):
        Pipeline(shards, resident=resident).run(None, feed)


def test_wrong_arguments_are_refused(shards):
    with pytest.raises(onnxsplit.UsageError, match=r"no shard gives 'logit' \(did you mean 'logits'"):
        Pipeline(shards).run(["logit"], sample_feed())
    with pytest.raises(onnxsplit.UsageError, match="must be a list"):
        Pipeline(shards).run("logits", sample_feed())
    with pytest.raises(onnxsplit.UsageError, match="resident must be"):
        Pipeline(shards, resident=0)
    with pytest.raises(onnxsplit.UsageError, match="split without any"):
        Pipeline(shards, variant="decode")


@pytest.mark.parametrize("resident", [None, 1])
@pytest.mark.parametrize(
    ("name", "damage", "kind", "message"),
    [
        ("manifest.json", Path.unlink, onnxsplit.FileError, "manifest.json"),
        ("manifest.json", lambda path: path.write_text("{"), onnxsplit.ModelError, "not a valid manifest"),
        ("manifest.json", lambda path: path.write_text("[]"), onnxsplit.ModelError, "not a valid manifest"),
        ("split_2.onnx", Path.unlink, onnxsplit.FileError, r"shard 2 \(split_2.onnx\) is missing"),
        ("split_2.onnx", lambda path: path.write_text("junk"), onnxsplit.ModelError, "cannot open shard 2"),
        ("split_2.onnx.data", Path.unlink, onnxsplit.FileError, "shard 2 .* needs split_2.onnx.data"),
        ("split_2.onnx.data", lambda path: path.write_text("x"), onnxsplit.ModelError, "cannot open shard 2"),
        (
            "split_2.onnx",
            lambda path: path.write_bytes(path.with_name("split_1.onnx").read_bytes()),
            onnxsplit.ModelError,
            "shard 2 .* is not what the manifest says",
        ),
    ],
)
def test_a_damaged_file_is_named(resident, name, damage, kind, message):
    onnxsplit.split(SAMPLE, "shards", num_splits=4, weights="external")
    damage(Path("shards", name))
    with pytest.raises(kind, match=message):
        Pipeline("shards", resident=resident).run(None, sample_feed())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(format_version=2), "newer than this onnxsplit"),
        (lambda manifest: manifest["shards"].clear(), "lists no shards"),
        (lambda manifest: manifest["shards"].pop(1), r"\(split_2.onnx\) takes .* from shard 1, which does not give it"),
        (lambda manifest: manifest["shards"].pop(), "no shard gives the model's output 'logits'"),
        (lambda manifest: manifest["shards"][1].pop("inputs"), "the key 'inputs' is missing"),
        (lambda manifest: manifest["shards"][1].update(file="../model.onnx"), "not the name of a file in the folder"),
    ],
)
def test_a_damaged_manifest_is_refused(shards, edit, message):
    edit_manifest(shards, edit)
    with pytest.raises(onnxsplit.ModelError, match=message):
        Pipeline(shards)
