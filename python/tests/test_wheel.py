"""The installed package as a whole: its command, its libraries, and its neighbours in a process."""

import importlib.metadata
import json
import os
import re
from pathlib import Path

import onnxruntime as ort
import pytest

import onnxsplit
from support import command, python, run

PACKAGE = Path(onnxsplit.__file__).parent
NATIVE = [*PACKAGE.glob("_core*.so"), *(PACKAGE / "_native").iterdir()]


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
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_it_shares_a_process_with_onnx_and_onnxruntime(order, scope):
    python(f"""if True:
        import os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.{scope})
        import {order}
        onnxsplit.split("model.onnx", "shards", num_splits=2, verify=True)
        onnx.checker.check_model("shards/split_1.onnx", full_check=True)
        onnxruntime.InferenceSession("shards/split_1.onnx")
        assert onnxsplit.check("shards").ok and not onnxsplit.check(sys.executable).ok
        """)


def test_it_needs_nothing_of_the_system_but_glibc_and_libgcc():
    listing = run("ldd", "-r", PACKAGE / "_native/onnxsplit")
    assert "undefined symbol" not in listing.stdout + listing.stderr

    for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", *NATIVE).stdout):
        is_ours = Path(os.path.normpath(path)).is_relative_to(PACKAGE)
        assert is_ours or re.match(r"lib(c|m|dl|rt|pthread|gcc_s)\.so", name), path
    assert not [path for path in NATIVE if "onnxruntime" in path.name]


def test_it_has_types_and_licences():
    assert (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "_core.pyi").exists()
    folders = {
        part for file in importlib.metadata.files("onnxsplit") if "licenses" in file.parts for part in file.parts
    }
    assert {"NOTICES.md", "libonnx", "libprotobuf", "libstdcxx", "nanobind"} <= folders
