import inspect
import re

import onnx
import pytest

import onnxsplit
from support import ROOT, keyword_for

SAMPLE = ROOT / "tests/models/tiny_decoder.onnx"


def message_of(function, *arguments, **keywords):
    with pytest.raises(onnxsplit.Error) as caught:
        function(*arguments, **keywords)
    return str(caught.value)


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"max_size": 100}, r"limit that works is max_size=\d+$"),
        ({}, "say where to cut: num_splits=N, max_size=SIZE, "),
        ({"num_splits": 2, "max_size": 100}, "give only one of num_splits, max_size, devices, assignments and cut_at"),
        (
            {"num_splits": 2, "weights": "reference"},
            'with weights="reference" the output folder .*; use output=".*/models"',
        ),
        ({"assignments": "{"}, re.escape("make one with `onnxsplit.split(dry_run=True)`")),
    ],
)
def test_errors_name_keywords(tmp_path, keywords, expected):
    assert re.search(expected, message_of(onnxsplit.split, SAMPLE, tmp_path, **keywords))


def test_a_value_for_a_name_is_a_dict(tmp_path):
    branch = "{0} () => (float[2] {0}4) {{ {0}1 = Neg (x)  {0}2 = Abs ({0}1)  {0}3 = Sin ({0}2)  {0}4 = Cos ({0}3) }}"
    text = f"""<ir_version: 10, opset_import: ["" : 21]> g (float[2] x, bool cached) => (float[2] y) {{
        y = If (cached) <then_branch = {branch.format("p")}, else_branch = {branch.format("q")}> }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")

    message = message_of(onnxsplit.split, tmp_path / "model.onnx", tmp_path / "out", num_splits=2)
    assert 'choose a branch with fix_input={"cached": True or False}' in message


def test_names_stay_as_they_are(tmp_path):
    message = message_of(onnxsplit.extract, SAMPLE, tmp_path / "part.onnx", to="it's --max-size 100")
    assert "no tensor 'it's --max-size 100'" in message
    assert "`onnxsplit.shapes()` lists" in message


def code_of_the_library():
    spell_flags = {"wording.cpp", "extract_command.cpp"}
    code = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.cpp") if path.name not in spell_flags)
    return re.sub(r"""//.*|R"(\w*)\((?s:.*?)\)\1"|'"'""", "", code)


def test_no_message_spells_a_flag_itself():
    literals = re.findall(r'"((?:[^"\\\n]|\\.)*)"', code_of_the_library())
    assert len(literals) > 1000
    assert [text for text in literals if re.search(r"(?<![^\s`])(--[a-z]|-[noj]\b)|`onnxsplit ", text)] == []


def test_every_option_that_the_library_names_is_a_keyword():
    functions = [value for value in vars(onnxsplit).values() if inspect.isfunction(value)]
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    named = re.findall(r'(?:\boption\(|spell\(\s*{\.name = )"([a-z-]+)"', code_of_the_library())
    assert len(named) > 50
    assert {keyword_for(name) for name in named} - keywords == set()
