"""The systems that a release is for, and how each is built."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "build/sources"
# "zig-quick" does not optimize, which is for tests.
PRESET = os.environ.get("ONNXSPLIT_ZIG_PRESET", "zig")


@dataclass(frozen=True)
class Target:
    name: str
    wheel_platform: str
    # Zig's name for it. Linux on x86-64 has GCC instead, whose C++ library users' programs can link against.
    triple: str | None = None

    @property
    def folder(self) -> Path:
        return ROOT / "build" / (f"{PRESET}/{self.name}" if self.triple else "release")

    @property
    def environment(self) -> Path:
        return ROOT / "build" / ("generators" if self.triple else "env")

    @property
    def is_windows(self) -> bool:
        return self.name.startswith("windows")


TARGETS = {
    target.name: target
    for target in [
        Target("linux-x86_64", "manylinux_2_28_x86_64"),  # the glibc of the sysroot in environment.yml
        Target("linux-aarch64", "manylinux_2_28_aarch64", "aarch64-linux-gnu.2.28"),
        Target("windows-x86_64", "win_amd64", "x86_64-windows-gnu"),
        Target("windows-arm64", "win_arm64", "aarch64-windows-gnu"),
        Target("macos-arm64", "macosx_14_0_arm64", "aarch64-macos.14.0"),
    ]
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        sys.exit(
            f"there is no build for {name}; choose one of {', '.join(TARGETS)}, or use CMake as in docs/install.md"
        )
    return TARGETS[name]


def host() -> Target:
    """That of this Python, which may be an x86-64 one on an Arm machine."""
    if sys.platform == "win32":
        return target_named("windows-arm64" if "ARM64" in sys.version else "windows-x86_64")
    return target_named(f"{'macos' if sys.platform == 'darwin' else sys.platform}-{platform.machine()}")


def run_script(name: str, *arguments: str | Path) -> None:
    """Each has a process of its own, which it can leave without waiting for its threads."""
    subprocess.run([sys.executable, Path(__file__).with_name(name), *arguments], check=True)


def program(target: Target, name: str) -> Path:
    return target.environment / (f"Library/bin/{name}.exe" if host().is_windows else f"bin/{name}")


def cmake(target: Target, *arguments: str | Path) -> None:
    subprocess.run([program(target, "cmake"), *arguments], cwd=ROOT, check=True, stdout=sys.stderr)


def zig_folder() -> Path:
    return SOURCES / "zig" / host().name / "ziglang"


def configure(target: Target) -> None:
    if not target.triple and host() != target:
        sys.exit(f"{target.name} is built only on such a system; name another target")
    listing = "generators.yml" if target.triple else "environment.yml"
    run_script("environment.py", ROOT / "third_party" / listing, target.environment)
    run_script("sources.py", "libraries")
    if not target.triple:
        cmake(target, "--preset", "release")
        return

    run_script("sources.py", "zig", host().name)
    zig = zig_folder() / ("zig.exe" if host().is_windows else "zig")
    paths = {"ONNXSPLIT_ZIG": zig, "ONNXSPLIT_PROTOC": program(target, "protoc")}
    paths["CMAKE_MAKE_PROGRAM"] = program(target, "ninja")
    options = [f"-D{key}={path.as_posix()}" for key, path in paths.items()]
    cmake(target, "--preset", PRESET, "-B", target.folder, f"-DONNXSPLIT_TRIPLE={target.triple}", *options)


def build(target: Target, *parts: str) -> None:
    """`parts` are CMake's targets, beside those that a wheel holds."""
    os.environ.setdefault("ZIG_GLOBAL_CACHE_DIR", str(ROOT / "build/zig-cache"))
    configure(target)
    jobs = os.environ.get("JOBS") or str(os.cpu_count())
    cmake(target, "--build", target.folder, "--parallel", jobs, "--target", "onnxsplit_cli", "onnxsplit_core", *parts)


def install(target: Target, component: str, prefix: Path) -> None:
    cmake(
        target,
        "--install",
        target.folder,
        "--component",
        component,
        "--prefix",
        prefix,
        *([] if target.triple else ["--strip"]),
    )


def licences(target: Target) -> dict[str, Path]:
    """The text for each library that is linked in."""
    libraries = SOURCES / "libraries"
    texts = {path.parents[2].name: path for path in libraries.glob("*/info/licenses/LICENSE*")}
    texts["onnx"] = libraries / "onnx/LICENSE"
    texts["utf8_range"] = libraries / "grpcio-tools/third_party/protobuf/third_party/utf8_range/LICENSE"
    if not target.triple:
        return texts | {"libstdcxx": target.environment / "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION"}

    texts |= {name: zig_folder() / "lib" / name / "LICENSE.TXT" for name in ("libcxx", "libcxxabi", "libunwind")}
    texts["zig"] = zig_folder() / "LICENSE"
    return texts | ({"mingw-w64": zig_folder() / "lib/libc/mingw/COPYING"} if target.is_windows else {})


if __name__ == "__main__":
    build(target_named(sys.argv[1]), *sys.argv[2:])
