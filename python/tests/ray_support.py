"""For the tests that start Ray. They run only under tools/isolated, as in `.ci/run ray`."""

import os
import time

import numpy as np
import ray

import support

# The actors cannot import the tests' modules.
ray.cloudpickle.register_pickle_by_value(support)

STORE_BYTES = 300_000_000


def start_ray(**keywords):
    assert os.environ.get("ONNXSPLIT_ISOLATED"), "Ray needs a network of its own; run this under tools/isolated"
    return ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=STORE_BYTES, **keywords)


def inside(pipeline, index, look):
    """What `look` returns for the stage of this shard, in the actor's own process."""
    return ray.get(pipeline._cluster._stages[index].__ray_call__.remote(look))


def eventually(holds):
    """The limit is there only to turn a hang into a failure."""
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def token_feed(ids, total):
    return {"input_ids": np.array([ids]), "attention_mask": np.ones((1, total), np.int64)}


def generate_whole(session, prompt, empty_cache, count):
    """The greedy tokens and each run's logits, with the cache fed back as one does for a session."""
    names = [value.name for value in session.get_outputs()]
    cache = dict(empty_cache)

    def run(feed):
        results = dict(zip(names, session.run(None, feed | cache), strict=True))
        cache.update({name: results[name.replace("past_key_values", "present")] for name in cache})
        return results["logits"]

    return _greedy(run, prompt, count)


def generate_on_ray(pipeline, prompt, empty_cache, count):
    first = [empty_cache]
    with pipeline.new_sequence() as sequence:
        return _greedy(lambda feed: sequence.run(["logits"], feed | (first.pop() if first else {}))[0], prompt, count)


def _greedy(run, prompt, count):
    tokens, logits = [], []
    for _ in range(count):
        logits.append(run(token_feed(tokens[-1:] or prompt, len(prompt) + len(tokens))))
        tokens.append(int(logits[-1][0, -1].argmax()))
    return tokens, logits


def sample_cache():
    return {name: value for name, value in support.sample_feed(past=0).items() if name.startswith("past")}
