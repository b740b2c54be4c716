"""An Olive pass, `OnnxSplit`, in place of `CaptureSplitInfo` and `SplitModel`. It needs only the ONNX model.

Olive knows the passes that its package config lists. `package_config()` gives Olive's own with this pass added, and
`python -m onnxsplit.olive` prints the same for `olive run --package-config`.
"""

import inspect
import json
from pathlib import Path
from typing import Any

from olive.model import CompositeModelHandler, ONNXModelHandler
from olive.package_config import OlivePackageConfig
from olive.passes import Pass
from olive.passes.pass_config import PassConfigParam

from onnxsplit import UsageError, split

__all__ = ["OnnxSplit", "package_config"]

# Olive chooses the model and the folder, and a later pass needs the shards to exist.
_KEYWORDS = [
    name for name in inspect.signature(split).parameters if name not in ("model", "output", "dry_run", "progress")
]


class OnnxSplit(Pass):
    """Cut an ONNX model into a composite model. The options are the keywords of `onnxsplit.split`."""

    @classmethod
    def _default_config(cls, accelerator_spec: Any) -> dict[str, PassConfigParam]:
        return {
            name: PassConfigParam(type_=Any, default_value=None, description=f"`{name}` of onnxsplit.split.")
            for name in _KEYWORDS
        }

    def _run_for_config(self, model: Any, config: Any, output_model_path: str) -> CompositeModelHandler:
        if not isinstance(model, ONNXModelHandler):
            raise UsageError(f"OnnxSplit needs an ONNX model, not a {type(model).__name__}; convert it first")

        folder = Path(output_model_path).with_suffix("")
        options = {name: getattr(config, name) for name in _KEYWORDS if getattr(config, name) is not None}
        manifest = split(model.model_path, folder, **options)

        # Olive carries these files through later passes, so that Pipeline can run what the workflow gives.
        attributes = dict(model.model_attributes or {})
        beside = [str(folder / name) for name in ["manifest.json", *manifest.extra_files]]
        attributes["additional_files"] = [*(attributes.get("additional_files") or []), *beside]

        return CompositeModelHandler(
            [ONNXModelHandler(folder, onnx_file_name=shard.file) for shard in manifest.shards],
            [Path(shard.file).stem for shard in manifest.shards],
            model_path=folder,
            model_attributes=attributes,
        )


def package_config() -> dict[str, Any]:
    """Return Olive's package config with `OnnxSplit` added, for `olive.workflows.run(..., package_config=...)`."""
    config: dict[str, Any] = json.loads(Path(OlivePackageConfig.get_default_config_path()).read_bytes())
    config["passes"]["OnnxSplit"] = {
        "module_path": "onnxsplit.olive.OnnxSplit",
        "supported_providers": ["*"],
        "supported_accelerators": ["*"],
        "supported_precisions": ["*"],
    }
    return config


if __name__ == "__main__":
    print(json.dumps(package_config(), indent=2))
