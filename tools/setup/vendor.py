"""Copy the program and the libraries that it needs into the Python package, sealed off from all others.

auditwheel would leave libstdc++ to the system, whose copy is often older than conda-forge's libraries need. So we
bring our own, into a process that may hold the system's too, and another protobuf and ONNX. New file names do not keep
these apart: the loader joins the "unique" symbols of C++ by name across the whole process, and lets any library that
was opened as global, as PyTorch's are, take over the rest. So each symbol that we bring gets a new name as well.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

FOLDER = "_native"
# Every manylinux system has it, and a process must have only one unwinder.
LEFT_TO_THE_SYSTEM = {"libgcc_s.so.1"}
# Under libstdc++'s own names for its versions, auditwheel would take ours for the system's, and ask for a newer system.
# Each new name has the length and the ELF hash of the old one, so nothing else in a file has to change.
PRIVATE_VERSIONS = {b"GLIBCXX": b"GKYBCXX", b"CXXABI": b"CXXAAY"}


def words_from(*command: str | Path) -> list[str]:
    return subprocess.check_output(command, text=True).split()


def needed_by(binary: Path) -> list[str]:
    return words_from("patchelf", "--print-needed", binary)


def libraries_of(program: Path, prefix: Path) -> dict[str, Path]:
    """All that the program loads from under the prefix, directly or not, by the name that it is asked for by."""
    on_offer = {path.name: path for path in prefix.rglob("lib*.so*") if path.name not in LEFT_TO_THE_SYSTEM}
    found: dict[str, Path] = {}
    waiting = [program]
    while waiting:
        for name in needed_by(waiting.pop()):
            if name in on_offer and name not in found:
                found[name] = on_offer[name]
                waiting.append(found[name])
    return found


def symbols_of(library: Path) -> set[str]:
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--portability", library], text=True)
    entries = (line.split() for line in listing.splitlines())
    # An absolute symbol is the name of a version, such as GLIBCXX_3.4.
    return {name.partition("@")[0] for name, kind, *_ in entries if kind != "A"}


def private_name(library: str) -> str:
    return library.replace(".so", "-onnxsplit.so", 1)


def rename_versions(binary: Path) -> None:
    version = re.compile(rb"(?<=\0)(GLIBCXX|CXXABI)(?=_\d[\d.]*\0)")
    binary.write_bytes(version.sub(lambda found: PRIVATE_VERSIONS[found[0]], binary.read_bytes()))


def seal(binary: Path, search_path: str, libraries: dict[str, Path], renames: Path) -> None:
    rename_versions(binary)

    edits = ["--force-rpath", "--set-rpath", search_path]
    for name in needed_by(binary):
        if name in libraries:
            edits += ["--replace-needed", name, private_name(name)]
    subprocess.run(["patchelf", *edits, binary], check=True)
    subprocess.run(["patchelf", "--rename-dynamic-symbols", renames, binary], check=True)


def vendor(prefix: Path, module: Path) -> None:
    folder = module.parent / FOLDER
    folder.mkdir(exist_ok=True)
    libraries = libraries_of(prefix / "bin/onnxsplit", prefix)
    program = Path(shutil.copy(prefix / "bin/onnxsplit", folder))
    copies = [Path(shutil.copy(path, folder / private_name(name))) for name, path in libraries.items()]
    subprocess.run(["strip", module, program, *copies], check=True)

    for copy in copies:
        subprocess.run(["patchelf", "--set-soname", copy.name, copy], check=True)

    symbols = sorted({symbol for copy in copies for symbol in symbols_of(copy)})
    with tempfile.TemporaryDirectory() as scratch:
        renames = Path(scratch, "renames")
        # With a dot, debuggers still demangle the name.
        renames.write_text("".join(f"{symbol} {symbol}.onnxsplit\n" for symbol in symbols))
        seal(module, f"$ORIGIN/{FOLDER}", libraries, renames)
        for binary in [program, *copies]:
            seal(binary, "$ORIGIN", libraries, renames)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Copy the program and its libraries into the Python package.")
    parser.add_argument("prefix", type=Path, help="where onnxsplit is installed with its libraries")
    parser.add_argument("module", type=Path, help="the extension module, in the package that is being made")
    vendor(**vars(parser.parse_args()))
