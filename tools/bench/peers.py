"""Cut parts out of a model with another tool, and print the seconds that it took after its imports.

None of them finds cuts as we do, so each gets them from a manifest of ours, at no cost in time. To extract one
part, it gets a manifest of that part alone.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

Manifest = dict[str, Any]
Splitter = Callable[[Path, Manifest, Path], None]


def edges(shard: Manifest) -> list[list[str]]:
    return [[tensor["name"] for tensor in shard[side]] for side in ("inputs", "outputs")]


def onnx_utils() -> Splitter:
    def split(source: Path, manifest: Manifest, folder: Path) -> None:
        graph_only = onnx.load(source, load_external_data=False)
        extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(graph_only, data_prop=True))
        for shard in manifest["shards"]:
            part = extractor.extract_model(*edges(shard))
            onnx.load_external_data_for_model(part, str(source.parent))
            onnx.save(part, folder / shard["file"], save_as_external_data=True, location=shard["file"] + ".data")

    return split


def onnx_ir() -> Splitter:
    import onnx_ir as ir
    from onnx_ir.passes.common import ShapeInferencePass

    def split(source: Path, manifest: Manifest, folder: Path) -> None:
        model = ShapeInferencePass(strict_mode=False)(ir.load(source)).model
        for shard in manifest["shards"]:
            part = ir.Model(ir.convenience.extract(model.graph, *edges(shard)), ir_version=model.ir_version)
            ir.save(part, folder / shard["file"], external_data=shard["file"] + ".data")

    return split


def polygraphy() -> Splitter:
    from polygraphy.backend.onnx import extract_subgraph, onnx_from_path, save_onnx
    from polygraphy.common import TensorMetadata
    from polygraphy.logger import G_LOGGER

    G_LOGGER.module_severity = G_LOGGER.ERROR

    def metadata(tensors: list[dict[str, Any]]) -> Any:
        listed = TensorMetadata()
        for tensor in tensors:
            listed.add(tensor["name"], {"float": "float32"}.get(tensor["type"], tensor["type"]), tensor["shape"])
        return listed

    def split(source: Path, manifest: Manifest, folder: Path) -> None:
        for shard in manifest["shards"]:
            model = onnx_from_path(str(source))
            part = extract_subgraph(model, metadata(shard["inputs"]), metadata(shard["outputs"]))
            save_onnx(part, str(folder / shard["file"]), external_data_path=shard["file"] + ".data")

    return split


def olive() -> Splitter:
    # Outside CI, Olive sends a heartbeat before it reads its opt-out.
    os.environ.update(OLIVE_DISABLE_TELEMETRY="1", CI="1")
    from olive.model import ONNXModelHandler
    from olive.passes.olive_pass import create_pass_from_dict
    from olive.passes.onnx.split import SplitModel

    def split(source: Path, manifest: Manifest, folder: Path) -> None:
        config = {"split_assignments": manifest["split_assignments"]}
        create_pass_from_dict(SplitModel, config, disable_search=True).run(ONNXModelHandler(str(source)), str(folder))

    return split


def main() -> None:
    peer, source, plan, folder = sys.argv[1:]
    split = {"onnx.utils": onnx_utils, "onnx_ir": onnx_ir, "polygraphy": polygraphy, "olive": olive}[peer]()
    manifest = json.loads(Path(plan).read_text())
    start = time.perf_counter()
    split(Path(source), manifest, Path(folder))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
