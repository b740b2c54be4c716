"""Where the library's warnings, progress and errors arrive."""

import logging
from collections.abc import Callable
from typing import NoReturn, TypeAlias

from onnxsplit import _errors

Progress: TypeAlias = Callable[[int, int], object]

logger = logging.getLogger("onnxsplit")


class Listener:
    """The extension module calls these methods. Whatever one of them raises stops the library, and is raised again."""

    def __init__(self, on_progress: Progress | None) -> None:
        if on_progress is not None and not callable(on_progress):
            raise _errors.UsageError(f"progress must be a function of (done, total), not {on_progress!r}")
        self._on_progress = on_progress

    def warning(self, message: bytes) -> None:
        logger.warning("%s", _readable(message))

    def note(self, message: bytes) -> None:
        logger.info("%s", _readable(message))

    def detail(self, message: bytes) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            logger.debug("%s", _readable(message))

    def progress(self, done: int, total: int) -> None:
        # With no total, the library only gives us a chance to stop it.
        if self._on_progress is not None and total > 0:
            self._on_progress(done, total)

    def fail(self, kind: str, message: bytes) -> NoReturn:
        raise getattr(_errors, kind)(_readable(message))


def _readable(message: bytes) -> str:
    """Control codes in a model's names must not reach a terminal, or start a line of the log."""
    text = message.decode(errors="backslashreplace")
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
