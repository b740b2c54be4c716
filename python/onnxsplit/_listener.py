"""Where the library's warnings, progress and errors arrive."""

import logging
from collections.abc import Callable
from typing import TypeAlias

from onnxsplit import _errors

Progress: TypeAlias = Callable[[int, int], object]

logger = logging.getLogger("onnxsplit")
_LEVELS = {"warning": logging.WARNING, "note": logging.INFO, "detail": logging.DEBUG}


class Listener:
    """Whatever it raises stops the library."""

    def __init__(self, on_progress: Progress | None) -> None:
        if on_progress is not None and not callable(on_progress):
            raise _errors.UsageError(f"progress must be a function of (done, total), not {on_progress!r}")
        self._on_progress = on_progress

    def hear(self, event: str, text: bytes) -> None:
        if event in _LEVELS:
            if logger.isEnabledFor(_LEVELS[event]):
                logger.log(_LEVELS[event], "%s", _readable(text))
        elif event == "progress":
            done, total = map(int, text.split())
            # With no total, the library only gives us a chance to stop it.
            if self._on_progress is not None and total > 0:
                self._on_progress(done, total)
        else:
            raise MemoryError if event == "MemoryError" else getattr(_errors, event)(_readable(text))


def _readable(message: bytes) -> str:
    """Control codes in a model's names must not reach a terminal, or start a line of the log."""
    text = message.decode(errors="backslashreplace")
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
