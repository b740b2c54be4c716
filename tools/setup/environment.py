"""Create a conda-forge environment from its YAML file, with no conda client."""

import argparse
import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler
import yaml  # type: ignore[import-untyped]


async def install(listing: Path, prefix: Path) -> None:
    wanted = yaml.safe_load(listing.read_text())
    channels = [channel for channel in wanted["channels"] if channel != "nodefaults"]
    specs = [rattler.MatchSpec(spec) for spec in wanted["dependencies"]]

    # Windows on Arm has few packages of its own, and runs those for x86-64.
    platform = rattler.Platform(
        wanted.get("platform", "win-64" if sys.platform == "win32" else str(rattler.Platform.current()))
    )
    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(channels, specs, platforms=[platform, "noarch"], virtual_packages=system)
    await rattler.install(packages, prefix, platform=platform, show_progress=sys.stderr.isatty())


def create(listing: Path, prefix: Path) -> None:
    """Leave a finished environment alone, unless its listing has changed since. The Makefile has the same rule."""
    ready = prefix / ".ready"
    if ready.exists() and ready.stat().st_mtime >= listing.stat().st_mtime:
        return

    print(f"Fetching what {listing.name} lists into {prefix}", file=sys.stderr)
    if prefix.exists():
        shutil.rmtree(prefix)
    asyncio.run(install(listing, prefix.absolute()))
    ready.touch()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path)
    parser.add_argument("prefix", type=Path)
    arguments = parser.parse_args()
    create(arguments.listing, arguments.prefix)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
