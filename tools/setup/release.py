"""Make a wheel, an archive or an installed copy for some of the targets."""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import targets
from targets import ROOT, Target

# Where the program looks for ONNX Runtime, by the start of a target's name.
RUNTIME_PLACES = {
    "linux": "lib/onnxsplit/libonnxruntime.so.1",
    "macos": "lib/onnxsplit/libonnxruntime.1.dylib",
    "windows": "bin/onnxruntime.dll",
}


def copy(file: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)  # a running program may have it mapped
    shutil.copy(file, place)


def make_wheel(target: Target, folder: Path) -> None:
    os.environ["ONNXSPLIT_TARGET"] = target.name
    print(*WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"]))


def install_copy(target: Target, prefix: Path) -> None:
    targets.build(target, *([] if target.triple else ["onnxsplit"]))
    targets.install(target, "program", prefix)

    targets.run_script("sources.py", "runtime", target.name)
    runtime = targets.SOURCES / "runtime" / target.name / "onnxruntime"
    (library,) = [*runtime.glob("capi/libonnxruntime.*"), *runtime.glob("capi/onnxruntime.dll")]
    copy(library, prefix / RUNTIME_PLACES[target.name.partition("-")[0]])

    texts = [*targets.licences(target).items(), ("onnxruntime", runtime / "ThirdPartyNotices.txt")]
    for name, text in texts:
        copy(text, prefix / "share/doc/onnxsplit/third_party" / name / text.name)


def make_archive(target: Target, folder: Path) -> None:
    (version,) = re.findall(r"project\(onnxsplit VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())
    name = f"onnxsplit-{version}-{target.name}"
    with tempfile.TemporaryDirectory() as scratch:
        install_copy(target, Path(scratch, name))
        print(shutil.make_archive(str(folder / name), "zip" if target.is_windows else "gztar", scratch, name))


if __name__ == "__main__":
    makers = {"wheel": make_wheel, "archive": make_archive, "copy": install_copy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("products", nargs="+", choices=makers)
    parser.add_argument("--targets", nargs="*", help="default: this system; with no names, all")
    arguments = parser.parse_args()

    names = [targets.host().name] if arguments.targets is None else arguments.targets or targets.TARGETS
    for chosen in map(targets.target_named, names):
        for product in arguments.products:
            makers[product](chosen, arguments.folder.absolute())
