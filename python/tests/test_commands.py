import dataclasses
import enum
import inspect
import json
import re
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import onnxsplit
from onnxsplit._record import Record
from support import BRANCHES, change_a_weight, command, contents, keyword_for, sample_feed, write_model

# Results are returned, and logs go to `logging`.
FLAGS_WITH_NO_KEYWORD = {"--json", "--quiet", "--verbose", "--help"}
COMMANDS = re.findall(r"^\.SS onnxsplit (\w+)", command("--print-manual").stdout, re.M)


def test_the_help_lists_the_commands():
    assert {"split", "inspect", "shapes", "check", "verify"} <= set(COMMANDS)
    assert set(COMMANDS) <= set(re.findall(r"\w+", command("--help").stdout))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_a_function_and_each_flag_a_keyword(name):
    spellings = re.findall(r"^  (?:-[\w-]+, )*--[\w-]+", command(name, "--help").stdout, re.M)
    flags = set(re.findall(r"--[\w-]+", " ".join(spellings)))
    assert name in onnxsplit.__all__
    function = getattr(onnxsplit, name)
    keywords = set(inspect.signature(function).parameters)

    assert flags >= FLAGS_WITH_NO_KEYWORD
    assert {keyword_for(flag) for flag in flags - FLAGS_WITH_NO_KEYWORD} - keywords == set()
    assert {keyword for keyword in keywords if f" {keyword}: " not in function.__doc__} == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_keyword_is_read_and_a_wrong_value_is_refused_by_its_name(name, shards):
    function = getattr(onnxsplit, name)
    parameters = inspect.signature(function).parameters
    required = {keyword: "model.onnx" for keyword, given in parameters.items() if given.default is given.empty}
    for keyword in parameters:
        with pytest.raises(onnxsplit.UsageError, match=keyword):
            function(**required | {keyword: object()})


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"num_splits": np.int64(3), "jobs": 1}, "-n 3 -j 1"),
        ({"max_size": "150 kB"}, "--max-size 150kB"),
        ({"max_size": 150_000}, "--max-size 150kB"),
        ({"assignments": {"layers.0": 0, "layers.1": 1}}, "--assignments layers.0=0;layers.1=1"),
        ({"assignments": "layers.0=0;layers.1=1"}, "--assignments layers.0=0;layers.1=1"),
        ({"cut_at": "/layers.2/Add_1_output_0"}, "--cut-at /layers.2/Add_1_output_0"),
        (
            {"cut_at": ["/layers.2/Add_1_output_0", "/layers.4/Add_1_output_0"]},
            "--cut-at /layers.2/Add_1_output_0 --cut-at /layers.4/Add_1_output_0",
        ),
        ({"cut_at": [["layers.1", "present.2.key"]], "prove": True}, "--cut-at layers.1,present.2.key --prove"),
        ({"num_splits": 3, "balance": "bytes", "block": "layers"}, "-n 3 --balance bytes --block layers"),
        ({"num_splits": 2, "separate_embeddings": True}, "-n 2 --separate-embeddings"),
        (
            {"num_splits": 2, "weights": "shared", "max_tensor_size": "8kB", "max_file_size": 100_000},
            "-n 2 --weights shared --max-tensor-size 8kB --max-file-size 100kB",
        ),
        (
            {"devices": ["8MB@3", 2_000_000], "workload": {"sequence_length": 16}, "recompute": True},
            "--devices 8MB@3,2MB --workload sequence_length=16 --recompute",
        ),
        ({"devices": "2MB, 2MB"}, "--devices 2MB,2MB"),
        ({"num_splits": 3, "balance": "flops"}, "-n 3 --balance flops"),
        ({"num_splits": 2, "separate_head": True}, "-n 2 --separate-head"),
        (
            {"num_splits": 2, "dim": {"batch_size": 1}, "weights": "external"},
            "-n 2 --dim batch_size=1 --weights external",
        ),
    ],
)
def test_split_gives_what_the_command_gives(keywords, flags):
    manifest = onnxsplit.split(Path("model.onnx"), Path("ours"), **keywords)
    printed = command("model.onnx", "-o", "theirs", "--json", *flags.split()).stdout

    assert manifest.to_dict() == json.loads(printed)
    assert contents("ours") == contents("theirs")


