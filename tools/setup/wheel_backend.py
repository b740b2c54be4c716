"""The build backend that pip calls: scikit-build-core, with the toolchain and the library made ready first.

The library is built by the same preset, in the same folder, as `make build`, so a checkout compiles it once.
scikit-build-core then builds only the extension module in python/, against an installed copy.
"""

import os
import platform
import shutil
import subprocess
from pathlib import Path

from scikit_build_core import build as scikit_build
from scikit_build_core.build import build_sdist

import environment

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]

Settings = dict[str, list[str] | str]

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = ROOT / "build/env"
BINUTILS = TOOLCHAIN / f"{platform.machine()}-conda-linux-gnu/bin"
WHEEL_TOOLS = ROOT / "build/wheel/env"
INSTALLED = ROOT / "build/wheel/installed"
# The sysroot in environment.yml has glibc 2.28, and vendor.py brings all else along.
TAG = f"cp310-abi3-manylinux_2_28_{platform.machine()}"


def cmake(*arguments: str | Path) -> None:
    subprocess.run([TOOLCHAIN / "bin/cmake", *arguments], cwd=ROOT, check=True)


def install_library() -> None:
    cmake("--preset", "release")
    cmake("--build", "build/release", "--target", "onnxsplit_cli", "--parallel", str(len(os.sched_getaffinity(0))))
    shutil.rmtree(INSTALLED, ignore_errors=True)
    cmake("--install", "build/release", "--prefix", INSTALLED)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings | None = None) -> str:
    """pip asks for this first, when there is no CMake yet."""
    settings: Settings = {"wheel.cmake": "false", "wheel.platlib": "true", **(config_settings or {})}
    return str(scikit_build.prepare_metadata_for_build_wheel(metadata_directory, settings))


def build_wheel(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    environment.create(ROOT / "third_party/environment.yml", TOOLCHAIN)
    environment.create(ROOT / "third_party/wheel.yml", WHEEL_TOOLS)
    install_library()

    programs = [WHEEL_TOOLS / "bin", TOOLCHAIN / "bin", BINUTILS]
    os.environ["PATH"] = os.pathsep.join([*map(str, programs), *os.get_exec_path()])
    os.environ["CMAKE_EXECUTABLE"] = str(TOOLCHAIN / "bin/cmake")
    settings: Settings = {
        "cmake.define.CMAKE_CXX_COMPILER": str(TOOLCHAIN / "bin/c++"),
        "cmake.define.Python_EXECUTABLE": str(WHEEL_TOOLS / "bin/python"),
        "cmake.define.ONNXSPLIT_PREFIX": str(INSTALLED),
        "wheel.tags": TAG,
        **(config_settings or {}),
    }
    return str(scikit_build.build_wheel(wheel_directory, settings))
