"""Holds divided weights and shards against their source, on a runtime other than ONNX Runtime's CPU.

    python hold_readers.py webgpu|qnn|qnn-v68|openvino PROGRAM

Wherever a reader runs the whole model, it must give the same results for what onnxsplit writes. And if it took the
op that is divided, it must leave no other kind of op to the CPU than it did for the whole.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.update(CI="1", ORT_DISABLE_TELEMETRY="1", ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER="1")

import numpy as np
import onnx
import onnxruntime as ort
from divided_models import CASES

# Snapdragon X Elite, and an older chip that has no float16.
CHIPS = {"qnn": {"soc_model": "60"}, "qnn-v68": {"soc_model": "35", "htp_arch": "68"}}

# A reader that runs nothing would pass, so each must take the divided op of these.
MUST_TAKE = {
    "webgpu": ["table", "table, opset 10", "int4 blocks", "packed blocks", "MatMul", "Conv", "MatMulNBits"],
    "qnn": ["table", "float16 table", "MatMul", "Gemm", "Conv", "QDQ table", "QDQ MatMul", "QDQ Conv and Relu"],
    "qnn-v68": ["int32 table", "QDQ table", "QDQ MatMul", "QDQ Conv and Relu"],
    "openvino": ["table", "QDQ table", "MatMul", "Conv", "MatMulNBits", "QDQ Conv and Relu"],
}


class Plugin:
    """A provider of ONNX Runtime that comes in a package of its own."""

    def __init__(self, name):
        if name == "webgpu":
            import onnxruntime_ep_webgpu as plugin

            self.options = {}
        else:
            import onnxruntime_qnn as plugin

            self.options = {"backend_path": plugin.get_qnn_htp_path(), **CHIPS[name]}
        ort.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
        self.device = next(device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name())

    def load(self, path):
        """A function that runs the model, and the op types that are left to the CPU."""
        options = ort.SessionOptions()
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_provider_for_devices([self.device], self.options)
        session = ort.InferenceSession(path, options, enable_fallback=False)

        def run(values):
            results = session.run(None, {value.name: values[value.name] for value in session.get_inputs()})
            return {value.name: result for value, result in zip(session.get_outputs(), results, strict=True)}

        parts = session.get_provider_graph_assignment_info()
        return run, {node.op_type for part in parts if "CPU" in part.ep_name for node in part.get_nodes()}


class OpenVino:
    def __init__(self):
        import openvino

        self.core = openvino.Core()

    def load(self, path):
        model = self.core.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

        def run(values):
            results = model({name: values[name] for port in model.inputs for name in port.names & values.keys()})
            return {name: results[port] for port in model.outputs for name in port.names}

        return run, set()


def run_files(reader, paths, feeds):
    """`y` for each feed, and the op types that are left to the CPU."""
    tensors, on_cpu = [dict(feed) for feed in feeds], set()
    for path in paths:
        run, left = reader.load(path)
        on_cpu |= left
        for values in tensors:
            values.update(run(values))
    return [values["y"] for values in tensors], on_cpu


def split(program, source, folder, *flags):
    command = [program, source, "-o", folder, "--prove", "--quiet", *map(str, flags)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return [folder / shard["file"] for shard in json.loads((folder / "manifest.json").read_text())["shards"]]


def are_close(got, wanted):
    """Rows of a table differ by far more than an NPU's float16 rounds."""
    tolerance = 2e-3 * np.abs(wanted.astype(np.float64)).max()
    return got.shape == wanted.shape and np.allclose(got.astype(np.float64), wanted, rtol=0, atol=tolerance)


def find_faults(reader, program, case, source, whole):
    whole_results, whole_on_cpu = whole
    cpu = ort.InferenceSession(source, providers=["CPUExecutionProvider"])
    ways = [["-n", 1, "--max-tensor-size", case.limit]]
    if case.is_table:
        ways.append(["--max-size", source.stat().st_size * 3 // 4])

    for index, flags in enumerate(ways):
        paths = split(program, source, source.parent / f"shards{index}", *flags)
        results, on_cpu = run_files(reader, paths, case.feeds)
        if case.divided_op not in whole_on_cpu and on_cpu - whole_on_cpu:
            yield f"{flags} leaves {on_cpu - whole_on_cpu} to the CPU"

        for feed, got, on_reader in zip(case.feeds, results, whole_results, strict=True):
            (truth,) = cpu.run(None, feed)
            # A reader may itself be wrong on some ids, or round a product in its own way.
            has_one_answer = not case.is_table or are_close(on_reader, truth)
            if has_one_answer and not are_close(got, on_reader) and not are_close(got, truth):
                yield f"{flags} gives other results for {feed if case.is_table else 'noise'}"


def main():
    name, program = sys.argv[1:]
    ort.set_default_logger_severity(4)
    reader = OpenVino() if name == "openvino" else Plugin(name)

    failed, skipped = [], []
    for title, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "model.onnx"
            onnx.save(case.model, source)
            try:
                whole = run_files(reader, [source], case.feeds)
            except Exception:  # each runtime has errors of its own for an op that it lacks
                whole = None

            faults = [] if whole is None else list(find_faults(reader, program, case, source, whole))
            if title in MUST_TAKE[name] and (whole is None or case.divided_op in whole[1]):
                faults.append("the reader does not take the whole model")
            for fault in faults:
                print(f"{name}, {title}: {fault}", flush=True)
            failed += [title] if faults else []
            skipped += [title] if whole is None and not faults else []

    if skipped:
        print(f"{name} does not run the source of: {'; '.join(skipped)}")
    print(f"{name}: {len(CASES) - len(failed) - len(skipped)} passed, {len(failed)} failed, {len(skipped)} skipped")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
