"""No proven pair may differ in ONNX Runtime. Set ONNXSPLIT_PAIRS and ONNXSPLIT_SEED for a longer run."""

import multiprocessing
import os
import random
from collections import Counter
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import numpy as np
import onnx
import onnxruntime as ort

import onnxsplit
from mutations import MUTATIONS
from random_graphs import feeds, random_model

PAIRS = int(os.environ.get("ONNXSPLIT_PAIRS", "400"))
FIRST_SEED = int(os.environ.get("ONNXSPLIT_SEED", "0"))
MUTANTS_OF_EACH = 10
LEVELS = [ort.GraphOptimizationLevel.ORT_DISABLE_ALL, ort.GraphOptimizationLevel.ORT_ENABLE_ALL]


def outcomes(path):
    """The outputs for each level of optimization and each feed, or None where the runtime fails."""
    found = []
    for level in LEVELS:
        options = ort.SessionOptions()
        options.graph_optimization_level = level
        options.log_severity_level = 4
        options.intra_op_num_threads = 1
        try:
            session = ort.InferenceSession(path, options)
        except Exception:
            session = None
        for feed in feeds():
            try:
                found.append(session.run(None, feed))
            except Exception:
                found.append(None)
    return found


class Runtime:
    """Runs models in another process, since some mutants crash ONNX Runtime."""

    def __init__(self):
        self.pool = None

    def outcomes(self, path):
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.pool.submit(outcomes, os.path.abspath(path)).result()
        except BrokenExecutor:
            self.pool = None
            return [None for _ in LEVELS for _ in feeds()]


def are_equal(first, second):
    return first.shape == second.shape and first.dtype == second.dtype and np.allclose(first, second, equal_nan=True)


def differ(source, mutant):
    """A proof is about the inputs on which the source runs."""
    return any(
        expected is not None and (got is None or len(got) != len(expected) or not all(map(are_equal, got, expected)))
        for expected, got in zip(source, mutant, strict=True)
    )


def mutate(model, choices):
    mutant, applied = onnx.ModelProto(), []
    while not applied or mutant == model:
        mutant.CopyFrom(model)
        applied = choices.choices(MUTATIONS, k=choices.choice([1, 1, 2]))
        try:
            for mutation in applied:
                mutation(mutant, choices)
        except IndexError:
            applied = []
    return mutant, [mutation.__name__ for mutation in applied]


def is_proven(source, other):
    try:
        return onnxsplit.prove(source, other).ok
    except onnxsplit.ModelError:
        return False


def test_a_proven_mutant_gives_the_results_of_its_source():
    tally, false_proofs, runtime = Counter(), [], Runtime()
    for seed in range(FIRST_SEED, FIRST_SEED + PAIRS // MUTANTS_OF_EACH):
        model, choices = random_model(seed), random.Random(seed)
        onnx.save(model, "source.onnx")
        expected = runtime.outcomes("source.onnx")
        assert is_proven("source.onnx", "source.onnx"), seed
        tally["sources that run"] += all(outputs is not None for outputs in expected)

        for index in range(MUTANTS_OF_EACH):
            mutant, applied = mutate(model, choices)
            onnx.save(mutant, "mutant.onnx")
            proven = is_proven("source.onnx", "mutant.onnx")
            differs = differ(expected, runtime.outcomes("mutant.onnx"))
            tally.update(proven=proven, different=differs)
            if proven and differs:
                false_proofs.append((seed, index, applied))

    print(f"{PAIRS} pairs: {dict(tally)}")
    assert false_proofs == []
    # A prover that proves nothing would pass, and so would mutations that change nothing.
    assert tally["proven"] > PAIRS / 8
    assert tally["different"] > PAIRS / 8
    assert tally["sources that run"] > 0.8 * PAIRS / MUTANTS_OF_EACH
