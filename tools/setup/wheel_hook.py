"""What hatchling adds to the Python files to make a wheel: for this system, or for the one in ONNXSPLIT_TARGET."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).parent))
import targets  # noqa: E402


class NativeFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        name = os.environ.get("ONNXSPLIT_TARGET")
        target = targets.target_named(name) if name else targets.host()
        targets.build(target)
        native = target.folder / "wheel"
        shutil.rmtree(native, ignore_errors=True)
        targets.install(target, "wheel", native)

        build_data.update(tag=f"cp310-abi3-{target.wheel_platform}", pure_python=False)
        build_data["force_include"][str(native)] = "onnxsplit/_native"
        licences = f"onnxsplit-{self.metadata.version}.dist-info/licenses/third_party"
        for library, text in targets.licences(target).items():
            build_data["force_include"][str(text)] = f"{licences}/{library}/{text.name}"
