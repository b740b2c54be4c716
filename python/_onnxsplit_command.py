"""The wheel's `onnxsplit` command. It stands outside the package, so that it starts without importing that."""

import os
import signal
import sys
from importlib.util import find_spec

RUNTIME_VARIABLE = "ONNXSPLIT_ONNXRUNTIME"


def name_runtime() -> None:
    """Point the library at the ONNX Runtime in the `onnxruntime` package, unless the user has chosen one.

    Every build of it, such as onnxruntime-gpu, has that name for import. It is not imported, which takes long.
    """
    package = find_spec("onnxruntime")
    if os.environ.get(RUNTIME_VARIABLE) or package is None or package.origin is None:
        return

    folder = os.path.join(os.path.dirname(package.origin), "capi")
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        if name.startswith(("libonnxruntime.", "onnxruntime.dll")):
            os.environ[RUNTIME_VARIABLE] = os.path.join(folder, name)


def main() -> None:
    """Become the native program."""
    name_runtime()
    program = os.path.join(os.path.dirname(__file__), "onnxsplit", "_native", "onnxsplit")
    if sys.platform == "win32":
        # There a process cannot become another. Ctrl-C reaches the program too, which ends when it has cleaned up.
        import subprocess

        for number in signal.SIGINT, signal.SIGBREAK:
            signal.signal(number, lambda *_: None)
        code = subprocess.call([f"{program}.exe", *sys.argv[1:]])
        sys.exit(code if code < 2**31 else code - 2**32)  # as that of Ctrl-C is

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(program, ["onnxsplit", *sys.argv[1:]])
