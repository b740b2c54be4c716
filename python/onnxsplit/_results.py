"""What the commands return. The manual explains each key: docs/manifest.md and docs/commands.md.

A key that the library does not always write has a default here.
"""

from dataclasses import dataclass, field
from typing import Any

from onnxsplit._record import Record


@dataclass(frozen=True, kw_only=True)
class Tensor(Record):
    """A name with a type such as "float" or "seq(int64)", and a shape of sizes and expressions. None is unknown."""

    name: str
    type: str | None
    shape: list[int | str] | None


@dataclass(frozen=True, kw_only=True)
class ShardInput(Tensor):
    """`from_` is the shard that gives the tensor, or None for an input of the model."""

    from_: int | None
    only_measured: bool = False


@dataclass(frozen=True, kw_only=True)
class ShardOutput(Tensor):
    """`to` lists the shards that read the tensor; `model_output` says whether the model gives it too."""

    to: list[int]
    model_output: bool


@dataclass(frozen=True, kw_only=True)
class Shard(Record):
    """One shard. Its files are named relative to the manifest."""

    file: str
    data_files: list[str]
    layers: list[str]
    nodes: int
    weight_bytes: int
    file_bytes: int
    inputs: list[ShardInput]
    outputs: list[ShardOutput]
    flops: int | None = None
    peak_bytes: int | None = None
    ops: dict[str, int] = field(default_factory=dict)
    on_device: bool | None = None
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class OffDevice(Record):
    """An op type, a listed name or open sizes, with the work that it keeps off a device."""

    cause: str
    flops: int
    nodes_between: int


@dataclass(frozen=True, kw_only=True)
class Block(Record):
    """A module whose numbered children are layers, such as "model.layers"."""

    name: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Variant(Record):
    """One set of shards, among several with the same cuts."""

    settings: dict[str, Any]
    shards: list[Shard]


@dataclass(frozen=True, kw_only=True)
class Manifest(Record):
    """What manifest.json holds."""

    format_version: int
    source: str
    found_by: str
    blocks: list[Block]
    split_assignments: dict[str, int]
    settings: dict[str, Any]
    shards: list[Shard]
    shard_starts: dict[str, int] = field(default_factory=dict)
    extra_files: list[str] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    unread_defaults: dict[str, str | None] = field(default_factory=dict)
    workload: dict[str, int] = field(default_factory=dict)
    variants: dict[str, Variant] = field(default_factory=dict)
    limits: dict[str, Any] = field(default_factory=dict)
    off_device: list[OffDevice] = field(default_factory=list)
    workloads: dict[str, dict[str, int]] = field(default_factory=dict)
    implied_sizes: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Layer(Record):
    """A layer, or what runs before the first or after the last."""

    name: str
    nodes: int
    weight_bytes: int


@dataclass(frozen=True, kw_only=True)
class InspectedBlock(Block):
    """A block with its layers."""

    layers: list[Layer]


@dataclass(frozen=True, kw_only=True)
class Cut(Record):
    """A place to cut. `cut_at` cuts there, and `weight_bytes` and `flops` are of all that runs before it."""

    cut_at: str
    before: str | None
    crossing: list[Tensor]
    crossing_bytes: int
    weight_bytes: int
    flops: int


@dataclass(frozen=True, kw_only=True)
class Inspection(Record):
    """A model's inputs, outputs and layers. `notes` says what was passed over, and why."""

    source: str
    nodes: int
    weight_bytes: int
    inputs: list[Tensor]
    outputs: list[Tensor]
    found_by: str
    blocks: list[InspectedBlock]
    embeddings: Layer
    head: Layer
    notes: list[str]
    ops: dict[str, int] = field(default_factory=dict)
    workload: dict[str, int] = field(default_factory=dict)
    flops: int | None = None
    peak_bytes: int | None = None
    cuts: list[Cut] = field(default_factory=list)
    cuts_left_out: int = 0


@dataclass(frozen=True, kw_only=True)
class InferredTensor(Tensor):
    """`exact` says that every dimension follows from the dimensions of the model's inputs."""

    exact: bool


@dataclass(frozen=True, kw_only=True)
class ShapeReport(Record):
    """Each node's outputs, in running order. `blocked_by` counts the tensors that each op left open."""

    total: int
    exact: int
    blocked_by: dict[str, int]
    tensors: list[InferredTensor]


@dataclass(frozen=True, kw_only=True)
class WrittenModel(Record):
    """What `extract` or `merge` wrote. The fields mean what they do for a shard."""

    file: str
    data_files: list[str]
    nodes: int
    weight_bytes: int
    file_bytes: int
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass(frozen=True, kw_only=True)
class Report(Record):
    """A verdict. It is true if it is `ok`, so that `assert onnxsplit.check(path)` can fail."""

    ok: bool

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True, kw_only=True)
class CheckReport(Report):
    """It is `ok` if there are no faults."""

    faults: list[str]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class OutputComparison(Record):
    """`max_error` is None where a type, a shape or a NaN differs. An empty or all-NaN output has no values."""

    name: str
    matches: bool
    max_error: float | None
    has_values: bool


@dataclass(frozen=True, kw_only=True)
class ShardRun(Record):
    """The time of one run. With a provider, the nodes that it took and those that it left, by op type."""

    file: str
    seconds: float
    on_provider: dict[str, int] = field(default_factory=dict)
    on_cpu: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class LayerComparison(Record):
    """`snr_db` is after all earlier layers. `own_snr_db` and `max_error` are of the layer alone. 200 dB is equal."""

    name: str
    snr_db: float
    own_snr_db: float
    max_error: float | None
    on_cpu: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class VerifyRun(Record):
    """`inputs` is the file, or the sizes that were made up. `fault` is None if the shards gave the model's results."""

    inputs: str
    fault: str | None
    first_wrong_shard: int | None
    outputs: list[OutputComparison]
    variant: str | None = None
    shards: list[ShardRun] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class VerifyReport(Report):
    """`onnxruntime` is the version that ran the model. With `rtol` and `atol` at 0, it compared bit for bit."""

    onnxruntime: str
    tolerance: float
    rtol: float
    atol: float
    runs: list[VerifyRun]
    provider: str | None = None
    layers: list[LayerComparison] = field(default_factory=list)
    worst_layer: str | None = None
    extract_command: str | None = None


@dataclass(frozen=True, kw_only=True)
class ModelDifference(Record):
    """A node or a weight that is not as in the source, with the source's layer in which it lies."""

    layer: str | None
    file: str | None
    node: str | None
    weight: str | None
    fault: str


@dataclass(frozen=True, kw_only=True)
class ProveReport(Report):
    """`verdict` is "proven", "different" or "undecided". `file`, `node` and `weight` say where the `fault` lies.

    The proof holds for the inputs that meet the `conditions`, such as "batch=1".
    """

    verdict: str
    fault: str | None
    file: str | None
    node: str | None
    weight: str | None
    conditions: list[str]
    outputs: int
    compared_bytes: int
    differences: list[ModelDifference] = field(default_factory=list)
