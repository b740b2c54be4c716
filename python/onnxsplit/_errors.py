"""The classes of error.h."""


class Error(Exception):
    """The base of all that onnxsplit raises. The message names the cause and the next step."""


class UsageError(Error, ValueError):
    """The arguments contradict each other, leave out something that is needed, or will not do."""


class ModelError(Error):
    """A file is not a valid ONNX model, or is past one of the documented limits."""


class PlanError(Error):
    """The model cannot be cut in the way that was asked for."""


class FileError(Error, OSError):
    """A file or folder could not be read or written."""
