import dataclasses

import pytest

import onnxsplit
from onnxsplit._record import read_record

TENSOR = {"name": "x", "type": "float", "shape": ["n", 4], "from": None}


def test_a_key_with_no_field_is_kept_for_to_dict():
    tensor = read_record(onnxsplit.ShardInput, TENSOR | {"later": [1]})
    assert tensor == onnxsplit.ShardInput(name="x", type="float", shape=["n", 4], from_=None)
    assert tensor.to_dict() == TENSOR | {"later": [1]}


def test_a_result_does_not_change_with_its_dict():
    tensor = read_record(onnxsplit.ShardInput, TENSOR)
    tensor.to_dict()["shape"].clear()
    assert tensor.to_dict()["shape"] == ["n", 4]
    with pytest.raises(dataclasses.FrozenInstanceError):
        tensor.name = "y"


def test_a_reports_dict_is_the_json_that_it_was_read_from():
    printed = {"ok": False, "faults": ["a file is missing"], "warnings": []}
    report = read_record(onnxsplit.CheckReport, printed)
    assert report.faults == ["a file is missing"]
    assert report.to_dict() == printed


@pytest.mark.parametrize(
    ("json", "fault"),
    [({"name": "x"}, "the key 'type' is missing"), (TENSOR | {"shape": [1.5]}, "shape: 1.5"), ([], "wrong type")],
)
def test_a_missing_key_or_a_wrong_type_is_named(json, fault):
    with pytest.raises(ValueError, match=fault):
        read_record(onnxsplit.ShardInput, json)
