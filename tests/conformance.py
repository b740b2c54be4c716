"""Hold `onnxsplit shapes` against ONNX's own node test cases, as they are and with symbolic input dimensions.

It fails if a shape is wrong, if an output is missing, or if fewer are exact than LEAST_EXACT says.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

# Each is (symbolic, constant): whether input dimensions are symbols, and whether small inputs are stored.
MODES = [(False, False), (True, False), (False, True), (True, True)]
# For each release of onnx, whose cases differ: how many outputs are exact in each mode. Raise these as rules improve.
LEAST_EXACT = {"1.21": [1677, 1636, 1923, 1893]}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def prepare(case, symbolic, constant):
    """The model with nothing declared about its outputs, and the size of each symbol that it was given."""
    model, sizes = onnx.ModelProto(), {}
    model.CopyFrom(case.model)
    graph = model.graph
    for output in graph.output:
        output.ClearField("type")
    for index, (info, value) in enumerate(zip(list(graph.input), case.data_sets[0][0], strict=False)):
        array = as_array(value)
        if constant and index > 0 and array is not None and array.ndim < 2:
            graph.input.remove(info)
            graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
        elif array is not None:
            for axis, (dim, size) in enumerate(zip(info.type.tensor_type.shape.dim, array.shape, strict=False)):
                if symbolic or not dim.HasField("dim_value"):
                    dim.dim_param = f"s{index}_{axis}"
                    sizes[dim.dim_param] = size
    return model, sizes


def grade(tensor, expected, sizes):
    element = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(expected.dtype)).lower()
    if tensor["type"] not in (None, element, f"optional({element})"):
        return "wrong"
    if tensor["shape"] is None:
        return "open"
    if len(tensor["shape"]) != expected.ndim:
        return "wrong"
    for dim, size in zip(tensor["shape"], expected.shape, strict=True):
        if "unknown_" not in str(dim) and eval(str(dim), {}, sizes) != size:
            return "wrong"
    return "exact" if tensor["exact"] else "open"


def run_case(tool, folder, symbolic, constant, case):
    path = folder / f"{case.name}.onnx"
    model, sizes = prepare(case, symbolic, constant)
    path.write_bytes(model.SerializeToString())
    done = subprocess.run([tool, "shapes", path, "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{case.name}: exit {done.returncode}: {done.stderr.strip()}")
        return ["wrong"]
    inferred = {tensor["name"]: tensor for tensor in json.loads(done.stdout)["tensors"]}
    grades = []
    for output, value in zip(model.graph.output, case.data_sets[0][1], strict=True):
        expected = as_array(value)
        if expected is None:
            continue
        tensor = inferred.get(output.name)
        grades.append(grade(tensor, expected, sizes) if tensor else "missing")
        if grades[-1] in ("wrong", "missing"):
            print(f"{case.name}: {tensor or output.name} is {expected.dtype}{list(expected.shape)} at {sizes}")
    return grades


def main():
    warnings.simplefilter("ignore")
    release = ".".join(onnx.__version__.split(".")[:2])
    cases, failed = collect_testcases(None), False
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        for (symbolic, constant), least in zip(MODES, LEAST_EXACT.get(release, [0] * len(MODES)), strict=True):
            run = partial(run_case, sys.argv[1], Path(folder), symbolic, constant)
            grades = Counter(grade for grades in pool.map(run, cases) for grade in grades)
            print(f"{len(cases)} cases, {symbolic=}, {constant=}: {dict(grades)}", flush=True)
            if grades["exact"] < least:
                print(f"only {grades['exact']} outputs are exact, and {least} were before")
            failed |= grades["wrong"] > 0 or grades["missing"] > 0 or grades["exact"] < least
    if release not in LEAST_EXACT:
        sys.exit(f"there are no figures for the cases of onnx {release}; add those above to LEAST_EXACT")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
