"""Fetch and unpack the files that third_party/sources.yml pins."""

import argparse
import asyncio
import hashlib
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import pypi_simple
import rattler
import yaml  # type: ignore[import-untyped]
from rattler import package_streaming

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "build/sources"

Pin = dict[str, Any]


def download(pin: Pin, path: Path) -> None:
    if "pypi" not in pin:
        url = f"{rattler.Channel('conda-forge').base_url}linux-64/{pin['file']}"
        asyncio.run(package_streaming.download_to_path(rattler.Client(), url, path))
        return

    with pypi_simple.PyPISimple(os.environ.get("PIP_INDEX_URL", pypi_simple.PYPI_SIMPLE_ENDPOINT)) as index:
        files = {package.filename: package for package in index.get_project_page(pin["pypi"]).packages}
        index.download_package(files[pin["file"]], path, verify=False)  # the pin's hash is what counts


def unpack(archive: Path, folder: Path, parts: list[str]) -> Path:
    """Return the folder that holds its files. Some that are in no part have paths too long for Windows."""
    if archive.suffix == ".conda":
        package_streaming.extract(archive, folder)
    elif archive.suffix == ".whl":
        shutil.unpack_archive(archive, folder, "zip")
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, [file for file in tar if file.name.partition("/")[2].startswith(tuple(parts))])
        return next(folder.iterdir())
    return folder


def fetch(pin: Pin, folder: Path) -> None:
    stamp = folder / f".{pin['sha256']}"
    if stamp.exists():
        return

    print(f"Fetching {pin['file']}", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        archive = Path(scratch, pin["file"])
        download(pin, archive)
        if hashlib.sha256(archive.read_bytes()).hexdigest() != pin["sha256"]:
            sys.exit(f"{pin['file']} is not the file that sources.yml pins; check where your package index points")

        shutil.rmtree(folder, ignore_errors=True)
        unpack(archive, Path(scratch, "all"), pin.get("parts", [])).rename(folder)
    for program in folder.glob("ziglang/zig"):
        program.chmod(0o755)  # unpacking a wheel drops that
    stamp.touch()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=["libraries", "zig", "runtime"])
    parser.add_argument("names", nargs="*", help="default: all of the group")
    arguments = parser.parse_args()

    pins = yaml.safe_load((ROOT / "third_party/sources.yml").read_text())[arguments.group]
    for name in arguments.names or pins:
        fetch(pins[name], SOURCES / arguments.group / name)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