def keys_with_no_field(value):
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return set().union(*map(keys_with_no_field, items))
    if not isinstance(value, Record):
        return set()
    fields = {field.name.removesuffix("_"): getattr(value, field.name) for field in dataclasses.fields(value)}
    return (value.to_dict().keys() - fields.keys()) | keys_with_no_field(fields)


@pytest.mark.parametrize(
    "words",
    ["inspect model.onnx", "shapes model.onnx", "check shards", "verify model.onnx shards", "prove model.onnx shards"],
)
def test_a_result_is_what_json_prints_with_a_field_for_each_key(words, shards):
    name, *paths = words.split()
    result = getattr(onnxsplit, name)(*paths)

    def untimed(text):
        return json.loads(re.sub(r'"seconds": [^,}]+', '"seconds": 0', text))

    assert untimed(json.dumps(result.to_dict())) == untimed(command(name, *paths, "--json").stdout)
    assert keys_with_no_field(result) == set()


def test_a_manifest_is_typed_and_gives_its_shards_again():
    manifest = onnxsplit.split("model.onnx", num_splits=2)
    hidden = next(tensor for tensor in manifest.shards[1].inputs if tensor.name == "/layers.3/Add_1_output_0")
    assert (hidden.type, hidden.shape, hidden.from_) == ("float", ["batch_size", "sequence_length", 32], 0)
    assert keys_with_no_field(manifest) == set()

    for plan in (manifest, manifest.to_dict(), Path("model_splits/manifest.json")):
        onnxsplit.split("model.onnx", "again", assignments=plan)
        assert contents("again")["split_1.onnx"] == contents("model_splits")["split_1.onnx"]


def test_extract_gives_what_the_command_gives():
    renames = {"present.2.key": "key"}
    part = onnxsplit.extract("model.onnx", "ours/part.onnx", from_="layers.2", to=["layers.2"], rename=renames)
    flags = "--from layers.2 --to layers.2 --rename present.2.key=key -o theirs/part.onnx --json"

    assert part.to_dict() == json.loads(command("extract", "model.onnx", *flags.split()).stdout)
    assert contents("ours") == contents("theirs")
    assert "key" in [tensor.name for tensor in part.outputs]
    assert keys_with_no_field(part) == set()


def test_merge_takes_a_folder_or_files(shards):
    merged = onnxsplit.merge(shards, "whole.onnx", weights="external")
    assert (merged.data_files, merged.outputs[0].name) == (["whole.onnx.data"], "logits")
    assert onnxsplit.prove("model.onnx", "whole.onnx").ok
    assert onnxsplit.merge(sorted(shards.glob("*.onnx")), "again.onnx").nodes == merged.nodes


def test_merge_connects_an_output_to_one_input_or_several():
    first = write_model("g (float[n] x) => (float[n] h) { h = Neg (x) }", "first.onnx")
    second = write_model("g (float[n] p, float[n] q) => (float[n] y) { y = Add (p, q) }", "second.onnx")
    for connect, inputs in ({"h": "p"}, ["x", "q"]), ({"h": ["p", "q"]}, ["x"]):
        merged = onnxsplit.merge([first, second], "merged.onnx", connect=connect)
        assert [tensor.name for tensor in merged.inputs] == inputs
    with pytest.raises(onnxsplit.UsageError, match="connect must be a dict"):
        onnxsplit.merge([first, second], "merged.onnx", connect={"h": 1})


def test_a_dry_run_writes_only_the_report():
    assert len(onnxsplit.split("model.onnx", num_splits=2, dry_run=True, report="plan.html").shards) == 2
    assert sorted(path.name for path in Path().iterdir()) == ["model.onnx", "plan.html"]


