"""Reads each wheel's programs without running them, which is all that can be done here for some systems."""

import re
import sys
import tempfile
import zipfile
from pathlib import Path

import lief

# By the wheel's platform: the processor, and the libraries that each such system has.
EXPECTED = {
    "manylinux_2_28_x86_64": ("X86_64", r"(lib(c|m|dl|rt|pthread|gcc_s)|ld-linux-x86-64)\.so\.\d"),
    "manylinux_2_28_aarch64": ("AARCH64", r"(lib(c|m|dl|rt|pthread)|ld-linux-aarch64)\.so\.\d"),
    "win_amd64": ("AMD64", r"(?i)(api-ms-win-[\w-]+|kernel32|ntdll|shell32|advapi32|dbghelp)\.dll"),
    "win_arm64": ("ARM64", r"(?i)(api-ms-win-[\w-]+|kernel32|ntdll|shell32|advapi32|dbghelp)\.dll"),
    "macosx_14_0_arm64": ("ARM64", r"/usr/lib/libSystem\.B\.dylib|.*/onnxsplit_core\.dylib"),
}
FUNCTIONS = {f"onnxsplit_{name}" for name in ("start", "next", "end", "release_pages", "prefetch")}


def faults_of_elf(binary, exported):
    versions = [
        entry.name for library in binary.symbols_version_requirement for entry in library.get_auxiliary_symbols()
    ]
    if newer := [name for name in versions if re.match(r"GLIBC_2\.(29|[3-9]\d)|GCC_([89]|1\d)", name)]:
        yield f"needs {newer}"
    if paths := [path for entry in binary.dynamic_entries for path in getattr(entry, "paths", []) if path[:1] != "$"]:
        yield f"searches {paths}"
    if exported and {symbol.name for symbol in binary.exported_symbols} != FUNCTIONS:
        yield "exports more than its functions"


def faults_of(path, platform):
    processor, libraries = EXPECTED[platform]
    binary, is_core = lief.parse(path), "core" in path.name
    field = {"ELF": "machine_type", "PE": "machine", "MACHO": "cpu_type"}[binary.format.name]
    if getattr(binary.header, field).name != processor:
        yield f"is not for {processor}"
    for library in binary.libraries:
        if not re.fullmatch(libraries, name := getattr(library, "name", library)):
            yield f"needs {name}"
    if is_core and not {function.name.lstrip("_") for function in binary.exported_functions} >= FUNCTIONS:
        yield "lacks one of its functions"

    if "linux" in platform:
        yield from faults_of_elf(binary, is_core)
    if "macos" in platform and not (binary.has_code_signature and binary.build_version.minos[0] <= 14):
        yield "is not signed, or is for a later macOS"


def audit(wheel):
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as scratch:
        native = [entry for entry in archive.infolist() if "/_native/" in entry.filename]
        faults = [] if len(native) == 2 else ["it must hold the program and the core"]
        for entry in native:
            found = faults_of(Path(archive.extract(entry, scratch)), wheel.stem.rpartition("-")[2])
            faults += [f"{entry.filename} {fault}" for fault in found]
            if entry.filename.endswith("/onnxsplit") and not entry.external_attr >> 16 & 0o100:
                faults.append(f"{entry.filename} may not be run")
    print(f"{wheel.name}: {'; '.join(faults) or 'no faults'}")
    return not faults


if __name__ == "__main__":
    passed = [audit(Path(name)) for name in sys.argv[1:]]
    sys.exit(not passed or not all(passed))
