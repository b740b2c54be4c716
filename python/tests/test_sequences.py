import numpy as np
import onnx
import onnxruntime as ort
import pytest

import onnxsplit
from onnxsplit import Pipeline
from support import write_model

# One head of attention, as Optimum exports it. Each token also sees its position.
JOINING = """g (int64[b, n] input_ids, int64[b, total] attention_mask, int64[b, n] position_ids,
    float[b, 1, old, 8] past_key)
    => (float[b, n, 8] logits, float[b, 1, total, 8] present_key)
    <int64[1] one = {1}, int64[2] heads = {1, 2}, int64 step = {1}, float low = {-1e30}, int64 zero = {0}> {
  tokens = Gather (table, input_ids)  places = Gather (table, position_ids)  h = Add (tokens, places)
  q = Unsqueeze (h, one)  present_key = Concat <axis = 2> (past_key, q)
  keys = Transpose <perm = [0, 1, 3, 2]> (present_key)  scores = MatMul (q, keys)
  olds = Shape <start = 2, end = 3> (past_key)  alls = Shape <start = 2, end = 3> (present_key)
  first = Squeeze (olds)  end = Squeeze (alls)  columns = Range (zero, end, step)  rows = Range (first, end, step)
  row = Unsqueeze (rows, one)  causal = LessOrEqual (columns, row)
  mask = Unsqueeze (attention_mask, heads)  real = Cast <to = 9> (mask)  seen = And (causal, real)
  masked = Where (seen, scores, low)  p = Softmax (masked)
  mixed = MatMul (p, present_key)  logits = Squeeze (mixed, one) }"""

# The same, as GenAI's builder writes it.
IN_PLACE = """g (int64[b, n] input_ids, int64[b, total] attention_mask,
    float[b, 1, old, size] past_key, float[b, 1, old, size] past_value)
    => (float[b, n, 8] logits, float[b, 1, total, size] present_key, float[b, 1, total, size] present_value)
    <int64[1] one = {1}, int64 second = {1}> {
  h = Gather (table, input_ids)
  count = ReduceSum (attention_mask, one)  last = Sub (count, one)  lengths = Cast <to = 6> (last)
  shape = Shape (attention_mask)  width = Gather (shape, second)  all = Cast <to = 6> (width)
  mixed, present_key, present_value = com.microsoft.GroupQueryAttention <num_heads = 1, kv_num_heads = 1> (
    h, h, h, past_key, past_value, lengths, all)
  logits = Neg (mixed) }"""

TEXT = np.array([[3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5]], np.int64)


def decoder(graph):
    model = onnx.load(write_model(graph))
    model.opset_import.add(domain="com.microsoft", version=1)
    table = np.random.default_rng(0).standard_normal((32, 8), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, "model.onnx")
    return "model.onnx"


def whole_logits(tokens, mask=None):
    session = ort.InferenceSession("model.onnx")
    mask = np.ones_like(tokens) if mask is None else mask
    known = {"input_ids": tokens, "attention_mask": mask, "position_ids": np.maximum(mask.cumsum(1) - 1, 0)}
    empty = np.zeros((len(tokens), 1, 0, 8), np.float32)
    return session.run(["logits"], {value.name: known.get(value.name, empty) for value in session.get_inputs()})[0]


def in_pieces(sequence, *ends):
    pieces = np.split(TEXT[:, : ends[-1]], ends[:-1], axis=1)
    return np.concatenate([sequence.run(None, {"input_ids": piece})[0] for piece in pieces], axis=1)


@pytest.mark.parametrize("resident", [None, 1])
@pytest.mark.parametrize("graph", [JOINING, IN_PLACE])
def test_a_sequence_needs_only_the_tokens(graph, resident):
    onnxsplit.split(decoder(graph), "shards", cut_at="h")
    with Pipeline("shards", resident=resident).new_sequence() as sequence:
        np.testing.assert_allclose(in_pieces(sequence, 6, 7, 8, 11), whole_logits(TEXT), atol=1e-5)
    with pytest.raises(onnxsplit.Error, match="is closed"):
        sequence.run(None, {"input_ids": TEXT})


def test_a_mask_that_is_fed_once_goes_on():
    onnxsplit.split(decoder(JOINING), "shards", cut_at="h")
    tokens, mask = np.int64([[0, 0, 7, 8], [5, 6, 7, 8]]), np.int64([[0, 0, 1, 1], [1, 1, 1, 1]])
    sequence = Pipeline("shards").new_sequence()
    sequence.run(None, {"input_ids": tokens[:, :3], "attention_mask": mask[:, :3]})
    logits, cache = sequence.run(["logits", "present_key"], {"input_ids": tokens[:, 3:]})
    np.testing.assert_allclose(logits, whole_logits(tokens, mask)[:, 3:], atol=1e-5)
    assert cache.shape == (2, 1, 4, 8)


