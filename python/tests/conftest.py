"""These tests run against the installed package: `make pytest`."""

import os
import shutil

import pytest

import onnxsplit
from support import SAMPLE

os.environ.update(ORT_DISABLE_TELEMETRY="1", OLIVE_DISABLE_TELEMETRY="1", CI="1")

# These start Ray, which `.ci/run ray` installs and gives a network of its own.
collect_ignore_glob = [] if os.environ.get("ONNXSPLIT_ISOLATED") else ["test_ray*.py"]


@pytest.fixture(autouse=True)
def in_a_folder_with_the_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "model.onnx")


@pytest.fixture
def shards(tmp_path):
    """The sample in four shards."""
    onnxsplit.split(SAMPLE, tmp_path / "shards", num_splits=4)
    return tmp_path / "shards"
