"""A function for each command, with a keyword for each flag. python/src/module.cpp reads the arguments by name."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, cast

from _onnxsplit_command import name_runtime
from onnxsplit import _core
from onnxsplit._errors import Error, UsageError
from onnxsplit._listener import Progress
from onnxsplit._record import R, read_record
from onnxsplit._results import CheckReport, Inspection, Manifest, ProveReport, ShapeReport, VerifyReport, WrittenModel

StrPath: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
OpList: TypeAlias = StrPath | Collection[str]
Size: TypeAlias = int | str
Sizes: TypeAlias = Mapping[str, int]
FixedInputs: TypeAlias = Mapping[str, bool | int | float | str | Sequence[Any]]
Weights: TypeAlias = Literal["auto", "external", "embed", "reference", "shared"]


def split(
    model: StrPath,
    output: StrPath | None = None,
    *,
    num_splits: int | None = None,
    max_size: Size | None = None,
    assignments: Manifest | Mapping[str, Any] | StrPath | None = None,
    cut_at: Sequence[Names] | None = None,
    devices: str | Sequence[Size] | None = None,
    supported_ops: OpList | None = None,
    unsupported_ops: OpList | None = None,
    balance: Literal["layers", "bytes", "flops", "memory"] | None = None,
    separate_embeddings: bool = False,
    separate_head: bool = False,
    block: Names | None = None,
    fix_input: FixedInputs | None = None,
    fix_defaults: bool = False,
    dim: Sizes | None = None,
    variant: Mapping[str, FixedInputs] | None = None,
    weights: Weights | None = None,
    max_tensor_size: Size | None = None,
    max_file_size: Size | None = None,
    workload: Mapping[str, int | Sizes] | None = None,
    link: str | None = None,
    recompute: bool = False,
    dry_run: bool = False,
    report: StrPath | None = None,
    genai_config: StrPath | None = None,
    prove: bool = False,
    verify: bool = False,
    inputs: StrPath | Sequence[StrPath] | None = None,
    save_inputs: StrPath | None = None,
    provider: str | None = None,
    rtol: float = 0,
    atol: float = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Manifest:
    """Cut a model into shards that give the same results.

    Say where to cut with one of `num_splits`, `max_size`, `assignments`, `cut_at`, `devices` and the lists of ops.
    With none of them, the plan in the model's metadata is used. If the call fails or is interrupted, an earlier result
    in `output` stays whole.

    Args:
        model: The .onnx file.
        output: The folder to write. Default: `<model's stem>_splits`.
        num_splits: Make this many shards.
        max_size: Make the fewest shards that each stay within this size on disk: bytes, or a text such as "2GB".
        assignments: Follow a plan: a manifest, a dict from name to shard, the text "a=0;b=1", or a file with one.
            It must keep `max_size` and `devices`, or else the limits that it records.
        cut_at: A boundary for each entry: a shard ends with just what it needs. An entry is a tensor, a node or a
            module, or a list of those.
        devices: Make a shard for each device, that fits its memory: "8GB@3,2GB", or a list. `@3` is a speed,
            and so is `@2TFLOPS`.
        supported_ops: Cut for a device that runs only these op types, at static shapes: a list, its text, or a file.
            The host runs the rest. `num_splits` is then the most shards, and `max_size` is for the device's.
        unsupported_ops: The same, for a device that runs all but these op types, nodes or modules.
        balance: Deal the layers evenly (the default), or give the heaviest shard the least bytes, flops or memory.
        separate_embeddings: Make one more shard of what comes before the first layer.
        separate_head: Make one more shard of what comes after the last layer.
        block: The blocks whose children are the layers.
        fix_input: Make these inputs constants, and replace each If that they decide by its branch. A value is a
            number, a bool, or nested lists of those.
        fix_defaults: Make each input that has a default a constant.
        dim: Give symbolic dimensions a size, in every shard.
        variant: Write a set of shards for each entry, with the same cuts and over the same data files. An entry fixes
            dimensions and inputs: `{"prefill": {"sequence_length": 64}, "decode": {"sequence_length": 1}}`.
        weights: Where the weights go: as in the source (the default), in data files, inside the shards, left in
            the source's files, or in data files that the shards share.
        max_tensor_size: Divide each weight that is larger than this.
        max_file_size: Write no file that is larger than this.
        workload: The sizes at which flops and memory are counted, and inputs are made up. The shards stay dynamic. An
            entry may be a named workload, and the plan then fits each: `{"batch": 1, "prompt": {"length": 1024}}`.
        link: The rate between `devices`, whose speeds must then be absolute: "1Gbit" or "100MB" a second.
        recompute: Let each shard work masks and position tables out again, so that they do not cross.
        dry_run: Plan, but write no shards.
        report: Draw the plan as a web page, in this .html file.
        genai_config: From this genai_config.json, write one that runs the shards as a pipeline.
        prove: Run `prove` on the result, and raise `Error` unless it is proven.
        verify: Run `verify` on the result, and raise `Error` if it finds a fault.
        inputs: As for `verify`.
        save_inputs: As for `verify`.
        provider: As for `verify`.
        rtol: As for `verify`.
        atol: As for `verify`.
        jobs: Copy on this many threads. Default: one for each core, up to 8.
        progress: Called with the bytes written so far and their total. An exception from it cancels the split.

    Returns:
        The manifest that is written beside the shards.
    """
    for keyword, wanted in (("prove", prove), ("verify", verify)):
        if wanted not in (True, False):
            raise UsageError(f"{keyword} must be True or False, not {wanted!r}")
        if wanted and dry_run:
            raise UsageError(f"a dry run writes no shards to {keyword}; drop {keyword} or dry_run")
    if not verify and (inputs is not None or save_inputs is not None or provider is not None or rtol or atol):
        raise UsageError("inputs, save_inputs, provider, rtol and atol are for verifying; add verify=True")
    if output is None:
        output = f"{Path(model).stem}_splits" if isinstance(model, str | os.PathLike) else ""
    assignments = _plan_text(assignments)
    supported_ops, unsupported_ops = _list_text(supported_ops), _list_text(unsupported_ops)
    if isinstance(cut_at, list | tuple):
        cut_at = [",".join(map(str, names)) if isinstance(names, list | tuple) else names for names in cut_at]

    manifest = _run("split", Manifest, locals())
    if prove:
        _require_proven(model, output)
    if verify:
        shared = {name: size for name, size in (workload or {}).items() if not isinstance(size, Mapping)}
        sizes = manifest.workload if manifest.workloads and not manifest.variants else shared
        options = {"inputs": inputs, "save_inputs": save_inputs, "provider": provider, "rtol": rtol, "atol": atol}
        _require_verified(model, output, workload=None if inputs else sizes, **options)
    return manifest


def inspect(
    model: StrPath,
    *,
    block: Names | None = None,
    fix_input: FixedInputs | None = None,
    fix_defaults: bool = False,
    cuts: bool = False,
    workload: Sizes | None = None,
    recompute: bool = False,
) -> Inspection:
    """Describe a model's inputs and outputs, and the layers that `split` would find in it.

    Args:
        model: The .onnx file.
        block: As for `split`.
        fix_input: As for `split`.
        fix_defaults: As for `split`.
        cuts: Also list every place where the model can be cut.
        workload: Count flops and memory at these sizes.
        recompute: Leave out of the cuts what `split` would then work out again.
    """
    return _run("inspect", Inspection, locals())


def shapes(
    model: StrPath, output: StrPath | None = None, *, dim: Sizes | None = None, progress: Progress | None = None
) -> ShapeReport:
    """Infer the type and the symbolic shape of each tensor.

    Args:
        model: The .onnx file.
        output: Also write the model here, with the inferred value_info.
        dim: Give symbolic dimensions a size.
        progress: As for `split`.
    """
    return _run("shapes", ShapeReport, locals())


def extract(
    model: StrPath,
    output: StrPath,
    *,
    from_: Names | None = None,
    to: Names | None = None,
    rename: Mapping[str, str] | None = None,
    block: Names | None = None,
    fix_input: FixedInputs | None = None,
    fix_defaults: bool = False,
    dim: Sizes | None = None,
    weights: Weights | None = None,
    max_tensor_size: Size | None = None,
    max_file_size: Size | None = None,
    progress: Progress | None = None,
) -> WrittenModel:
    """Write a part of a model as a model of its own.

    Args:
        model: The .onnx file.
        output: The .onnx file to write.
        from_: Start at these tensors, at these nodes' outputs, or at what enters these modules.
        to: End at these tensors, at these nodes' outputs, or at what leaves these modules. Default: the outputs.
        rename: Give tensors other names, from old to new.
        block: As for `split`.
        fix_input: As for `split`.
        fix_defaults: As for `split`.
        dim: As for `split`.
        weights: As for `split`.
        max_tensor_size: As for `split`.
        max_file_size: As for `split`.
        progress: As for `split`.
    """
    return _run("extract", WrittenModel, locals())


def merge(
    sources: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    connect: Mapping[str, Names] | None = None,
    weights: Weights | None = None,
    progress: Progress | None = None,
) -> WrittenModel:
    """Join shards or models into one model, by tensor name.

    Args:
        sources: A folder of shards, or .onnx files in running order.
        output: The .onnx file to write.
        connect: Outputs, each with the input of another name that it feeds in a later model, or a list of those.
        weights: As for `split`.
        progress: As for `split`.
    """
    return _run("merge", WrittenModel, locals())


def check(path: StrPath) -> CheckReport:
    """Check that a model, or a folder of shards, is valid, without loading weights.

    Args:
        path: An .onnx file, or a folder of shards.
    """
    return _run("check", CheckReport, locals())


def verify(
    model: StrPath,
    folder: StrPath | None = None,
    *,
    inputs: StrPath | Sequence[StrPath] | None = None,
    dim: Sizes | None = None,
    workload: Sizes | None = None,
    save_inputs: StrPath | None = None,
    rtol: float = 0,
    atol: float = 0,
    provider: str | None = None,
    layers: bool = False,
) -> VerifyReport:
    """Run a model and its shards in the `onnxruntime` package's runtime, and compare every output.

    Args:
        model: The .onnx file.
        folder: Its shards, or one other .onnx file. Default, with a provider: the model itself.
        inputs: A file from `numpy.savez` for each run, or a folder of them. Default: made-up inputs.
        dim: Sizes for the made-up inputs.
        workload: The same as `dim`.
        save_inputs: Write what each shard was fed into this folder, as split_K.npz. With `layers`, what the worst layer
            was fed, as worst_layer.npz.
        rtol: For a provider, or for changed shards: the share of itself by which a value may be off.
        atol: Likewise, the amount by which it may be off on top of that.
        provider: Run the shards on this provider of ONNX Runtime, such as "CUDA" or "QNN:backend_type=htp".
        layers: Compare layer by layer, and name the worst.
    """
    name_runtime()
    return _run("verify", VerifyReport, locals())


def prove(model: StrPath, other: StrPath) -> ProveReport:
    """Show that shards, or another file, are the same model on every input. This runs nothing, and needs no runtime.

    Args:
        model: The .onnx file, or a folder of shards.
        other: A folder of shards, or another .onnx file.
    """
    return _run("prove", ProveReport, locals())


def _run(command: str, result: type[R], arguments: dict[str, Any]) -> R:
    return read_record(result, json.loads(_core.run(command, **arguments)))


def _plan_text(plan: Manifest | Mapping[str, Any] | StrPath | None) -> str | None:
    if isinstance(plan, Manifest):
        plan = plan.to_dict()
    if isinstance(plan, Mapping):
        return json.dumps(dict(plan), default=int)  # for NumPy's integers
    return os.fspath(plan) if isinstance(plan, os.PathLike) else plan


def _list_text(ops: OpList | None) -> str | None:
    if isinstance(ops, os.PathLike):
        return os.fspath(ops)
    is_collection = isinstance(ops, Collection) and not isinstance(ops, str)
    return "".join(f"{op}\n" for op in ops) if ops is not None and is_collection else cast(str | None, ops)


def _require_proven(model: StrPath, folder: StrPath) -> None:
    report = prove(model, folder)
    if not report.ok:
        raise Error(f"the shards in {folder} were written, but are not proven ({report.verdict}): {report.fault}")


def _require_verified(model: StrPath, folder: StrPath, **options: Any) -> None:
    faults = [f"on {run.inputs}, {run.fault}" for run in verify(model, folder, **options).runs if run.fault]
    if faults:
        raise Error(f"the shards in {folder} were written, but fail to verify: {'; '.join(faults)}")
