"""The installed package as a whole: its command, its libraries, and its neighbours in a process."""

import importlib.metadata
import json
import sys
from pathlib import Path

import onnxruntime as ort
import pytest

import onnxsplit
from support import ROOT, command, python

PACKAGE = Path(onnxsplit.__file__).parent
IS_LINUX = sys.platform == "linux"


def test_the_command_verifies_with_the_runtime_of_the_onnxruntime_package(shards):
    report = json.loads(command("verify", "model.onnx", shards, "--json").stdout)
    assert (report["ok"], report["onnxruntime"]) == (True, ort.__version__)


def test_the_command_keeps_the_exit_codes_and_the_version():
    assert command("model.onnx", check=False).returncode == 2
    assert command("--version").stdout.startswith(f"onnxsplit {onnxsplit.__version__} ")


def test_the_users_choice_of_runtime_comes_first(shards):
    done = command("verify", "model.onnx", shards, check=False, ONNXSPLIT_ONNXRUNTIME="/absent/libonnxruntime.so")
    assert done.returncode == 1
    assert "/absent/libonnxruntime.so" in done.stderr


@pytest.mark.parametrize("call", ["Pipeline('shards')", "verify('model.onnx', 'shards')"])
def test_without_onnxruntime_split_works_and_the_rest_says_how_to_get_it(call):
    done = python(f"""if True:
        import sys
        sys.modules.update(onnxruntime=None, onnx=None, numpy=None)
        import onnxsplit
        onnxsplit.split("model.onnx", "shards", num_splits=2)
        try:
            onnxsplit.{call}
        except onnxsplit.Error as error:
            print(error)
        """)
    assert "pip install onnxruntime" in done.stdout


@pytest.mark.parametrize("order", ["onnxsplit, onnx, onnxruntime", "onnxruntime, onnx, onnxsplit"])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"] if IS_LINUX else [None])
def test_it_shares_a_process_with_onnx_and_onnxruntime(order, scope):
    python(f"""if True:
        import os, sys
        if {IS_LINUX}:
            sys.setdlopenflags(os.RTLD_NOW | getattr(os, {scope!r}))
        import {order}
        onnxsplit.split("model.onnx", "shards", num_splits=2, verify=True)
        onnx.checker.check_model("shards/split_1.onnx", full_check=True)
        onnxruntime.InferenceSession("shards/split_1.onnx")
        assert onnxsplit.check("shards").ok and not onnxsplit.check(sys.executable).ok
        """)


def test_it_has_types_and_licences():
    assert (PACKAGE / "py.typed").exists()
    folders = {
        part for file in importlib.metadata.files("onnxsplit") if "licenses" in file.parts for part in file.parts
    }
    assert {"NOTICES.md", "abseil", "cli11", "fmt", "nlohmann_json", "onnx", "protobuf", "spdlog", "zlib"} <= folders
    assert {"libstdcxx", "libcxx"} & folders


def test_the_packages_have_one_version():
    assert json.loads((ROOT / "js/package.json").read_text())["version"] == onnxsplit.__version__
