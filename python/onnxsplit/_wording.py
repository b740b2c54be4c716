"""The library's messages name flags and commands. This is the one place that turns them into keywords and functions.

    the smallest limit that works is --max-size 100    ->  the smallest limit that works is max_size=100
    `onnxsplit shapes` lists them                      ->  `onnxsplit.shapes()` lists them

The library puts names from a model in single quotes, and those are left as they are.
"""

import keyword
import re

_SHORT_FLAGS = {"-n": "num_splits", "-o": "output", "-j": "jobs"}
_CHOICES = "auto|external|embed|reference|shared|layers|bytes|flops|memory"
_PHRASES = {
    "--dry-run --json": "dry_run=True",
    "the --separate flags": "separate_embeddings and separate_head",
    "the flag": "the keyword",
    "that flag": "that keyword",
    "this flag": "this keyword",
}

# An apostrophe inside a word neither opens a name nor closes one.
_QUOTED = r"(?<!\w)'.*?'(?!\w)"
_COMMAND = r"`onnxsplit (?P<command>[a-z]+(?=[ `]))?(?P<arguments>[^`]*)`"
# What follows a flag is its value only if it cannot be the next word of the sentence.
_VALUE = rf"(?:[\d./A-Z]|[^\s=]+=)\S*?(?=[,;:)]?(?:\s|$))|(?:{_CHOICES})\b|(?<=use -o ).+|{_QUOTED}"
_FLAG = rf"(?<![^\s(`])(?P<flag>--[a-z]+(?:-[a-z]+)*|-[noj])(?![\w/=*+-]|\.\w)(?: (?P<value>{_VALUE}))?"
_PHRASE = "(?P<phrase>" + "|".join(_PHRASES) + r")\b"
_PARTS = re.compile("|".join([_QUOTED, _COMMAND, _PHRASE, _FLAG]), re.DOTALL)


def keyword_for(flag: str) -> str:
    name = _SHORT_FLAGS.get(flag) or flag.removeprefix("--").replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def in_keywords(message: str) -> str:
    return _PARTS.sub(_reworded, message)


def _reworded(part: re.Match[str]) -> str:
    if part["phrase"]:
        return _PHRASES[part["phrase"]]
    if part["flag"]:
        return _argument(part)
    if part["arguments"] is not None:
        arguments = ", ".join(_argument(flag, alone="=...") for flag in re.finditer(_FLAG, part["arguments"]))
        return f"`onnxsplit.{part['command'] or 'split'}({arguments})`"
    return part[0]


def _argument(flag: re.Match[str], alone: str = "") -> str:
    name, value = keyword_for(flag["flag"]), flag["value"]
    if value is None:
        return name + alone
    if value.startswith("'"):
        return f"{name}={value}"
    if name == "variant" and (variant := re.fullmatch(r"([\w-]+):([^=]+)=(\w+)", value)):
        return f'{name}={{"{variant[1]}": {{"{variant[2]}": {_literal(variant[3])}}}}}'
    if name != "output" and re.fullmatch(r"[^=,:]+=[^=,]+(,[^=,]+=[^=,]+)*", value):
        pairs = (pair.split("=") for pair in value.split(","))
        return f"{name}={{{', '.join(f'{_literal(key)}: {_literal(text)}' for key, text in pairs)}}}"
    return f"{name}={_literal(value)}"


def _literal(text: str) -> str:
    if re.fullmatch(r"true|false|true\|false", text):
        return " or ".join(word.title() for word in text.split("|"))
    is_number_or_placeholder = re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?|[A-Z]+", text)
    return text if is_number_or_placeholder else f'"{text}"'
