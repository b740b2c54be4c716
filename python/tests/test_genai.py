"""The pipelines that we write, in ONNX Runtime GenAI itself."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxsplit

og = pytest.importorskip("onnxruntime_genai")

LAYERS, WIDTH, WORDS, PAD = 2, 32, 48, 2


def write_decoder(window=None):
    """As GenAI's builder writes one, with seeded weights. With a `window`, the first layer is local."""
    caches = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
    pasts = "".join(f', float[batch, 1, past, 16] "past_key_values.{cache}"' for cache in caches)
    presents = "".join(f', float[batch, 1, total, 16] "present.{cache}"' for cache in caches)
    layers = "".join(
        f"""["/layers.{i}/qkv/MatMul"] q{i} = MatMul (h{i}, qkv{i})
        ["/layers.{i}/attend"] a{i}, "present.{i}.key", "present.{i}.value" =
            com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1, do_rotary = 1> (
                q{i}, , , "past_key_values.{i}.key", "past_key_values.{i}.value", last, all, cos, sin)
        ["/layers.{i}/out/MatMul"] o{i} = MatMul (a{i}, out{i})
        ["/layers.{i}/Add"] h{i + 1} = Add (h{i}, o{i})"""
        for i in range(LAYERS)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["" : 20, "com.microsoft" : 1]>
        g (int64[batch, tokens] input_ids, int64[batch, total] attention_mask{pasts})
            => (float[batch, tokens, {WORDS}] logits{presents}) <int64[1] one = {{1}}, int64 second = {{1}}> {{
        sum = ReduceSum (attention_mask, one)  less = Sub (sum, one)  last = Cast <to = 6> (less)
        dims = Shape (attention_mask)  length = Gather (dims, second)  all = Cast <to = 6> (length)
        ["/embed/Gather"] h0 = Gather (table, input_ids)  {layers}
        ["/head/MatMul"] logits = MatMul (h{LAYERS}, head) }}""")

    random = np.random.default_rng(0)
    shapes = {"table": (WORDS, WIDTH), "head": (WIDTH, WORDS)}
    for layer in range(LAYERS):
        shapes |= {f"qkv{layer}": (WIDTH, 2 * WIDTH), f"out{layer}": (WIDTH, WIDTH)}
    angles = np.outer(np.arange(64), 0.5 ** np.arange(8))
    weights = {name: 0.4 * random.standard_normal(shape) for name, shape in shapes.items()}
    for name, values in (weights | {"cos": np.cos(angles), "sin": np.sin(angles)}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))

    if window:
        attention = next(node for node in model.graph.node if node.op_type == "GroupQueryAttention")
        for name, value in {"local_window_size": window, "sliding_window_cache": 1}.items():
            attention.attribute.append(onnx.helper.make_attribute(name, value))
        for cache in model.graph.input[2:4]:
            cache.type.tensor_type.shape.dim[2].dim_param = "local"

    Path("source").mkdir()
    onnx.save(model, "source/model.onnx")
    sizes = {"head_size": 16, "hidden_size": WIDTH, "num_attention_heads": 2, "num_key_value_heads": 1}
    decoder = {"filename": "model.onnx", "num_hidden_layers": LAYERS, **sizes}
    tokens = {"vocab_size": WORDS, "eos_token_id": PAD, "pad_token_id": PAD}
    config = {
        "model": {"type": "llama", "context_length": 64, "decoder": decoder, **tokens},
        "search": {"max_length": 48, "min_length": 48, "past_present_share_buffer": True},
    }
    Path("source/genai_config.json").write_text(json.dumps(config))
    Path("source/tokenizer_config.json").write_text(json.dumps({"unk_token": "<unk>"}))
    Path("source/tokenizer.json").write_text(json.dumps({"added_tokens": [{"id": 0, "content": "<unk>"}]}))


def generate(folder, prompt):
    model = og.Model(folder)
    generator = og.Generator(model, og.GeneratorParams(model))
    generator.append_tokens(prompt)
    for _ in range(16):
        generator.generate_next_token()
    return list(generator.get_sequence(0))[-16:]


@pytest.mark.parametrize("variant", [None, {"decode": {"tokens": 1}, "prefill": {"tokens": 4}}])
def test_a_pipeline_generates_the_tokens_of_its_source(variant):
    write_decoder()
    config = "source/genai_config.json"
    onnxsplit.split("source/model.onnx", "pipeline", num_splits=2, genai_config=config, variant=variant)

    # Shorter than a window, whole windows, and more than two with the pad token among them, as a chat has it.
    for prompt in ([5, 9], [7, 30, 11, 4, 19, 6, 21, 8], [5, 9, 33, 12, 8, PAD, 17, 40, 3, 26]):
        expected = generate("source", prompt)
        assert len(set(expected)) > 4
        assert generate("pipeline", prompt) == expected


@pytest.mark.parametrize("window", [3, 40])
def test_a_sliding_window_may_be_shorter_than_a_prompt_or_longer_than_the_cache(window, caplog):
    write_decoder(window)
    variant = {"decode": {"tokens": 1}, "prefill": {"tokens": 4}}
    config = "source/genai_config.json"
    onnxsplit.split(
        "source/model.onnx",
        "pipeline",
        num_splits=2,
        genai_config=config,
        variant=variant,
        dim={"past": 32},
        prove=True,
    )
    assert "a second prompt" in caplog.text

    for prompt in ([5, 9], [5, 9, 33, 12, 8, 17, 40, 3, 26]):
        assert generate("pipeline", prompt) == generate("source", prompt)
