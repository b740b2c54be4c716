"""Needs Optimum, which brings PyTorch: `.ci/run optimum`."""

from pathlib import Path

import pytest

import onnxsplit
import onnxsplit.optimum

optimum = pytest.importorskip("optimum.onnxruntime")
exporter = pytest.importorskip("optimum.exporters.onnx")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

BRANCHES = {"first": {"use_cache_branch": False}, "next": {"use_cache_branch": True}}


def export(model, task):
    exporter.onnx_export_from_model(model.eval(), "export", task=task, do_validation=False)


def generate(model):
    ids = torch.tensor([[5, 6, 7, 8]])
    return model.generate(
        input_ids=ids, attention_mask=torch.ones_like(ids), min_new_tokens=32, max_new_tokens=32
    ).tolist()


@pytest.mark.parametrize("use_io_binding", [False, True])
def test_a_merged_decoder_generates_the_models_tokens_with_its_source_gone(use_io_binding):
    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "d_model": 16, "d_kv": 4, "d_ff": 32, "num_layers": 2, "num_heads": 4}
    config = transformers.T5Config(**sizes, decoder_start_token_id=0, tie_word_embeddings=False)
    export(transformers.T5ForConditionalGeneration(config), "text2text-generation-with-past")
    expected = generate(optimum.ORTModelForSeq2SeqLM.from_pretrained("export"))

    onnxsplit.split("export/decoder_model_merged.onnx", "export/decoder", num_splits=2, variant=BRANCHES)
    for source in Path("export").glob("decoder*.onnx"):
        source.unlink()
    model = onnxsplit.optimum.from_pretrained(optimum.ORTModelForSeq2SeqLM, "export", use_io_binding=use_io_binding)
    assert generate(model) == expected


def test_a_pipeline_is_a_session_to_optimum():
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=64, n_embd=16, n_layer=2, n_head=2, eos_token_id=0, bos_token_id=0)
    export(transformers.GPT2LMHeadModel(config), "text-generation-with-past")
    whole = optimum.ORTModelForCausalLM.from_pretrained("export")

    onnxsplit.split("export/model.onnx", "export/shards", num_splits=2)
    by_hand = optimum.ORTModelForCausalLM(
        config=whole.config, session=onnxsplit.Pipeline("export/shards"), generation_config=whole.generation_config
    )
    loaded = onnxsplit.optimum.from_pretrained(optimum.ORTModelForCausalLM, "export", resident=1)
    assert isinstance(loaded.session, onnxsplit.Pipeline)
    assert generate(by_hand) == generate(loaded) == generate(whole)