@pytest.mark.parametrize(
    ("graph", "prefill", "decode"),
    [
        (JOINING, {"old": 0, "total": 4}, {"old": 10, "total": 11}),
        (JOINING, {"old": 7, "total": 11}, {"old": 10, "total": 11}),
        (IN_PLACE, {"old": 11, "total": 11}, {"old": 11, "total": 11}),
        (IN_PLACE, {"old": 11}, {"old": 11}),
    ],
)
@pytest.mark.parametrize("ends", [(2, 3, 11), (6, 7, 11), (11,)])
def test_static_variants_take_any_tokens_until_the_cache_is_full(graph, prefill, decode, ends):
    variant = {"prefill": {"n": 4, **prefill}, "decode": {"n": 1, **decode}}
    onnxsplit.split(decoder(graph), "shards", cut_at="h", dim={"b": 1}, variant=variant)
    sequence = Pipeline("shards").new_sequence()
    np.testing.assert_allclose(in_pieces(sequence, *ends), whole_logits(TEXT), atol=1e-5)

    with pytest.raises(onnxsplit.Error, match="the cache is full: .* after 11 tokens"):
        sequence.run(None, {"input_ids": TEXT[:, :1]})
    with pytest.raises(onnxsplit.UsageError, match="feed only 'input_ids'"):
        sequence.run(None, {"input_ids": TEXT[:, :1], "attention_mask": np.array([[0, 1]])})


def test_a_variant_whose_cache_can_grow_serves_alone_beside_static_ones():
    variant = {"decode": {"n": 1, "old": 10, "total": 11}, "any": {"b": 1}}
    onnxsplit.split(decoder(JOINING), "shards", cut_at="h", variant=variant)
    np.testing.assert_allclose(in_pieces(Pipeline("shards").new_sequence(), 6, 7, 11), whole_logits(TEXT), atol=1e-5)


def test_tokens_of_another_type_are_refused_and_the_cache_stays():
    onnxsplit.split(decoder(JOINING), "shards", cut_at="h")
    sequence = Pipeline("shards").new_sequence()
    sequence.run(None, {"input_ids": TEXT[:, :6]})
    with pytest.raises(onnxsplit.UsageError, match="'input_ids' as int64, and is fed int32"):
        sequence.run(None, {"input_ids": TEXT[:, 6:].astype(np.int32)})
    np.testing.assert_allclose(sequence.run(None, {"input_ids": TEXT[:, 6:]})[0], whole_logits(TEXT)[:, 6:], atol=1e-5)


def test_positions_go_on_from_those_that_were_fed_and_a_mask_must_cover_the_past():
    onnxsplit.split(decoder(JOINING), "shards", cut_at="h")
    told, left = Pipeline("shards").new_sequence(), Pipeline("shards").new_sequence()
    for sequence in told, left:
        sequence.run(None, {"input_ids": TEXT[:, :2], "position_ids": np.int64([[10, 11]])})

    token = {"input_ids": TEXT[:, 2:3]}
    with pytest.raises(onnxsplit.UsageError, match="covers only the new tokens"):
        left.run(None, token | {"attention_mask": np.int64([[1]])})
    np.testing.assert_equal(left.run(None, token), told.run(None, token | {"position_ids": np.int64([[12]])}))


def test_a_merged_decoder_is_switched_and_keeps_what_its_first_run_made_of_the_encoder():
    graph = """g (int64[1, n] input_ids, bool[1] use_cache_branch, float[1, old, 1] past_key,
            float[1, 1, 1] "past.encoder.key", float[1, 1, 1] memory)
        => (float[1, all, 1] present_key, float[1, 1, 1] "present.encoder.key") <int64[1] last = {2}> {
      ids = Cast <to = 1> (input_ids)  h = Unsqueeze (ids, last)
      present_key, "present.encoder.key" = If (use_cache_branch) <
        then_branch = t () => (float[1, ?, 1] a, float[1, 1, 1] b) {
          new = Add (h, "past.encoder.key")  a = Concat <axis = 1> (past_key, new)  b = Sub (memory, memory) },
        else_branch = e () => (float[1, ?, 1] c, float[1, 1, 1] d) { d = Neg (memory)  c = Add (h, d) }> }"""
    variant = {"first": {"use_cache_branch": False}, "next": {"use_cache_branch": True}}
    onnxsplit.split(write_model(graph), "shards", num_splits=1, variant=variant)

    sequence, memory = Pipeline("shards").new_sequence(), np.full((1, 1, 1), -10, np.float32)
    for token in 1, 2, 3:
        (keys,) = sequence.run(["present_key"], {"input_ids": np.int64([[token]]), "memory": memory})
    assert keys.ravel().tolist() == [11, 12, 13]


def test_a_state_that_has_no_length_must_be_fed_once():
    graph = "g (float[2] x, float[2] state) => (float[2] y, float[2] next) { next = Add (state, x)  y = Neg (next) }"
    onnxsplit.split(write_model(graph), "shards", cut_at="next")
    sequence, ones = Pipeline("shards").new_sequence({"state": "next"}), np.ones(2, np.float32)
    with pytest.raises(onnxsplit.UsageError, match="must feed 'state'"):
        sequence.run(None, {"x": ones})
    sequence.run(None, {"x": ones, "state": ones})
    np.testing.assert_equal(sequence.run(None, {"x": ones}), [-3 * ones])
