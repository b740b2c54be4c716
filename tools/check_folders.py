"""Holds the table of folders in docs/architecture.md against the includes in src/.

A folder may include the folders in its row, and all that those may. Each must stand above it, so that no two include
each other.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def documented_uses() -> dict[str, set[str]]:
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `src/(\w+)/` \|.*\|(.*)\|$", page, re.MULTILINE)
    return {folder: set(re.findall(r"\w+", uses)) for folder, uses in rows}


def included_folders(folder: Path) -> set[str]:
    code = "".join(path.read_text() for path in folder.rglob("*") if path.suffix in (".h", ".cpp"))
    return set(re.findall(r'^#include "(\w+)/', code, re.MULTILINE)) - {folder.name, "onnxsplit"}


def find_faults() -> Iterator[str]:
    uses = documented_uses()
    folders = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    for folder in sorted(folders ^ uses.keys()):
        yield f"src/{folder}/ is in only one of the table and the source"

    allowed: dict[str, set[str]] = {}
    for folder, listed in uses.items():
        included = included_folders(ROOT / "src" / folder)
        for other in sorted(listed - allowed.keys()):
            yield f"the row of {folder} lists {other}, which does not stand above it"
        for other in sorted(listed - included):
            yield f"the row of {folder} lists {other}, which it does not include"

        allowed[folder] = listed.union(*(allowed.get(other, set()) for other in listed))
        for other in sorted(included - allowed[folder]):
            yield f"src/{folder}/ includes {other}, which its row does not allow"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults()) or None)
