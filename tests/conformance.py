"""Hold `onnxsplit shapes` against ONNX's own node test cases, as they are and with symbolic input dimensions."""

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
        if expected is not None and output.name in inferred:
            grades.append(grade(inferred[output.name], expected, sizes))
            if grades[-1] == "wrong":
                print(f"{case.name}: {inferred[output.name]} is {expected.dtype}{list(expected.shape)} at {sizes}")
    return grades


def main():
    warnings.simplefilter("ignore")
    cases, wrong = collect_testcases(None), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        for symbolic, constant in [(False, False), (True, False), (False, True), (True, True)]:
            run = partial(run_case, sys.argv[1], Path(folder), symbolic, constant)
            grades = Counter(grade for grades in pool.map(run, cases) for grade in grades)
            print(f"{len(cases)} cases, {symbolic=}, {constant=}: {dict(grades)}", flush=True)
            wrong += grades["wrong"]
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