@pytest.mark.parametrize("value", [True, np.True_, "true"])
def test_an_input_is_fixed_by_a_python_value(value):
    manifest = onnxsplit.split(write_model(BRANCHES), num_splits=2, fix_input={"doubles": value})
    assert manifest.settings["fix_input"] == {"doubles": "true"}


@pytest.mark.parametrize("value", [[3, 2], (3, 2), np.array([3, 2]), "[3,2]"])
def test_a_list_and_the_defaults_are_fixed(value):
    model = write_model("""g (float[6] x, int64[2] shape, float scale) => (float[p, q] y) <float scale = {2}> {
        r = Reshape (x, shape)  y = Mul (r, scale) }""")
    (shard,) = onnxsplit.split(model, "out", num_splits=1, fix_input={"shape": value}, fix_defaults=True).shards
    assert [tensor.name for tensor in shard.inputs] == ["x"]
    assert onnxsplit.Pipeline("out").run(None, {"x": np.ones(6, np.float32)})[0].tolist() == [[2, 2]] * 3


@pytest.mark.parametrize(
    "ops", [{"supported_ops": ["MatMul", "relu"]}, {"supported_ops": Path("ops.txt")}, {"unsupported_ops": "Erf"}]
)
def test_a_list_of_ops_is_a_list_a_file_or_a_text(ops):
    Path("ops.txt").write_text("MatMul\nRelu\n")
    model = write_model("g (float[2, 2] x) => (float[2, 2] y) { a = MatMul (x, x)  r = Relu (a)  y = Erf (r) }")
    shards = onnxsplit.split(model, **ops).shards
    assert [(shard.on_device, shard.ops) for shard in shards] == [(True, {"MatMul": 1, "Relu": 1}), (False, {"Erf": 1})]


def test_workloads_have_names_and_devices_a_link():
    workload = {
        "batch_size": 2,
        "token": {"sequence_length": 1, "past_sequence_length": 9},
        "prompt": {"sequence_length": 8},
    }
    manifest = onnxsplit.split(
        "model.onnx", devices="1GB@1TFLOPS,1GB@2TFLOPS", link="1Gbit", workload=workload, verify=True
    )
    assert list(manifest.workloads) == ["token", "prompt"]
    assert manifest.workload == {"batch_size": 2, "sequence_length": 1, "past_sequence_length": 9}
    assert manifest.limits["link"] == 125e6
    assert manifest.shards[1].seconds > manifest.shards[1].flops / 2e12

    with pytest.raises(onnxsplit.PlanError, match="shard 1 needs .* plan again without assignments"):
        onnxsplit.split("model.onnx", assignments=manifest, devices="1GB,1kB")
    with pytest.raises(onnxsplit.UsageError, match="workload must be a dict"):
        onnxsplit.split("model.onnx", num_splits=2, workload={"token": {"sequence_length": -1}})


def test_shapes_takes_sizes_and_writes_a_model():
    report = onnxsplit.shapes("model.onnx", "shaped.onnx", dim={"batch_size": 2})
    assert next(tensor for tensor in report.tensors if tensor.name == "logits").shape[:2] == [2, "sequence_length"]
    assert onnxsplit.check("shaped.onnx").ok


def test_split_verifies_on_the_given_inputs():
    np.savez("feed.npz", **sample_feed())
    onnxsplit.split("model.onnx", num_splits=2, verify=True, inputs=Path("feed.npz"), save_inputs="fed")
    np.testing.assert_equal(np.load("fed/split_0.npz")["input_ids"], sample_feed()["input_ids"])


def test_split_raises_if_verifying_finds_a_fault():
    nan = write_model("g (float[2] x) => (float[2] y) { zero = Sub (x, x)  y = Div (zero, zero) }")
    with pytest.raises(onnxsplit.Error, match="fail to verify.*give other inputs with inputs"):
        onnxsplit.split(nan, num_splits=2, verify=True)


