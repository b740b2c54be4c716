"""What each system does in a way of its own: paths, open files, locks and the console."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxsplit
from support import SAMPLE, assert_same_results, command, contents, sample_feed, unoptimized, write_model

IS_WINDOWS = sys.platform == "win32"
on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows does that")


def reachable(path):
    """Python itself needs this form for a long path."""
    return Path(f"\\\\?\\{Path(path).absolute()}" if IS_WINDOWS else path)


def product_of_weights(location, rows=4, columns=1024):
    """x times two weights, which lie one behind the other at the location."""
    model = onnx.load(
        write_model(f"g (float[{rows}] x) => (y) {{ a = MatMul (x, v)  b = Neg (a)  y = MatMul (w, b) }}")
    )
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [rows]))
    for index, name in enumerate("vw"):
        weight = model.graph.initializer.add(name=name, data_type=1, dims=[rows, columns], data_location="EXTERNAL")
        weight.external_data.add(key="location", value=location)
        weight.external_data.add(key="offset", value=str(index * 4 * rows * columns))
    Path("model.onnx").write_bytes(model.SerializeToString())
    return 8 * rows * columns


def locations_in(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}


@pytest.mark.parametrize("folder", ["é 模型/Ω 🙂", "/".join(["längerer Name " * 5 + "x"] * 4)], ids=["wide", "long"])
@pytest.mark.parametrize("is_absolute", [False, True])
def test_every_command_works_in_any_folder(folder, is_absolute):
    folder = Path(folder).absolute() if is_absolute else Path(folder)
    reachable(folder).mkdir(parents=True)
    model, shards = folder / "模.onnx", folder / "part ß"
    shutil.copy(SAMPLE, reachable(model))

    printed = command(
        model, "-n", "2", "-o", shards, "--json", "--weights", "external", "--prove", "--report", folder / "é.html"
    ).stdout
    assert json.loads(printed)["source"] == "模.onnx"
    assert printed.encode() == reachable(shards / "manifest.json").read_bytes()

    onnxsplit.merge(shards, folder / "整.onnx")
    assert onnxsplit.prove(model, folder / "整.onnx").ok

    # Wine cannot resolve a long path, which ONNX Runtime does to open a data file.
    weights = "embed" if "WINEPREFIX" in os.environ and len(str(folder)) > 260 else "external"
    onnxsplit.split(model, shards, assignments=shards / "manifest.json", weights=weights, verify=True)
    command("verify", model, shards, "--save-inputs", folder / "é")
    assert set(np.load(reachable(folder / "é/split_0.npz"))) > {"input_ids"}
    assert_same_results(onnxsplit.Pipeline(shards, sess_options=unoptimized()), SAMPLE, sample_feed())
    assert sorted(os.listdir(reachable(folder))) == sorted(
        ["模.onnx", "part ß", "é", "é.html", "整.onnx", "整.onnx.data"]
    )


@pytest.mark.parametrize("location", ["é 重/w.bin", pytest.param("é 重\\w.bin", marks=on_windows)])
def test_a_location_may_be_any_text_and_is_written_with_slashes(location):
    Path("é 重").mkdir()
    Path("é 重/w.bin").write_bytes(np.ones(product_of_weights(location) // 4, np.float32).tobytes())
    onnxsplit.split("model.onnx", ".", cut_at="a", weights="reference", prove=True)
    assert locations_in("split_1.onnx") == {"é 重/w.bin"}
    np.testing.assert_equal(onnxsplit.Pipeline(".").run(None, {"x": np.ones(4, np.float32)}), [np.full(4, -4096)])


@pytest.mark.parametrize(
    "location",
    [
        "..\\w.bin",
        "sub\\..\\..\\w.bin",
        ".. \\w.bin",
        "{outside}",
        "{rooted}",
        "{drive}..\\w.bin",
        "NUL",
        "sub/con.txt",
    ],
)
def test_no_location_leads_out_of_the_models_folder(location, monkeypatch):
    outside = Path("w.bin").absolute()
    Path("inner/sub").mkdir(parents=True)
    monkeypatch.chdir("inner")
    size = product_of_weights(
        location.format(outside=outside, rooted=str(outside)[len(outside.drive) :], drive=outside.drive)
    )
    outside.write_bytes(bytes(size))

    with pytest.raises(
        onnxsplit.ModelError, match="must lie in the model's folder" if IS_WINDOWS else "folder|missing"
    ):
        onnxsplit.split("model.onnx", "shards", cut_at="a")
    assert not Path("shards").exists()


def test_variants_must_differ_in_more_than_case():
    with pytest.raises(onnxsplit.UsageError, match="two variants are named"):
        onnxsplit.split("model.onnx", num_splits=2, variant={"one": {"batch_size": 1}, "ONE": {"batch_size": 2}})


@on_windows
def test_a_file_that_a_neighbour_reads_under_another_case_stays():
    Path("PART.onnx.data").write_bytes(bytes(product_of_weights("Part.Onnx.Data")))
    before = contents(".")
    with pytest.raises(onnxsplit.FileError, match="holds weights of"):
        onnxsplit.extract(SAMPLE, "part.onnx", weights="external")
    assert contents(".") == before


@on_windows
@pytest.mark.parametrize("name", ["manifest.json", "split_2.onnx"])
def test_a_file_that_is_open_elsewhere_leaves_the_earlier_result(shards, name):
    before = contents(shards)
    with open(shards / name), pytest.raises(onnxsplit.FileError, match=f"{name}.*close any program that has it open"):
        onnxsplit.split("model.onnx", shards, num_splits=2)
    assert contents(shards) == before


def test_files_that_are_read_only_are_replaced(shards):
    for _ in range(2):
        for file in shards.iterdir():
            file.chmod(0o444)
        onnxsplit.split("model.onnx", shards, num_splits=1)
        assert sorted(contents(shards)) == ["manifest.json", "split_0.onnx"]


def test_a_second_run_is_refused_while_one_is_writing():
    seen = []

    def second_run(*_):
        seen.append(seen or command("model.onnx", "-n", "3", "-o", "shards", check=False))

    onnxsplit.split("model.onnx", "shards", num_splits=2, progress=second_run)
    assert seen[0].returncode == 1
    assert "another run is writing" in seen[0].stderr
    assert sorted(contents("shards")) == ["manifest.json", "split_0.onnx", "split_1.onnx"]


def test_a_run_that_was_killed_holds_no_lock_and_is_cleared(shards):
    before = contents(shards)
    code = (
        "import onnxsplit, os; onnxsplit.split('model.onnx', 'shards', num_splits=2, progress=lambda *_: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", code], stdin=subprocess.DEVNULL).returncode == 9
    assert (shards / ".onnxsplit-staging").exists()
    onnxsplit.split(SAMPLE, shards, num_splits=4)
    assert contents(shards) == before


def test_a_plan_from_powershell_is_refused_with_the_way_out():
    plan = command("model.onnx", "-n", "2", "--dry-run", "--json").stdout
    Path("plan.json").write_text(plan, encoding="utf-16")
    assert "Out-File -Encoding utf8" in command("model.onnx", "--assignments", "plan.json", check=False).stderr
    Path("plan.json").write_text(plan, encoding="utf-8-sig", newline="\r\n")
    assert len(onnxsplit.split("model.onnx", assignments="plan.json").shards) == 2


def test_a_weight_past_4_gib_of_its_file_is_read():
    values = np.arange(product_of_weights("w.bin") // 4, dtype=np.float32)
    model, start = onnx.load("model.onnx", load_external_data=False), 5 << 30
    for weight in model.graph.initializer:
        weight.external_data[1].value = str(start + int(weight.external_data[1].value))
    Path("model.onnx").write_bytes(model.SerializeToString())
    with open("w.bin", "wb") as file:
        file.seek(start)
        file.write(values.tobytes())

    onnxsplit.split("model.onnx", "shards", cut_at="a", weights="embed")
    os.remove("w.bin")
    (weight,) = onnx.load("shards/split_1.onnx").graph.initializer
    assert weight.raw_data == values[values.size // 2 :].tobytes()
