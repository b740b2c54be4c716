"""A split export behind one of Optimum's ORTModel classes.

model = onnxsplit.optimum.from_pretrained(ORTModelForSeq2SeqLM, "export")
"""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from onnxsplit._errors import FileError, UsageError
from onnxsplit._pipeline import Pipeline
from onnxsplit._route import NodeArg, read_manifest
from onnxsplit._sequence import SWITCH
from onnxsplit._session import import_runtime

__all__ = ["from_pretrained"]

_LOADING = threading.Lock()


def from_pretrained(
    model_class: Any, folder: str | os.PathLike[str], *, resident: int | None = None, **keywords: Any
) -> Any:
    """Load an export as `model_class.from_pretrained` does, with shards in place of each model that has been split.

    Args:
        model_class: Such as `optimum.onnxruntime.ORTModelForCausalLM`.
        folder: The export, with its config. The shards are in it or in its subfolders; their sources may be gone.
        resident: As for `Pipeline`, for each of the models.
        keywords: Go to Optimum, such as `provider` and `session_options`.
    """
    if not hasattr(model_class, "from_pretrained"):
        raise UsageError(f"model_class must be one of Optimum's ORTModel classes, not {model_class!r}")
    export = Path(folder).absolute()
    splits = _splits_in(export)
    whole = import_runtime().InferenceSession

    def open_session(path: Any, **options: Any) -> Any:
        name = Path(path).name
        return (
            _Session(splits[name], resident=resident, **options) if name in splits else whole(export / name, **options)
        )

    # Optimum chooses among the models by their files' names, and opens them itself.
    with tempfile.TemporaryDirectory() as stand_in, _LOADING, _sessions_from(open_session, whole):
        for config in export.glob("*.json"):
            shutil.copy(config, stand_in)
        own = {shard.file for shard in read_manifest(export).shards} if export in splits.values() else set()
        for name in {*splits, *(path.name for path in export.glob("*.onnx"))} - own:
            Path(stand_in, name).touch()
        model = model_class.from_pretrained(stand_in, **keywords)

    model.model_save_dir = export
    for part in getattr(model, "parts", [model]):
        if isinstance(part.session, Pipeline):
            part._io_binding = part.session.io_binding()
    return model


class _Session(Pipeline):
    def get_inputs(self) -> list[NodeArg]:
        """Optimum feeds a merged decoder's switch only if it is listed."""
        switches = [name for name in self._route.fixed if name == SWITCH and len(self._routes) > 1]
        return super().get_inputs() + [NodeArg(name, "tensor(bool)", [1]) for name in switches]


def _splits_in(export: Path) -> dict[str, Path]:
    """Each folder of shards, by the name of its source."""
    splits: dict[str, Path] = {}
    for manifest in [*export.glob("manifest.json"), *sorted(export.glob("*/manifest.json"))]:
        source = Path(read_manifest(manifest.parent).source).name
        if splits.setdefault(source, manifest.parent) != manifest.parent:
            raise UsageError(f"{splits[source]} and {manifest.parent} are both shards of {source}; move one away")
    if not splits:
        raise FileError(f"{export} holds no shards; split its models with an output folder inside it")
    return splits


@contextlib.contextmanager
def _sessions_from(open_session: Callable[..., Any], whole: Any) -> Iterator[None]:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("optimum.onnxruntime.modeling")]
    modules = [module for module in modules if getattr(module, "InferenceSession", None) is whole]
    try:
        for module in modules:
            vars(module)["InferenceSession"] = open_session
        yield
    finally:
        for module in modules:
            vars(module)["InferenceSession"] = whole