def test_a_fault_is_a_report_that_is_false(shards):
    change_a_weight(shards / "split_2.onnx")
    report = onnxsplit.verify("model.onnx", shards)
    assert (report.ok, bool(report), report.runs[0].first_wrong_shard) == (False, False, 2)

    proof = onnxsplit.prove("model.onnx", shards)
    assert (bool(proof), proof.verdict, Path(proof.file).name) == (False, "different", "split_2.onnx")
    assert onnxsplit.verify("model.onnx", shards, atol=1e6, rtol=1, workload={"batch_size": 2}).ok

    (shards / "split_1.onnx").unlink()
    assert not onnxsplit.check(shards)
    assert "split_1.onnx" in onnxsplit.check(shards).faults[0]


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({}, onnxsplit.UsageError, "num_splits=N, max_size=SIZE"),
        ({"num_splits": 2, "max_size": "1GB"}, onnxsplit.UsageError, "only one of num_splits, max_size"),
        ({"num_splits": -1}, onnxsplit.UsageError, "num_splits must be a positive whole number, not -1"),
        ({"num_splits": 2.5}, onnxsplit.UsageError, "num_splits must be"),
        ({"max_size": "big"}, onnxsplit.UsageError, "max_size must be a size such as '2GB'.*not 'big'"),
        ({"num_splits": 2, "dim": {"batch_size": -1}}, onnxsplit.UsageError, "dim must be"),
        ({"num_splits": 2, "weights": "inline"}, onnxsplit.UsageError, "weights must be one of 'auto', "),
        ({"num_splits": 2, "dry_run": True, "verify": True}, onnxsplit.UsageError, "drop verify or dry_run"),
        ({"num_splits": 2, "inputs": "feed.npz"}, onnxsplit.UsageError, "add verify=True"),
        ({"max_size": 10}, onnxsplit.PlanError, r"max_size=\d+"),
        ({"cut_at": "x --max-size 1"}, onnxsplit.PlanError, "'x --max-size 1'"),
        ({"num_splits": 2, "model": "absent.onnx"}, onnxsplit.FileError, "absent.onnx"),
        ({"num_splits": 2, "model": __file__}, onnxsplit.ModelError, "test_commands.py"),
    ],
)
def test_an_error_has_its_class_and_names_keywords(keywords, kind, message):
    with pytest.raises(kind, match=message) as caught:
        onnxsplit.split(**{"model": "model.onnx"} | keywords)
    assert isinstance(caught.value, onnxsplit.Error)


def test_an_argument_may_be_anything_that_stands_for_its_value():
    Name, Count = enum.Enum("Name", {"LAYERS": "layers"}, type=str), enum.IntEnum("Count", {"TWO": 2})
    manifest = onnxsplit.split(b"model.onnx", "shards", num_splits=Count.TWO, block=(Name.LAYERS,), jobs=np.int8(1))
    assert len(manifest.shards) == 2
    assert onnxsplit.verify("model.onnx", "shards", rtol=Fraction(1, 4)).rtol == 0.25


@pytest.mark.skipif(sys.platform != "linux", reason="other systems name files in Unicode")
def test_a_path_need_not_be_utf8():
    odd = Path("caf\udce9 x")
    assert len(onnxsplit.split("model.onnx", odd, num_splits=2).shards) == 2
    with pytest.raises(onnxsplit.FileError, match=r"caf\\xe9"):
        onnxsplit.inspect(odd / "absent.onnx")


def test_inspect_lists_the_cuts_that_the_command_lists():
    inspection = onnxsplit.inspect("model.onnx", cuts=True, workload={"sequence_length": 16})
    printed = command("inspect", "model.onnx", "--cuts", "--workload", "sequence_length=16", "--json").stdout

    assert inspection.to_dict() == json.loads(printed)
    assert 0 < inspection.cuts[-1].flops <= inspection.flops
