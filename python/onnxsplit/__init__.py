"""Cut an ONNX model into shards that give the same results bit for bit, and run them.

manifest = onnxsplit.split("model.onnx", "shards", num_splits=4)
outputs = onnxsplit.Pipeline("shards").run(None, feed)
"""

from onnxsplit import _core
from onnxsplit._commands import check, extract, inspect, merge, prove, shapes, split, verify
from onnxsplit._errors import Error, FileError, ModelError, PlanError, UsageError
from onnxsplit._pipeline import Pipeline
from onnxsplit._results import (
    Block,
    CheckReport,
    Cut,
    InferredTensor,
    InspectedBlock,
    Inspection,
    Layer,
    LayerComparison,
    Manifest,
    ModelDifference,
    OffDevice,
    OutputComparison,
    ProveReport,
    ShapeReport,
    Shard,
    ShardInput,
    ShardOutput,
    ShardRun,
    Tensor,
    Variant,
    VerifyReport,
    VerifyRun,
    WrittenModel,
)
from onnxsplit._route import NodeArg

__version__ = _core.version()

__all__ = [
    "Block",
    "CheckReport",
    "Cut",
    "Error",
    "FileError",
    "InferredTensor",
    "InspectedBlock",
    "Inspection",
    "Layer",
    "LayerComparison",
    "Manifest",
    "ModelDifference",
    "ModelError",
    "NodeArg",
    "OffDevice",
    "OutputComparison",
    "Pipeline",
    "PlanError",
    "ProveReport",
    "ShapeReport",
    "Shard",
    "ShardInput",
    "ShardOutput",
    "ShardRun",
    "Tensor",
    "UsageError",
    "Variant",
    "VerifyReport",
    "VerifyRun",
    "WrittenModel",
    "__version__",
    "check",
    "extract",
    "inspect",
    "merge",
    "prove",
    "shapes",
    "split",
    "verify",
]
