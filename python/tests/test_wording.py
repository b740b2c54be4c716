import inspect
import re

import pytest

import onnxsplit
from onnxsplit._wording import in_keywords, keyword_for
from support import ROOT


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("the smallest limit that works is --max-size 100", "the smallest limit that works is max_size=100"),
        ("use --weights external, or more shards", 'use weights="external", or more shards'),
        ("--weights reference needs data; drop the flag", 'weights="reference" needs data; drop the keyword'),
        ("give only one of --num-splits, --max-size and --cut-at", "give only one of num_splits, max_size and cut_at"),
        ("say where: --num-splits N, or --cut-at TENSOR", "say where: num_splits=N, or cut_at=TENSOR"),
        (
            "choose a branch with --fix-input cached=true|false",
            'choose a branch with fix_input={"cached": True or False}',
        ),
        ("try --dim a=1,b=2; or not", 'try dim={"a": 1, "b": 2}; or not'),
        ("as in --variant decode:tokens=1", 'as in variant={"decode": {"tokens": 1}}'),
        ("give -o the name of a file", "give output the name of a file"),
        ("it does not; use -o my models", 'it does not; use output="my models"'),
        ("--from leaves a hole; add --from 'a --to b'", "from_ leaves a hole; add from_='a --to b'"),
        ("try `onnxsplit extract --rename`", "try `onnxsplit.extract(rename=...)`"),
        ("make one with --dry-run --json", "make one with dry_run=True"),
        ("`onnxsplit shapes` lists them", "`onnxsplit.shapes()` lists them"),
        ("with `onnxsplit -n 1 --weights external`", 'with `onnxsplit.split(num_splits=1, weights="external")`'),
        ("the model's 'a --dim b' isn't in --dim's list", "the model's 'a --dim b' isn't in dim's list"),
    ],
)
def test_flags_become_keywords(message, expected):
    assert in_keywords(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "no tensor '--max-size 100' (did you mean 'it's -o `onnxsplit check`'?)",
        "cannot read /models/a--max-size/x-o.onnx, or --dim/model.onnx, or -o.onnx",
        "its size is n - o, or -n*2",
        "update onnxsplit",
    ],
)
def test_names_and_paths_stay_as_they_are(message):
    assert in_keywords(message) == message


def messages_in_the_library():
    """Its string literals, with those that the formatter has parted joined again."""
    for path in (ROOT / "src").rglob("*.cpp"):
        code = re.sub(
            r'"\s*\n\s*"', "", re.sub(r'^\s*//.*|R"(\w*)\((?s:.*?)\)\1"|\'"\'', "", path.read_text(), flags=re.M)
        )
        yield from re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)


def test_every_flag_that_the_library_names_becomes_a_keyword_that_exists():
    functions = [value for value in vars(onnxsplit).values() if inspect.isfunction(value)]
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    flag = r"(?<![^\s(`])--[a-z]+(?:-[a-z]+)*"
    messages = [message for message in messages_in_the_library() if re.search(flag, message)]
    assert len(messages) > 10

    for message in messages:
        reworded = in_keywords(message)
        assert not re.search(flag, reworded)
        assert any(keyword_for(name) in keywords for name in re.findall(flag, message)) or "separate_head" in reworded
        assert not re.search(r"\bjson\b(?<!\.json)", reworded)
