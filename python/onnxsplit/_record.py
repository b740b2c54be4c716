"""Typed results, built from the library's JSON by their type annotations."""

import copy
import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

Reader: TypeAlias = Callable[[Any], Any]
R = TypeVar("R", bound="Record")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """A JSON object with a field for each key that we know. `from_` stands for the key `from`."""

    _json: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints for this, with any keys that have no field."""
        return copy.deepcopy(self._json)


def read_record(kind: type[R], json: Any) -> R:
    """Raises ValueError, which names the key, if one is missing or holds the wrong type."""
    _checked(dict, json)
    values = {}
    for name, key, read, is_required in _fields_of(kind):  # type: ignore[arg-type]  # a class is hashable
        if key in json:
            try:
                values[name] = read(json[key])
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        elif is_required:
            raise ValueError(f"the key '{key}' is missing")
    return kind(_json=json, **values)


@functools.cache
def _fields_of(kind: Any) -> list[tuple[str, str, Reader, bool]]:
    hints = typing.get_type_hints(kind)
    return [
        (field.name, field.name.removesuffix("_"), _reader_for(hints[field.name]), _is_required(field))
        for field in dataclasses.fields(kind)
        if field.name != "_json"
    ]


def _is_required(field: "dataclasses.Field[Any]") -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _reader_for(hint: Any) -> Reader:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is list:
        read_item = _reader_for(arguments[0])
        return lambda json: [read_item(item) for item in _checked(list, json)]
    if origin is dict:
        read_value = _reader_for(arguments[1])
        return lambda json: {key: read_value(value) for key, value in _checked(dict, json).items()}
    if origin in (types.UnionType, typing.Union):
        if types.NoneType not in arguments:
            return functools.partial(_checked, arguments)
        read_present = _reader_for(typing.Union[arguments[:-1]])  # noqa: UP007 - None is written last
        return lambda json: None if json is None else read_present(json)
    if hint is Any:
        return lambda json: json
    if issubclass(hint, Record):
        return functools.partial(read_record, hint)
    return functools.partial(_checked, (int, float) if hint is float else hint)


def _checked(kind: Any, json: object) -> Any:
    if not isinstance(json, kind):
        raise ValueError(f"{json!r:.40} has the wrong type")
    return json
